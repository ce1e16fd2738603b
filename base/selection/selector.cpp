#include "base/selection/selector.hpp"

#include <algorithm>
#include <array>
#include <set>

#include <fmt/core.h>

#include <tenon/sdk/text.hpp>

namespace tenon {

std::string_view to_string(State state) {
  constexpr std::array<std::string_view, 6> names{"selected", "available", "disqualified",
                                                  "excluded", "failed",    "untried"};
  return names.at(static_cast<std::size_t>(state));
}

namespace detail {
namespace {

constexpr Param<std::string> component_list{.level = 1, .help = "The components to consider. Empty allows all."};

constexpr Grammar list_grammar{.accepts = [](std::string_view text) { return NameList::parse(text).has_value(); },
                               .allowed = "a,b to use only these components, or ^a,b to use all but these"};

constexpr Param<std::string> layer_list{
    .name = "layers", .level = 3, .help = "The layers that wrap the selected component, the outermost first."};
constexpr Grammar layers_grammar{
    .accepts = [](std::string_view text) { return text.find('^') == std::string_view::npos; },
    .allowed = "a comma-separated list of layers"};

constexpr Param<int> priority{.name = "priority",
                              .level = 3,
                              .help =
                                  "Its rank; the highest usable one wins. Setting it replaces the rank that the "
                                  "component would give itself, but cannot make it usable."};

bool outranks(int rank, const Contender& contender, int other_rank, const Contender& other) {
  return rank != other_rank ? rank > other_rank : contender.entry->name < other.entry->name;
}

}  // namespace

std::string Contender::full_name() const {
  return fmt::format("{}/{}", entry->framework->name, printable(entry->name));
}

const About& Contender::about() const {
  static constexpr About unknown{};
  return entry->manifest ? entry->manifest->about : unknown;
}

int Contender::rank() const {
  return pinned || !verdict ? ceiling : std::min(ceiling, verdict->priority.value_or(ceiling));
}

bool Contender::outranks(const Contender& other) const { return detail::outranks(rank(), *this, other.rank(), other); }

bool Contender::serves(std::string_view key) const {
  const auto keys = split(about().keys);
  return key.empty() || std::ranges::find(keys, key) != keys.end();
}

bool Contender::wraps(const Contender& other, std::string_view key) const {
  const auto keys = key.empty() ? split(other.about().keys) : std::vector{key};
  return about().keys.empty() || std::ranges::any_of(keys, [this](std::string_view it) { return serves(it); });
}

Selector::Selector(const Framework& framework, const Catalog& catalog, Registry& registry, Problems& problems)
    : framework_(&framework),
      list_parameter_(&registry.declare(framework.name, "base", component_list.info(), list_grammar)),
      layers_parameter_(&registry.declare(framework.name, "base", layer_list.info(), layers_grammar)),
      path_parameter_(&registry.at("mca_base_component_path")),
      list_(NameList::parse(list_parameter_->text()).value_or(NameList{})) {
  for (const CatalogEntry& entry : catalog.entries) {
    if (entry.framework == &framework) {
      enter(entry, registry);
    }
  }
  std::ranges::sort(contenders_, [](const auto& a, const auto& b) { return outranks(a.ceiling, a, b.ceiling, b); });
  const auto check = [&](const Setting& setting, bool is_elsewhere) {
    for (const std::string& name :
         unknown_names(NameList::parse(std::get<std::string>(setting.value)).value_or(NameList{}))) {
      problems.push_back({Severity::warning,
                          fmt::format("{}: {} has no component {}{}", describe_origin(setting.source, setting.origin),
                                      framework.name, quote(name), suggest_or_list(name, names())),
                          false, is_elsewhere});
    }
  };
  check(list_parameter_->setting, false);
  std::ranges::for_each(list_parameter_->elsewhere, [&](const Setting& it) { check(it, true); });
  std::ranges::for_each(layers_parameter_->elsewhere, [&](const Setting& it) { check(it, true); });
  turn_on_layers(problems);
}

// A layer may change bytes or keep a record that the site needs, so one that is missing is never passed over.
void Selector::turn_on_layers(Problems& problems) {
  std::vector<std::string> known;
  for (const Contender& it : contenders_) {
    if (it.about().layer) {
      known.push_back(it.entry->name);
      if (list_.asks_for(it.entry->name)) {
        problems.push_back({Severity::warning, fmt::format("{}: {} is a layer; name it in {}", describe_list(),
                                                           it.full_name(), layers_parameter_->name)});
      }
    }
  }
  const NameList named = NameList::parse(layers_parameter_->text()).value_or(NameList{});
  for (const std::string& name : named.names) {
    Contender* const it = find(name);
    if (it == nullptr || (it->entry->manifest && !it->about().layer)) {
      problems.push_back({Severity::error, fmt::format("{}: {} has no layer {}{}", describe_setting(*layers_parameter_),
                                                       framework_->name, quote(name),
                                                       known.empty() ? "" : suggest_or_list(name, known))});
    } else if (std::ranges::count(layers_, it) == 0) {
      it->excluded = false;
      layers_.push_back(it);
    }
  }
}

Contender* Selector::find(std::string_view name) {
  const auto found = std::ranges::find(contenders_, name, [](const Contender& it) { return it.entry->name; });
  return found == contenders_.end() ? nullptr : &*found;
}

void Selector::enter(const CatalogEntry& entry, Registry& registry) {
  Contender contender{.entry = &entry, .excluded = !list_.admits(entry.name), .requested = list_.asks_for(entry.name)};
  if (!entry.defect.empty()) {
    contender.verdict = {.state = State::failed, .reason = entry.defect, .remedy = entry.remedy};
  }
  if (contender.about().layer) {
    contender.excluded = true;
    contender.requested = false;
  }
  if (entry.manifest) {
    Param<int> own_priority = priority;
    own_priority.fallback = entry.manifest->about.priority;
    const Setting& setting = registry.declare(framework_->name, entry.name, own_priority.info()).setting;
    contender.ceiling = Param<int>::read(setting);
    contender.pinned = setting.source != Source::fallback;
    for (const ParamInfo& param : entry.manifest->params) {
      contender.configured |= registry.declare(framework_->name, entry.name, param).setting.source != Source::fallback;
    }
  } else {
    registry.tolerate(fmt::format("{}_{}_", framework_->name, entry.name));
  }
  contenders_.push_back(std::move(contender));
}

Contender* Selector::choose(std::string_view key, const Judge& judge, std::span<const std::string> passed) {
  Contender* best = nullptr;
  for (Contender& contender : contenders_) {
    if (contender.excluded || contender.about().layer || !contender.serves(key) ||
        std::ranges::count(passed, contender.entry->name) != 0) {
      continue;
    }
    if (best != nullptr && !outranks(contender.ceiling, contender, best->rank(), *best)) {
      break;
    }
    if (!contender.verdict) {
      judge(contender);
    }
    if (contender.usable() && (best == nullptr || contender.outranks(*best))) {
      best = &contender;
    }
  }
  return best == nullptr && passed.empty() && lift_list() ? choose(key, judge) : best;
}

// A section for a kind of node says what the node has. A job there may have been given none of that, which is no fault.
bool Selector::lift_list() {
  const auto is_withheld = [this](const std::string& name) {
    const Contender* const it = find(name);
    return it != nullptr && !it->about().hardware.name.empty() && it->verdict &&
           it->verdict->state == State::disqualified && !it->verdict->fault;
  };
  if (!list_parameter_->is_for_nodes || !has_include_list() || !std::ranges::all_of(list_.names, is_withheld)) {
    return false;
  }
  list_ = {};
  for (Contender& it : contenders_) {
    it.requested = false;
    it.excluded = it.excluded && (it.about().layer || !it.about().hardware.name.empty());
  }
  return true;
}

Selection Selector::record(const Contender* winner) const {
  Selection selection{.framework = std::string(framework_->name), .selected = winner ? winner->entry->name : ""};
  for (const Contender& contender : contenders_) {
    selection.candidates.push_back(describe(contender, winner));
  }
  for (const Contender* layer : layers_) {
    if (layer->usable()) {
      selection.layers.push_back(layer->entry->name);
    }
  }
  return selection;
}

Candidate Selector::describe(const Contender& contender, const Contender* winner) const {
  Candidate candidate{.name = contender.entry->name,
                      .priority = contender.rank(),
                      .path = contender.entry->path,
                      .shadowed = contender.entry->shadowed,
                      .is_layer = contender.about().layer};
  if (contender.excluded && candidate.is_layer) {
    candidate.state = State::excluded;
    candidate.reason = fmt::format("a layer that is turned off: {}", printable(contender.about().summary));
    candidate.remedy = fmt::format("To turn it on, name it in {}.", layers_parameter_->name);
  } else if (contender.excluded) {
    candidate.state = State::excluded;
    candidate.reason = "left out by " + describe_list();
    candidate.remedy = "Change or remove that setting.";
  } else if (!contender.verdict) {
    candidate.reason = winner ? "it could not outrank " + winner->entry->name : "nothing has needed it yet";
  } else {
    candidate.state =
        &contender == winner || (candidate.is_layer && contender.usable()) ? State::selected : contender.verdict->state;
    candidate.reason = contender.verdict->reason;
    candidate.remedy = contender.verdict->remedy;
    if (candidate.reason.empty()) {
      candidate.reason = contender.about().summary.empty() ? "it works here" : printable(contender.about().summary);
    }
  }
  return candidate;
}

std::string Selector::why_none(std::string_view key) const {
  std::string reasons;
  std::set<std::string> keys;
  bool served = key.empty();
  for (const Contender& contender : contenders_) {
    if (contender.about().layer) {
      continue;
    }
    // One whose manifest is unreadable might have been the one for this key.
    if (contender.serves(key) || !contender.entry->manifest) {
      const Candidate candidate = describe(contender, nullptr);
      reasons += fmt::format("\n  {}: {}: {}", contender.full_name(), to_string(candidate.state), candidate.reason);
    }
    served |= contender.serves(key);
    for (const std::string_view known : split(contender.about().keys)) {
      keys.emplace(known);
    }
  }
  for (const std::string& name : list_.negated ? std::vector<std::string>() : unknown_names(list_)) {
    reasons +=
        fmt::format("\n  {}/{}: not installed{}", framework_->name, printable(name), did_you_mean(name, names()));
  }
  if (contenders_.empty()) {
    return fmt::format("no {} component is in {}; SYSTEM_DEFAULT there stands for the installed ones", framework_->name,
                       describe_setting(*path_parameter_));
  }
  if (!served && keys.empty()) {
    return fmt::format("no {} component serves {}, since none declares any keys{}", framework_->name, quote(key),
                       reasons);
  }
  if (!served) {
    const std::vector<std::string> known(keys.begin(), keys.end());
    return fmt::format("no {} component serves {} (known: {}){}{}", framework_->name, quote(key), join(known),
                       did_you_mean(key, known), reasons);
  }
  return fmt::format("no {} component is usable{}{}:{}", framework_->name, key.empty() ? "" : " for " + quote(key),
                     list_.names.empty() ? "" : " with " + describe_list(), reasons);
}

std::vector<std::string> Selector::names() const {
  std::vector<std::string> names;
  names.reserve(contenders_.size());
  for (const Contender& contender : contenders_) {
    names.push_back(printable(contender.entry->name));
  }
  return names;
}

std::vector<std::string> Selector::unknown_names(const NameList& list) const {
  std::vector<std::string> unknown = list.names;
  for (const Contender& contender : contenders_) {
    std::erase(unknown, contender.entry->name);
  }
  // A site that has removed a component says so by excluding it.
  for (const std::string& name : list.negated ? built_components(*framework_) : std::vector<std::string>()) {
    std::erase(unknown, name);
  }
  return unknown;
}

std::vector<std::string> Selector::missing_names() const {
  std::vector<std::string> missing = built_components(*framework_);
  std::erase_if(missing, [this, found = names()](const std::string& name) {
    return !list_.admits(name) || std::ranges::count(found, name) != 0;
  });
  return missing;
}

std::string Selector::describe_list() const { return describe_setting(*list_parameter_); }

}  // namespace detail
}  // namespace tenon
