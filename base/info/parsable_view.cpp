// The report for scripts: one colon-separated record a line, with ompi_info's keys where it has the same fact.
#include <initializer_list>

#include <fmt/core.h>

#include "base/info/view.hpp"
#include "base/params/value.hpp"

namespace tenon::detail {
namespace {

class ParsableView final : public View {
 public:
  explicit ParsableView(Core& core) : installation_(&core.configuration().application.installation) {}

  void version() override { record({installation_->name, "version", "full", installation_->version}); }

  void overview(const Node& node, const Survey& survey) override {
    version();
    record({"node", "hostname", node.hostname});
    record({"node", "kernel", node.kernel});
    record({"node", "architecture", node.architecture});
    record({"node", "cpus", std::to_string(node.cpus)});
    record({"node", "numa_nodes", std::to_string(node.numa_nodes)});
    record({"node", "memory_gib", std::to_string(node.memory_gib)});
    for (const SurveyedFramework& framework : survey) {
      selected(framework);
      for (const SurveyedComponent& component : framework.components) {
        describe(component);
      }
    }
  }

  void explain(const SurveyedFramework& framework, const std::vector<const SurveyedComponent*>& components) override {
    selected(framework);
    failures(components);
  }

  void failures(const std::vector<const SurveyedComponent*>& components) override {
    for (const SurveyedComponent* component : components) {
      describe(*component);
    }
  }

  void parameters(const std::vector<const Parameter*>& parameters) override {
    for (const Parameter* parameter : parameters) {
      const auto put = [&](std::string_view key, std::string_view value) {
        record({"mca", parameter->framework, parameter->component, "param", parameter->name, key, value});
      };
      put("value", parameter->show(parameter->setting.value));
      put("source", to_string(parameter->setting.source));
      put("origin", parameter->setting.origin);
      for (const Setting& loser : parameter->overruled) {
        put("overruled", parameter->show(loser.value));
      }
      put("default", parameter->show(default_value(parameter->info)));
      put("type", type_name(parameter->info.type));
      put("level", std::to_string(parameter->info.level));
      put("help", parameter->info.help);
    }
  }

  void facts(std::string_view section, const std::vector<Fact>& facts) override {
    for (const Fact& fact : facts) {
      record({section, fact.key, fact.value});
    }
  }

  [[nodiscard]] const std::string& text() const override { return text_; }

 private:
  void record(std::initializer_list<std::string_view> fields) {
    for (const std::string_view field : fields) {
      text_ += printable(field, ":\\") + ':';
    }
    text_.back() = '\n';
  }

  void selected(const SurveyedFramework& framework) {
    record({"mca", framework.selector->framework().name, "base", "selected",
            framework.winner == nullptr ? "" : framework.winner->entry->name});
    if (!framework.layers.empty()) {
      record({"mca", framework.selector->framework().name, "base", "layers", join(framework.layers, ",")});
    }
  }

  void describe(const SurveyedComponent& component) {
    const Candidate& candidate = component.candidate;
    const auto put = [&](std::string_view key, std::string_view value) {
      record({"mca", component.contender->entry->framework->name, candidate.name, key, value});
    };
    put("state", to_string(candidate.state));
    put("priority", std::to_string(candidate.priority));
    put("reason", candidate.reason);
    put("remedy", candidate.remedy);
    put("version", component.contender->about().version);
    put("path", candidate.path);
    for (const std::string& path : candidate.shadowed) {
      put("shadows", path);
    }
  }

  const Installation* installation_;
  std::string text_;
};

}  // namespace

std::unique_ptr<View> make_parsable_view(Core& core) { return std::make_unique<ParsableView>(core); }

}  // namespace tenon::detail
