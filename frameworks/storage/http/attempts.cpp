#include <curl/curl.h>

#include <algorithm>
#include <atomic>

#include <fmt/core.h>

#include <tenon/sdk/http/attempts.hpp>
#include <tenon/sdk/http/url.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/sdk/wait.hpp>
#include <tenon/storage/component.hpp>
#include <tenon/trace/account.hpp>

#include "frameworks/storage/params.hpp"

namespace tenon::storage::http {
namespace {

constexpr std::size_t longest_cause = 500;
constexpr unsigned slow_factor = 4;
constexpr double longest_delay_factor = 64;
constexpr sdk::Seconds longest_retry_after(60);
constexpr int rate_limited = 429;

/// A client may have any name, not only a component's.
const Log& stream_of(const Context& context, const std::string& name) try {
  return context.log(name);
} catch (const Error&) {
  return context.log(Component::framework_name);
}

Code code_for(int status) {
  switch (status) {
    case 401:
    case 403:
    case 407:
      return Code::permission_denied;
    case 404:
    case 410:
      return Code::not_found;
    case 408:
    case 504:
      return Code::timed_out;
    case 413:
    case 507:
      return Code::no_space;
    default:
      return Code::io;
  }
}

void mask(std::string& text, const std::string& secret) {
  for (std::size_t at = 0; !secret.empty() && (at = text.find(secret, at)) != std::string::npos; at += 3) {
    text.replace(at, secret.size(), "***");
  }
}

/// In `"policy";r=0;t=30, ...`, or in the older `limit=9, remaining=0, reset=30`. Only a quota that is spent counts.
unsigned seconds_to_reset(std::string_view header) {
  unsigned longest = 0;
  bool is_spent = true;
  for (const std::string_view item : sdk::split(header, ",;")) {
    const std::string_view name = item.substr(0, item.find('='));
    const unsigned number = sdk::to_number<unsigned>(item.substr(item.find('=') + 1)).value_or(0);
    if (name == "r" || name == "remaining") {
      is_spent = number == 0;
    } else if ((name == "t" || name == "reset") && is_spent) {
      longest = std::max(longest, number);
    }
  }
  return longest;
}

std::chrono::seconds pause_asked_by(const Response& response) {
  using namespace std::chrono;
  const std::string after = response.header("retry-after");
  if (const auto count = sdk::to_number<unsigned>(after)) {
    return seconds(*count);
  }
  const sys_seconds now = parse_date(response.header("date")).value_or(floor<seconds>(system_clock::now()));
  if (const auto date = parse_date(after)) {
    return *date - now;
  }
  if (response.status != rate_limited) {
    return {};
  }
  const seconds reset(std::max(seconds_to_reset(response.header("ratelimit")),
                               sdk::to_number<unsigned>(response.header("ratelimit-reset")).value_or(0)));
  return reset > now.time_since_epoch() / 2 ? sys_seconds(reset) - now : reset;  // Some give the time since 1970.
}

}  // namespace

std::optional<std::chrono::sys_seconds> parse_date(const std::string& text) {
  const std::time_t time = curl_getdate(text.c_str(), nullptr);
  return time < 0 ? std::nullopt : std::optional(std::chrono::sys_seconds(std::chrono::seconds(time)));
}

std::string hop(const Request& request) {
  const auto url = Url::parse(request.url);
  return fmt::format("{} at {}", request.role, url ? url->host : "an address that is no URL");
}

Failure refusal(const Request& request, const Response& response, std::string cause) {
  cause = cause.empty() ? response.reason : cause;
  std::vector<std::string> secrets = request.secrets;
  if (const std::size_t at = cause.find("Basic "); at != std::string::npos && !request.credentials.password.empty()) {
    const std::size_t start = at + sizeof "Basic";  // Of the login in base64.
    secrets.push_back(cause.substr(start, cause.find_first_of(" \n\"'<", start) - start));
  }
  std::ranges::sort(secrets, std::greater(), &std::string::size);  // One may be a part of another.
  for (const std::string& secret : secrets) {
    mask(cause, secret);
    mask(cause, encode(secret));
  }
  std::string_view lines = cause;  // A stack trace may follow the first.
  const std::string shown = sdk::printable(sdk::take_line(lines).substr(0, longest_cause));
  const int status = response.status;
  const bool broke = status / 100 == 5 && status != 501 && status != 505 && status != 507;
  return {.code = code_for(status),
          .text = fmt::format("{} answered {}{}{}", hop(request), status, shown.empty() ? "" : " ", shown),
          .status = status,
          .transient = broke || status == 408 || status == rate_limited,
          .may_have_acted = broke,
          .retry_after = pause_asked_by(response)};
}

Failure nonsense(const Request& request, std::string_view complaint) {
  return {.text = fmt::format("{} {}", hop(request), complaint), .may_have_acted = true};
}

RetryPolicy::RetryPolicy(const Context& context, std::string owner)
    : component(std::move(owner)),
      retries(context.get(Component::framework_name, params::retries)),
      delay(context.get(Component::framework_name, params::retry_delay)),
      timeout(context.get(Component::framework_name, params::timeout)),
      rate_limit_wait(context.get(Component::framework_name, params::rate_limit_wait)),
      log(&stream_of(context, component)),
      counter(&context.counter("storage.retries")) {}

Attempts::Attempts(const RetryPolicy& policy, std::string_view verb, std::string_view uri)
    : policy_(&policy),
      action_(fmt::format("{} {}", verb, sdk::printable(uri))),
      retries_(policy.retries),
      backoff_(policy.delay, policy.delay * longest_delay_factor) {}

Error Attempts::error(Code code, std::string_view cause, int status) const {
  return {code, fmt::format("cannot {}: {}", action_, cause), status, policy_->component};
}

Error Attempts::unknown_outcome(const Error& cause) const {
  std::string_view text = cause.what();
  const std::string start = fmt::format("cannot {}: ", action_);
  text.remove_prefix(text.starts_with(start) ? start.size() : 0);
  return {Code::outcome_unknown,
          fmt::format("it is unknown whether the request to {} took effect, which it does wholly or not at all: {}",
                      action_, text),
          cause.native_code(), policy_->component};
}

void Attempts::back_off(const Failure& failure) {
  note_doubt(failure);
  if (!failure.transient || backoff_.count() >= (failure.retry_longer && !is_brief_ ? slow_factor : 1) * retries_) {
    const std::string tries =
        failure.transient && backoff_.count() > 0 ? fmt::format(" (tried {} times)", backoff_.count() + 1) : "";
    throw error(failure.code, failure.text + tries, failure.status);
  }
  const bool awaits_quota = failure.status == rate_limited && !is_brief_;
  if (awaits_quota && failure.retry_after > policy_->rate_limit_wait) {
    throw error(failure.code,
                fmt::format("{}; it asks to wait {} s, which is more than storage_base_rate_limit_wait", failure.text,
                            failure.retry_after.count()),
                failure.status);
  }
  // MinIO asks for a minute with every 503, even in the moment that it takes to start.
  const sdk::Seconds asked = std::min<sdk::Seconds>(
      failure.retry_after, awaits_quota ? policy_->rate_limit_wait : std::min(longest_retry_after, policy_->timeout));
  const auto pause = std::max(backoff_.next(), asked);
  if (static std::atomic<bool> has_warned = false;
      awaits_quota && asked > policy_->timeout && !has_warned.exchange(true)) {
    policy_->log->warn(fmt::format("waiting {:.0f} s for a rate limit: {}", asked.count(), failure.text));
  }
  ++*policy_->counter;
  if (backoff_.count() == 1) {
    trace::note(*policy_->log, "retries", trace::Cause::service,
                fmt::format("requests fail, and are repeated after a pause, which the counter storage.retries counts. "
                            "Check the service, or lower storage_base_parallel if it throttles. It said: {}",
                            failure.text));
  }
  policy_->log->write(Level::warn,
                      fmt::format("will try to {} again in {:.2f} s: {}", action_, pause.count(), failure.text));
  sdk::sleep_unless_interrupted(pause);
}

}  // namespace tenon::storage::http
