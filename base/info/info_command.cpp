#include "base/info/info_command.hpp"

#include <algorithm>
#include <cerrno>

#include <fmt/core.h>

#include <tenon/sdk/system.hpp>
#include <tenon/sdk/text.hpp>

#include "base/info/diff.hpp"
#include "base/info/fleet.hpp"
#include "base/info/snapshot.hpp"
#include "base/info/view.hpp"

namespace tenon::detail {
namespace {

constexpr int highest_level = 9;

void print(std::string_view text) {
  if (!write_all(STDOUT_FILENO, text)) {
    throw Error::from_errno(errno, "cannot write the report");
  }
}

void print_lines(const std::vector<std::string>& lines) {
  for (const std::string& line : lines) {
    print(line + '\n');
  }
}

void require_known(std::string_view what, const std::string& name, const std::vector<std::string>& known) {
  if (std::ranges::find(known, name) == known.end()) {
    throw Error(Code::invalid_argument,
                fmt::format("there is no {} {}{}", what, quote(name), suggest_or_list(name, known)));
  }
}

Snapshot snapshot_at(const std::string& path) { return read_snapshot(path, load_snapshot(path)); }

bool print_differences(const Snapshot& older, const Snapshot& newer) {
  const bool is_same_node = older.node.host == newer.node.host;
  if (!is_same_node) {
    fmt::print(stderr, "Comparing two nodes, {} -> {}: their names and addresses are left out.\n", older.node.host,
               newer.node.host);
  }
  const std::vector<std::string> lines = compare_snapshots(older, newer, is_same_node);
  print_lines(lines);
  return lines.empty();
}

/// Nothing unless they are more than two, or a directory is among them.
std::optional<std::vector<std::string>> fleet_in(const std::vector<std::string>& names) {
  std::vector<std::string> paths;
  for (const std::string& name : names) {
    const Listing listing = list_directory(name);
    const std::size_t before = paths.size();
    for (const std::string& file : listing.names) {
      paths.insert(paths.end(), file.ends_with(".json") ? 1 : 0, fmt::format("{}/{}", name, file));
    }
    if (listing.error != 0) {
      paths.push_back(name);
    } else if (paths.size() == before) {
      throw Error(Code::not_found, fmt::format("the directory {} has no *.json", printable(name)));
    }
  }
  return paths == names && names.size() <= 2 ? std::nullopt : std::optional(paths);
}

bool print_fleet(const Application& application, const std::vector<std::string>& paths) {
  const auto core = std::make_shared<Core>(Application{application.installation}, Parameters(), [](const Message&) {});
  const FleetReport report = compare_fleet(core->context(), paths);
  print_lines(report.lines);
  for (const std::string& error : report.errors) {
    fmt::print(stderr, "{}_info: {}\n", application.installation.name, error);
  }
  return report.are_alike && report.errors.empty();
}

/// FRAMEWORK and COMPONENT from one word or two. "all" becomes empty.
struct Scope {
  std::string framework;
  std::string component;

  explicit Scope(const std::vector<std::string>& words) {
    const std::string joined = lower(join(words, "/"));
    const std::size_t slash = std::min(joined.find('/'), joined.size());
    const auto unless_all = [](const std::string& word) { return word == "all" ? "" : word; };
    framework = unless_all(joined.substr(0, slash));
    component = unless_all(joined.substr(std::min(slash + 1, joined.size())));
  }
};

class InfoCommand {
 public:
  InfoCommand(const Application& application, const InfoOptions& options)
      : options_(&options), core_(std::make_shared<Core>(application, options.mca, Sink())) {}

  bool run() {
    if (options_->check) {
      return check();
    }
    const bool settings_are_sound = report_problems();
    if (!options_->diff.empty()) {
      const Snapshot older = snapshot_at(options_->diff.front());
      return print_differences(older, read_snapshot("this node", snapshot())) && settings_are_sound;
    }
    print(options_->json ? snapshot() : sections());
    for (const SurveyedFramework& framework : survey_.value_or(Survey())) {
      core_->announce(*framework.selector, framework.winner);
    }
    return settings_are_sound;
  }

 private:
  std::string snapshot() { return snapshot_json(*core_, survey(), check_health(*core_, survey())); }

  bool check() {
    const std::vector<Finding> findings = check_health(*core_, survey(), options_->expect);
    const auto is_ignored = [this](const Finding& it) { return it.is_warning && options_->ignore_warnings; };
    for (const Finding& it : options_->json ? std::vector<Finding>() : findings) {
      is_ignored(it) ? fmt::print(stderr, "warning: {}\n", it.text) : print(it.text + '\n');
    }
    print(options_->json ? snapshot_json(*core_, survey(), findings) : "");
    return std::ranges::all_of(findings, is_ignored);
  }

  /// Says what an application would, here or where the other sections apply. Returns whether it could have started.
  bool report_problems() {
    const Configuration& configuration = core_->configuration();
    for (const Problem& problem : configuration.problems) {
      if (problem.severity == Severity::error) {
        fmt::print(stderr, "{}: {}\n", configuration.application.installation.name, problem.text);
      } else if (!problem.silenced) {
        configuration.log("base").warn(problem.text);
      }
    }
    return std::ranges::count(configuration.problems, Severity::error, &Problem::severity) == 0;
  }

