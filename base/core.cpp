#include "base/core.hpp"

#include <fmt/core.h>

#include "base/topology.hpp"

namespace tenon::detail {
namespace {

/// Only the first use takes the lock.
template <class T, class Matches, class Add>
T& find_or_add(const AppendOnlyList<T>& list, Matches matches, Add add) {
  if (T* const found = list.find(matches)) {
    return *found;
  }
  const SetupLock lock;
  T* const found = list.find(matches);
  return found != nullptr ? *found : add();
}

}  // namespace

Core::Core(const Application& application, const Parameters& api, Sink sink)
    : configuration_(application, api, std::move(sink)) {}

// What was made later may be using what was made earlier.
Core::~Core() {
  states_.clear();
  for (; !made_.empty(); made_.pop_back()) {
    made_.back()->reset();
  }
}

const Topology& Core::topology() {
  if (!has_topology_) {
    if (const SetupLock lock; !has_topology_) {
      topology_ = discover_topology();
      has_topology_ = true;
    }
  }
  return topology_;
}

HardwareTest Core::hardware_test() {
  return [this](const Hardware& hardware) {
    try {
      return topology().has(hardware);
    } catch (const Error& error) {
      configuration_.log("base").write(Level::error, error.what());
      return true;
    }
  };
}

std::optional<Verdict> Core::refusal(const Contender& contender) {
  const About& about = contender.about();
  if (!about.intrusive || contender.requested || contender.configured || about.layer ||
      (!about.hardware.name.empty() && hardware_test()(about.hardware))) {
    return std::nullopt;
  }
  return Verdict{
      .state = State::disqualified,
      .reason = about.hardware.name.empty() ? "loading it changes the process, so it is loaded only on request"
                                            : "not loaded, since this node lacks " + printable(about.hardware.name),
      .remedy = fmt::format("To try it anyway, name it in the parameter {}.", contender.entry->framework->name)};
}

void Core::judge(Contender& contender) {
  // Stands while the component runs, so that one that selects its own framework does not recurse.
  contender.verdict = {.state = State::disqualified, .reason = "it asked for its own framework while being tried"};
  auto refused = refusal(contender);
  Trial trial =
      refused ? Trial{.verdict = std::move(*refused)} : try_component(*this, add_instance({&contender}), [](auto) {});
  contender.verdict = trial.verdict;
  contender.component = std::move(trial.component);
  made_.push_back(&contender.component);
  configuration_.log(contender.full_name())
      .write(Level::component,
             fmt::format("{} is {}, rank {}{}{}", contender.entry->name, to_string(trial.verdict.state),
                         contender.rank(), trial.verdict.reason.empty() ? "" : ": ", trial.verdict.reason));
}

Contender* Core::choose(Selector& selector, std::string_view key, std::span<const std::string> passed) {
  const SetupLock lock;
  return selector.choose(key, [this](Contender& contender) { judge(contender); }, passed);
}

void Core::announce(Selector& selector, const Contender* winner) {
  const SetupLock lock;
  const Log& log = configuration_.log(selector.framework().name);
  const HardwareTest present = hardware_test();
  for (Contender& contender : selector.contenders()) {
    if (!contender.verdict || (contender.usable() && &contender != winner) ||
        std::exchange(contender.announced, true)) {
      continue;
    }
    if (&contender == winner) {
      log.write(Level::component, "selected " + contender.entry->name);
    } else if (configuration_.load_errors.warns_about(contender, present)) {
      log.warn(loss_warning(configuration_.application.installation.name, selector, contender,
                            selector.framework().per_use ? nullptr : winner, present));
    } else if (!contender.entry->defect.empty()) {
      log.write(Level::component, fmt::format("{} is not loaded: {}", contender.full_name(), contender.entry->defect));
    }
  }
}

Selector& Core::selector(std::string_view framework, int abi) {
  Selector& found = configuration_.selector(framework);
  if (abi != found.framework().abi) {
    throw Error(Code::invalid_argument,
                fmt::format("the interface of {} has framework_abi {}, but its Framework has abi {}", framework, abi,
                            found.framework().abi));
  }
  return found;
}

bool Core::is_usable(Contender& contender) {
  const SetupLock lock;
  if (!contender.excluded && !contender.verdict) {
    judge(contender);
  }
  return contender.usable();
}

Component& Core::wrap(const Contender& layer, Component& next, const Contender& innermost) {
  std::unique_ptr<Component>& wrapper = wrappers_[{&layer, &next}];
  if (!wrapper) {
    Instance& instance = instances_.emplace_back(Instance{&layer});
    Trial trial = try_component(*this, instance, [](auto) {});
    if (!trial.component) {
      throw Error(Code::unavailable,
                  fmt::format("{} cannot wrap {}: {}", layer.full_name(), next.name(), trial.verdict.reason));
    }
    instance = {&layer, &next, &innermost};
    made_.push_back(&(wrapper = std::move(trial.component)));
  }
  return *wrapper;
}

Component& Core::with_layers(Selector& selector, const Contender& winner, std::string_view key) {
  const SetupLock lock;
  Component* outermost = winner.component.get();
  for (auto it = selector.layers().rbegin(); it != selector.layers().rend(); ++it) {
    Contender& layer = **it;
    if (!layer.wraps(winner, key)) {
      continue;
    }
    const Verdict verdict = is_usable(layer) ? Verdict{.state = State::available} : layer.verdict.value_or(Verdict());
    if (verdict.state == State::available) {
      outermost = &wrap(layer, *outermost, winner);
    } else if (verdict.state == State::failed || verdict.fault) {
      throw Error(Code::unavailable, fmt::format("{} is named in {}_base_layers, but cannot be used: {}",
                                                 layer.full_name(), selector.framework().name, describe_cause(layer)));
    }
  }
  return *outermost;
}

// A component that uses its own key would otherwise get itself, without end. Null if the usual choice is to be made.
Component* Core::next_for(const Instance& user, Selector& selector, std::string_view key) {
  if (user.next != nullptr) {
    return choose(selector, key) == user.innermost ? user.next : nullptr;
  }
  if (user.contender->about().layer || !user.contender->serves(key)) {
    return nullptr;
  }
  std::vector<std::string> passed{user.contender->entry->name};
  const Contender* next = nullptr;
  while ((next = choose(selector, key, passed)) != nullptr && next->outranks(*user.contender)) {
    passed.push_back(next->entry->name);
  }
  return next == nullptr ? nullptr : next->component.get();
}

Component& Core::select(std::string_view framework, int abi, std::string_view key, const Instance* user) {
  user = user != nullptr && user->contender->entry->framework->name == framework ? user : nullptr;
  const auto matches = [&](const Choice& it) {
    return it.framework == framework && it.abi == abi && it.key == key && it.user == user;
  };
  const auto make_choice = [&]() -> Choice& {
    Selector& among = selector(framework, abi);
    Component* component = user == nullptr ? nullptr : next_for(*user, among, key);
    if (component == nullptr) {
      const Contender* const winner = choose(among, key);
      if (winner == nullptr) {
        throw Error(Code::unavailable, fmt::format("{}\n  Details: {}_info --explain {}", among.why_none(key),
                                                   configuration_.application.installation.name, framework));
      }
      announce(among, winner);
      component = &with_layers(among, *winner, key);
    }
    return choices_.add(std::string(framework), abi, std::string(key), user, component);
  };
  return *find_or_add(choices_, matches, make_choice).component;
}

void* Core::state(std::type_index type, const std::function<std::shared_ptr<void>()>& make) {
  const auto matches = [&](const TypedState& it) { return it.type == type; };
  return find_or_add(states_, matches, [&]() -> TypedState& { return states_.add(type, make()); }).value.get();
}

Counter& Core::counter(std::string_view name) {
  const auto matches = [&](const NamedCounter& it) { return it.name == name; };
  return find_or_add(counters_, matches, [&]() -> NamedCounter& { return counters_.add(std::string(name)); }).value;
}

std::map<std::string, std::uint64_t> Core::counters() const {
  std::map<std::string, std::uint64_t> all;
  counters_.find([&](const NamedCounter& it) { return !all.emplace(it.name, it.value).second; });
  return all;
}

bool is_layer(const Context& context, std::string_view framework, std::string_view name) {
  const Contender* const it = Core::of(context).configuration().selector(framework).find(name);
  return it != nullptr && it->about().layer;
}

}  // namespace tenon::detail
