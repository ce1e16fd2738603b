#include "utils/tenon_check/check.hpp"

#include <algorithm>
#include <climits>
#include <future>

#include <fmt/core.h>

#include <tenon/sdk/wait.hpp>

#include "base/info/child_jobs.hpp"

namespace tenon::check {
namespace {

constexpr std::chrono::seconds patience(60);

}  // namespace

Context Subject::context(Parameters more) const {
  if (is_layer) {
    more.emplace(framework + "_base_layers", name);
  } else if (framework == "transport") {
    more.emplace(framework, name);  // A connection would fall back to another in silence.
  } else {
    more.emplace(framework, "");
    more.emplace(fmt::format("{}_{}_priority", framework, name), std::to_string(INT_MAX));
  }
  more.insert(parameters.begin(), parameters.end());
  return Context(more, [](const Message&) {});
}

void require(bool holds, std::string_view fault) {
  if (!holds) {
    throw std::runtime_error(std::string(fault));
  }
}

void require_equal(std::string_view got, std::string_view expected, std::string_view what) {
  require(got.size() == expected.size(), fmt::format("{}: {} bytes, not {}", what, got.size(), expected.size()));
  if (got != expected) {
    const auto at = std::ranges::mismatch(got, expected).in1 - got.begin();
    require(false, fmt::format("{}: byte {} of {} is wrong", what, at, got.size()));
  }
}

void require_error(std::string_view what, const std::function<void()>& call, Code code,
                   std::initializer_list<std::string_view> phrases) {
  try {
    call();
  } catch (const Error& error) {
    require(error.code() == code, fmt::format("{} gave error code {}, not {}: {}", what, static_cast<int>(error.code()),
                                              static_cast<int>(code), error.what()));
    for (const std::string_view phrase : phrases) {
      require(std::string_view(error.what()).find(phrase) != std::string_view::npos,
              fmt::format("the error of {} does not say '{}': {}", what, phrase, error.what()));
    }
    return;
  }
  require(false, fmt::format("{} gave no error", what));
}

void require_eventually(const std::function<bool()>& holds, std::string_view fault) {
  const sdk::Deadline deadline = sdk::Clock::now() + patience;
  for (sdk::Backoff backoff(sdk::Seconds(0.001), sdk::Seconds(0.1)); !holds(); backoff.sleep()) {
    require(sdk::Clock::now() < deadline, fault);
  }
}

void in_forked_child(const std::function<void()>& body) {
  const auto job = [&](const detail::Send& send) {
    try {
      body();
    } catch (const std::exception& error) {
      send(error.what());
    }
  };
  const detail::JobResult result = detail::run_in_children({job}, patience).front();
  require(result.failure.empty(), "a forked child " + result.failure);
  require(result.sent.empty(), result.sent.empty() ? "" : "in a forked child: " + result.sent.front());
}

void on_threads(unsigned count, const std::function<void(Random&)>& body) {
  std::vector<std::future<void>> threads;
  threads.reserve(count);
  for (unsigned seed = 0; seed < count; ++seed) {
    threads.push_back(std::async(std::launch::async, [&body, random = Random(seed)]() mutable { body(random); }));
  }
  std::ranges::for_each(threads, [](auto& thread) { thread.get(); });
}

}  // namespace tenon::check
