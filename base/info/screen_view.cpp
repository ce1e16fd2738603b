// The report for people.
#include <algorithm>

#include <fmt/core.h>

#include "base/info/page.hpp"
#include "base/info/view.hpp"
#include "base/params/value.hpp"

namespace tenon::detail {
namespace {

std::string count(std::size_t number, std::string_view thing) {
  return fmt::format("{} {}{}", number, thing, number == 1 ? "" : "s");
}

std::string describe(const Node& node) {
  const auto gpus = static_cast<std::size_t>(std::ranges::count(node.devices, "gpu", &NodeDevice::kind));
  return fmt::format("Linux {} {}, {}, {}, {} GiB, {}", node.kernel, node.architecture, count(node.cpus, "CPU"),
                     count(node.numa_nodes, "NUMA node"), node.memory_gib, gpus == 0 ? "no GPU" : count(gpus, "GPU"));
}

Style style_of(State state) {
  switch (state) {
    case State::selected:
      return Style::green;
    case State::disqualified:
      return Style::yellow;
    case State::failed:
      return Style::red;
    case State::excluded:
      return Style::dim;
    default:
      return Style::plain;
  }
}

std::string outcome(const SurveyedFramework& framework) {
  if (framework.winner != nullptr) {
    return framework.winner->entry->name + " is selected";
  }
  if (framework.lacks_component()) {
    return "no component is usable";
  }
  return framework.selector->framework().per_use ? "chosen per use" : "none is selected, and none is needed";
}

/// "log > s3", for each component that the layers wrap.
std::vector<std::string> stacks_of(const SurveyedFramework& framework) {
  std::vector<std::string> stacks;
  for (const Contender& it : framework.selector->contenders()) {
    std::string stack;
    for (const Contender* layer : framework.selector->layers()) {
      stack += layer->usable() && layer->wraps(it, {}) ? layer->entry->name + " > " : "";
    }
    if (!stack.empty() && it.can_win() && (framework.winner == nullptr || framework.winner == &it)) {
      stacks.push_back(stack + it.entry->name);
    }
  }
  return stacks;
}

/// Why a usable component won or lost.
std::string standing(const SurveyedFramework& framework, const Contender& contender) {
  const Contender* const winner = framework.winner;
  if (contender.about().layer) {
    return fmt::format("it is a layer, and {}_base_layers names it", framework.selector->framework().name);
  }
  if (winner == nullptr) {
    const auto& keys = contender.about().keys;
    return keys.empty() ? "it is used wherever it works and no higher rank does"
                        : fmt::format("it is used for {} unless a higher rank serves the same", keys);
  }
  if (winner == &contender) {
    return "no usable component ranks higher";
  }
  return fmt::format("{} {}; to prefer it, set {} = {}", winner->entry->name,
                     winner->rank() == contender.rank() ? "has the same rank and comes first by name"
                                                        : fmt::format("outranks it with {}", winner->rank()),
                     framework.selector->framework().name, contender.entry->name);
}

class ScreenView final : public View {
 public:
  explicit ScreenView(Core& core) : core_(&core), installation_(&core.configuration().application.installation) {}

  void version() override { page_.gap().flow(0, title()); }

  void overview(const Node& node, const Survey& survey) override {
    page_.gap().flow(0, fmt::format("{} on {}", title(), node.hostname), Style::bold).flow(0, describe(node));
    for (const SurveyedFramework& framework : survey) {
      const Framework& declared = framework.selector->framework();
      page_.gap().flow(0, fmt::format("{}: {}", declared.name, declared.summary), Style::bold);
      std::size_t width = 8;
      for (const SurveyedComponent& component : framework.components) {
        width = std::max(width, std::min<std::size_t>(component.candidate.name.size(), 16));
      }
      for (const SurveyedComponent& component : framework.components) {
        const Candidate& it = component.candidate;
        page_.cell(2, it.name).cell(width + 3, to_string(it.state), style_of(it.state));
        page_.cell(width + 16, fmt::format("{:>3}", it.priority)).flow(width + 21, it.reason);
        if (component.probe_died) {
          page_.flow(width + 21, it.remedy, Style::red);
        }
      }
      field("Stack", join(stacks_of(framework)));
      if (framework.lacks_component()) {
        page_.flow(2, "No component is usable: a program that needs this framework will fail.", Style::red);
      }
    }
    page_.gap().flow(0,
                     fmt::format("More: {}_info --explain FRAMEWORK, --param FRAMEWORK, --help", installation_->name),
                     Style::dim);
  }

