#include "base/selection/trial.hpp"

#include <fmt/core.h>

#include <tenon/sdk/signals.hpp>
#include <tenon/sdk/text.hpp>

#include "base/loading/dso.hpp"
#include "base/selection/selector.hpp"

namespace tenon::detail {
namespace {

Verdict to_verdict(const Rank& rank) {
  return {.state = rank.usable ? State::available : State::disqualified,
          .fault = rank.fault,
          .priority = rank.priority,
          .reason = printable(rank.reason.empty() && !rank.usable ? "it gave no reason" : rank.reason),
          .remedy = printable(rank.remedy)};
}

Trial threw(std::string_view step, std::string_view what) {
  return {.verdict = {.state = State::disqualified,
                      .fault = true,
                      .reason = fmt::format("it threw {}: {}", step, printable(what))}};
}

}  // namespace

Trial try_component(Core& core, const Instance& instance, const std::function<void(std::string_view)>& entering) {
  const CatalogEntry& entry = *instance.contender->entry;
  std::string_view step;
  LoadedDso dso;
  std::optional<HandlerRestorer> kept;
  if (entry.manifest && entry.manifest->about.intrusive) {
    kept.emplace();
  }
  if (entry.create == nullptr) {
    entering(step = "while it was being loaded");
    dso = load_dso(entry.path);
    if (dso.create == nullptr) {
      return {.verdict = {.state = State::failed, .reason = dso.cause, .remedy = dso.remedy}};
    }
  }
  try {
    const ComponentSetup setup{.core = &core, .instance = &instance};
    entering(step = "in its constructor");
    auto component = entry.create != nullptr ? entry.create(setup) : std::unique_ptr<Component>(dso.create(&setup));
    entering(step = "in query()");
    const Rank rank = component->query();
    return {.verdict = to_verdict(rank), .component = rank.usable ? std::move(component) : nullptr};
  } catch (const std::exception& error) {
    return threw(step, error.what());
  } catch (...) {
    return threw(step, "something that is not a std::exception");
  }
}

}  // namespace tenon::detail
