#include <algorithm>

#include <fmt/core.h>

#include <tenon/base/context.hpp>
#include <tenon/sdk/fork.hpp>

#include "base/core.hpp"
#include "base/os/standard_streams.hpp"

namespace tenon {

Context::Context(const Application& application, const Parameters& parameters, Sink sink) {
  detail::reserve_standard_descriptors();
  core_ = std::make_shared<detail::Core>(application, parameters, std::move(sink));
  std::vector<std::string> errors;
  for (const detail::Problem& problem : core_->configuration().problems) {
    if (problem.severity == detail::Severity::error) {
      errors.push_back(problem.text);
    } else if (!problem.silenced && !problem.is_elsewhere) {
      log("base").warn(problem.text);
    }
  }
  if (!errors.empty()) {
    throw Error(Code::bad_parameter, sdk::join(errors, "\n  "));
  }
}

Setting Context::setting(std::string_view name) const {
  const detail::Parameter& parameter = core_->configuration().registry.at(sdk::lower(name));
  Setting setting = parameter.setting;
  setting.secret = parameter.is_secret(setting.value);
  return setting;
}

Component& Context::select_component(std::string_view framework, int abi, std::string_view key) const {
  return core_->select(framework, abi, key, user_);
}

Component& Context::named_component(std::string_view framework, int abi, std::string_view name) const {
  const sdk::SetupLock lock;
  std::vector<std::string> others = core_->selector(framework, abi).names();
  if (std::erase(others, name) == 0) {
    throw Error(Code::not_found, fmt::format("no {} component in mca_base_component_path is called {}{}", framework,
                                             sdk::quote(name), sdk::suggest_or_list(name, others)));
  }
  if (detail::Contender& named = *core_->selector(framework, abi).find(name); named.about().layer) {
    if (core_->is_usable(named)) {
      return *named.component;
    }
  } else if (Component* const component = next_component(framework, abi, others)) {
    return *component;
  }
  const Selection record = core_->selector(framework, abi).record(nullptr);
  const Candidate& it = *std::ranges::find(record.candidates, name, &Candidate::name);
  throw Error(Code::unavailable, fmt::format("{}/{} is not usable: {}: {}{}", framework, name, to_string(it.state),
                                             it.reason, it.remedy.empty() ? "" : "\n  " + it.remedy));
}

Component* Context::next_component(std::string_view framework, int abi, std::vector<std::string>& tried) const {
  const sdk::SetupLock lock;
  detail::Selector& selector = core_->selector(framework, abi);
  const detail::Contender* const next = core_->choose(selector, {}, tried);
  core_->announce(selector, nullptr);
  if (next == nullptr) {
    return nullptr;
  }
  tried.push_back(next->entry->name);
  return &core_->with_layers(selector, *next, {});
}

std::vector<std::string> Context::keys(std::string_view framework) const {
  std::vector<std::string> keys;
  for (const detail::Contender& contender : core_->configuration().selector(framework).contenders()) {
    for (const std::string_view key : sdk::split(contender.about().layer ? "" : contender.about().keys)) {
      keys.emplace_back(key);
    }
  }
  return keys;
}

Selection Context::selection(std::string_view framework) const {
  const sdk::SetupLock lock;
  detail::Selector& selector = core_->configuration().selector(framework);
  const detail::Contender* const winner = selector.framework().per_use ? nullptr : core_->choose(selector, {});
  for (detail::Contender* const layer : selector.layers()) {
    core_->is_usable(*layer);
  }
  core_->announce(selector, winner);
  return selector.record(winner);
}

const Log& Context::log(std::string_view framework) const { return core_->configuration().log(framework); }

const Topology& Context::topology() const { return core_->topology(); }

std::map<std::string, std::uint64_t> Context::counters() const { return core_->counters(); }

Counter& Context::counter(std::string_view name) const { return core_->counter(name); }

void* Context::state(std::type_index type, const std::function<std::shared_ptr<void>()>& make) const {
  return core_->state(type, make);
}

Request Context::start(std::function<void()> work) const { return core_->start(std::move(work), nullptr); }

}  // namespace tenon