  void explain(const SurveyedFramework& framework, const std::vector<const SurveyedComponent*>& components) override {
    page_.gap().flow(0, fmt::format("{}: {}", framework.selector->framework().name, outcome(framework)), Style::bold);
    field("Stack", join(stacks_of(framework)));
    for (const SurveyedComponent* component : components) {
      heading(*component);
      if (component->contender->usable()) {
        field("Standing", standing(framework, *component->contender));
      }
      details(*component);
    }
  }

  void failures(const std::vector<const SurveyedComponent*>& components) override {
    for (const SurveyedComponent* component : components) {
      heading(*component);
      details(*component);
    }
    if (components.empty()) {
      page_.gap().flow(0, "Every component that was tried could be loaded.");
    }
  }

  void parameters(const std::vector<const Parameter*>& parameters) override {
    for (const Parameter* parameter : parameters) {
      const auto shown = [&](const ParamValue& value) { return quote_for_file(parameter->show(value)); };
      const Setting& setting = parameter->setting;
      page_.gap().cell(0, parameter->name, Style::bold).cell(0, "= " + shown(setting.value)).end_line();
      page_.flow(2, parameter->info.help);
      unbroken_field("Source", provenance(setting));
      for (const Setting& loser : parameter->overruled) {
        unbroken_field("Overrules", fmt::format("{} from {}", shown(loser.value), provenance(loser)));
      }
      if (setting.source != Source::fallback) {
        unbroken_field("Default", shown(default_value(parameter->info)));
      }
      field("Allowed", fmt::format("{} (level {})", parameter->allowed(), parameter->info.level));
      field("Old names", parameter->info.synonyms);
    }
  }

  void facts(std::string_view /*section*/, const std::vector<Fact>& facts) override {
    page_.gap();
    for (const Fact& fact : facts) {
      page_.cell(0, fact.key + ":").cell(16, fact.value);
      if (!fact.note.empty()) {
        page_.cell(0, "(" + fact.note + ")", Style::dim);
      }
      page_.end_line();
    }
  }

  [[nodiscard]] const std::string& text() const override { return page_.text(); }

 private:
  static constexpr std::size_t value_column = 13;

  static std::string provenance(const Setting& setting) {
    return setting.origin.empty() ? std::string(to_string(setting.source))
                                  : fmt::format("{} {}", to_string(setting.source), setting.origin);
  }

  [[nodiscard]] std::string title() const { return fmt::format("{} {}", installation_->name, installation_->version); }

  void field(std::string_view label, std::string_view value) {
    if (!value.empty()) {
      page_.cell(2, fmt::format("{}:", label), Style::dim).flow(value_column, value);
    }
  }

  /// For paths and values, which people copy and search for.
  void unbroken_field(std::string_view label, std::string_view value) {
    page_.cell(2, fmt::format("{}:", label), Style::dim).cell(value_column, value).end_line();
  }

  void heading(const SurveyedComponent& component) {
    const Candidate& it = component.candidate;
    page_.gap().cell(0, component.contender->full_name() + ":", Style::bold);
    page_.cell(0, to_string(it.state), style_of(it.state)).end_line();
    field("Reason", it.reason);
    field("Remedy", it.remedy);
  }

  void details(const SurveyedComponent& component) {
    const Contender& contender = *component.contender;
    const About& about = contender.about();
    if (contender.entry->manifest) {
      field("Rank", rank(contender));
      field("About", fmt::format("{}{}{}", about.summary, about.version.empty() ? "" : ", version ", about.version));
    }
    if (!about.hardware.name.empty()) {
      field("Hardware", fmt::format("it serves {}, which this node {}", about.hardware.name,
                                    core_->hardware_test()(about.hardware) ? "has" : "lacks"));
    }
    unbroken_field("File", component.candidate.path.empty() ? "linked into the program" : component.candidate.path);
    for (const std::string& path : component.candidate.shadowed) {
      unbroken_field("Shadows", path);
    }
  }

  [[nodiscard]] std::string rank(const Contender& contender) const {
    if (contender.pinned) {
      const auto name = fmt::format("{}_{}_priority", contender.entry->framework->name, contender.entry->name);
      return fmt::format("{}, set by {} from {}", contender.rank(), name,
                         provenance(core_->configuration().registry.at(name).setting));
    }
    return contender.rank() == contender.ceiling
               ? std::to_string(contender.rank())
               : fmt::format("{}, lowered from {} by the component", contender.rank(), contender.ceiling);
  }

  Core* core_;
  const Installation* installation_;
  Page page_;
};

}  // namespace

std::unique_ptr<View> make_screen_view(Core& core) { return std::make_unique<ScreenView>(core); }

}  // namespace tenon::detail