  /// The first call decides what is probed.
  const Survey& survey(std::string_view only = {}) {
    return survey_ ? *survey_ : survey_.emplace(take_survey(*core_, only));
  }

  std::string sections() {
    const InfoOptions& asked = *options_;
    const auto view = asked.parsable ? make_parsable_view(*core_) : make_screen_view(*core_);
    const bool parameters = !asked.param.empty() || asked.level;
    if (asked.all ||
        !(parameters || asked.explain || asked.path || asked.config || asked.version || asked.show_failed)) {
      view->overview(Node::describe(core_->topology()), survey());
    } else if (asked.version) {
      view->version();
    }
    if (asked.show_failed) {
      show_failed(*view);
    }
    if (asked.explain) {
      explain(*view, Scope({*asked.explain}));
    }
    if (asked.all || asked.path) {
      show_paths(*view, asked.path.value_or("all"));
    }
    if (asked.all || asked.config) {
      view->facts("config", build_facts());
    }
    if (asked.all || parameters) {
      show_parameters(*view, Scope(asked.param));
    }
    return view->text();
  }

  void show_failed(View& view) {
    std::vector<const SurveyedComponent*> failed;
    for (const SurveyedFramework& framework : survey()) {
      for (const SurveyedComponent& component : framework.components) {
        if (component.candidate.state == State::failed) {
          failed.push_back(&component);
        }
      }
    }
    view.failures(failed);
  }

  /// `frameworks` and `components` start with the names that are allowed besides the real ones.
  void require_exists(const Scope& scope, std::vector<std::string> frameworks, std::vector<std::string> components) {
    for (const Selector& selector : core_->configuration().selectors) {
      frameworks.emplace_back(selector.framework().name);
      if (scope.framework.empty() || scope.framework == selector.framework().name) {
        std::ranges::copy(selector.names(), std::back_inserter(components));
      }
    }
    for (const auto& [name, parameter] : core_->configuration().registry.all()) {
      if ((name == scope.framework || parameter.component == scope.framework ||
           parameter.framework + '_' + parameter.component == scope.framework) &&
          std::ranges::count(frameworks, scope.framework) == 0) {
        throw Error(Code::invalid_argument,
                    fmt::format("{} is no framework; did you mean {}/{}?", quote(scope.framework), parameter.framework,
                                parameter.component));
      }
    }
    if (!scope.framework.empty()) {
      require_known("framework", scope.framework, frameworks);
    }
    if (!scope.component.empty()) {
      require_known("component", scope.component, components);
    }
  }

  void explain(View& view, const Scope& scope) {
    require_exists(scope, {}, {});
    for (const SurveyedFramework& framework : survey(scope.framework)) {
      std::vector<const SurveyedComponent*> components;
      for (const SurveyedComponent& component : framework.components) {
        if (scope.component.empty() || scope.component == component.candidate.name) {
          components.push_back(&component);
        }
      }
      if (scope.framework.empty() || scope.framework == framework.selector->framework().name) {
        view.explain(framework, components);
      }
    }
  }

  void show_paths(View& view, const std::string& key) {
    std::vector<Fact> facts = path_facts(core_->configuration());
    std::vector<std::string> keys{"all"};
    for (const Fact& fact : facts) {
      if (fact.key != keys.back()) {
        keys.push_back(fact.key);
      }
    }
    require_known("path", key, keys);
    std::erase_if(facts, [&](const Fact& fact) { return key != "all" && fact.key != key; });
    view.facts("path", facts);
  }

  const Parameter& parameter_named(const std::string& name) try {
    return core_->configuration().registry.at(name);
  } catch (const Error& error) {
    throw Error(Code::invalid_argument, error.what());
  }

  void show_parameters(View& view, const Scope& scope) {
    const Configuration& configuration = core_->configuration();
    const auto is_named = [&](const auto& it) {
      return it.second.framework == scope.framework ||
             it.second.framework + '_' + it.second.component == scope.framework;
    };
    if (scope.component.empty() && scope.framework.find('_') != std::string::npos &&
        std::ranges::none_of(configuration.registry.all(), is_named)) {
      view.parameters({&parameter_named(scope.framework)});
      return;
    }
    require_exists(scope, {"mca"}, {"base"});
    std::vector<const Parameter*> shown;
    for (const auto& [name, parameter] : core_->configuration().registry.all()) {
      if ((scope.framework.empty() || scope.framework == parameter.framework) &&
          (scope.component.empty() || scope.component == parameter.component) &&
          parameter.info.level <= options_->level.value_or(highest_level)) {
        shown.push_back(&parameter);
      }
    }
    std::ranges::stable_sort(shown, {}, [](const Parameter* parameter) {
      return std::tuple(parameter->framework != "mca", parameter->framework, parameter->component != "base");
    });
    view.parameters(shown);
  }

  const InfoOptions* options_;
  std::shared_ptr<Core> core_;
  std::optional<Survey> survey_;
};

}  // namespace

bool run_info(const Application& application, const InfoOptions& options) {
  if (const auto fleet = fleet_in(options.diff)) {
    return print_fleet(application, *fleet);
  }
  if (options.diff.size() == 2) {
    const Snapshot older = snapshot_at(options.diff[0]);
    return print_differences(older, snapshot_at(options.diff[1]));
  }
  return InfoCommand(application, options).run();
}

}  // namespace tenon::detail
