#include "base/info/health.hpp"

#include <unistd.h>

#include <algorithm>

#include <fmt/core.h>

#include <tenon/sdk/system.hpp>

#include "base/base_params.hpp"
#include "base/info/child_jobs.hpp"

namespace tenon::detail {
namespace {

using Findings = std::vector<Finding>;

/// Hardware that is here, but that no component in the path is for.
void find_unserved_hardware(const Selector& selector, const HardwareTest& present, Findings& findings) {
  for (const auto& [hardware, remedy] : selector.framework().hardware) {
    const auto may_serve = [name = hardware.name](const Contender& it) {
      return !it.entry->manifest || it.about().hardware.name == name;
    };
    if (!selector.has_include_list() && std::ranges::none_of(selector.contenders(), may_serve) && present(hardware)) {
      findings.push_back({fmt::format("{} has {}, but no {} component for it is installed. {}", host_name(),
                                      hardware.name, selector.framework().name, remedy)});
    }
  }
}

/// One that is installed, but that `mca_base_component_path` leaves out, is not missing.
void find_missing_components(const Selector& selector, Findings& findings) {
  const Framework& framework = selector.framework();
  for (const std::string& name : selector.missing_names()) {
    const Installation& home = framework.home();
    const std::string path = fmt::format("{}/{}_{}_{}.so", home.component_dir, home.name, framework.name, name);
    if (access(path.c_str(), F_OK) != 0) {
      findings.push_back({fmt::format(
          "{0}/{1} was built, but {2} is missing. Install it again, or exclude it with the parameter {0} = ^{1}",
          framework.name, name, printable(path))});
    }
  }
}

void find_lost_components(Core& core, const SurveyedFramework& framework, Findings& findings) {
  const HardwareTest present = core.hardware_test();
  const Installation& installation = core.configuration().application.installation;
  const auto left_over = [&](const CatalogEntry& entry, const std::string& path, bool is_warning) {
    if (const std::string age =
            why_outdated(entry.framework->home ? entry.framework->home() : installation, entry, path);
        !age.empty()) {
      findings.push_back(
          {fmt::format("{} is left from another install: {}; remove or rebuild it", printable(path), age), is_warning});
    }
  };
  const std::size_t before = findings.size();
  find_missing_components(*framework.selector, findings);
  for (const SurveyedComponent& component : framework.components) {
    const Contender& it = *component.contender;
    if (component.probe_died || LoadErrorPolicy().warns_about(it, present)) {
      findings.push_back({fmt::format("{}: {}", describe_loss(it, present), describe_cause(it))});
    } else if (!it.entry->path.empty()) {
      left_over(*it.entry, it.entry->path, !it.usable() && it.entry->shadowed.empty());
    }
  }
  if (std::ranges::count(std::span(findings).subspan(before), false, &Finding::is_warning) == 0 &&
      framework.lacks_component()) {
    findings.push_back({fmt::format("no {} component is usable", framework.selector->framework().name)});
  }
  for (const Contender& it : framework.selector->contenders()) {
    for (const std::string& path : it.entry->shadowed) {
      left_over(*it.entry, path, true);
    }
  }
  find_unserved_hardware(*framework.selector, present, findings);
}

/// In children, since a file system that hangs is one of the things to find.
void run_frameworks_checks(Core& core, const Survey& survey, Findings& findings) {
  std::vector<const Framework*> frameworks;
  std::vector<ChildJob> jobs;
  for (const SurveyedFramework& it : survey) {
    if (const auto check = it.selector->framework().check) {
      frameworks.push_back(&it.selector->framework());
      jobs.emplace_back([&core, check](const Send& send) { std::ranges::for_each(check(core.context()), send); });
    }
  }
  const auto results =
      run_in_children(jobs, std::chrono::duration<double>(core.context().get("mca", params::probe_timeout)));
  for (std::size_t i = 0; i < results.size(); ++i) {
    for (const std::string& text : results[i].sent) {
      findings.push_back({text});
    }
    if (!results[i].failure.empty()) {
      findings.push_back(
          {fmt::format("the check of the files that {} uses {}", frameworks[i]->name, results[i].failure)});
    }
  }
}

void compare_with(const std::string& expected, const Survey& survey, Findings& findings) {
  const auto sides = split(expected, "=");
  std::vector<std::string> known;
  std::ranges::transform(survey, std::back_inserter(known),
                         [](auto& it) { return std::string(it.selector->framework().name); });
  const auto found = sides.size() == 2 ? std::ranges::find(known, lower(sides[0])) : known.end();
  if (found == known.end()) {
    throw Error(Code::invalid_argument,
                sides.size() != 2
                    ? fmt::format("--expect takes FRAMEWORK=COMPONENT, not {}", quote(expected))
                    : fmt::format("there is no framework {}{}", quote(sides[0]), suggest_or_list(sides[0], known)));
  }
  const SurveyedFramework& framework = survey[static_cast<std::size_t>(found - known.begin())];
  const std::string name = lower(sides[1]);
  const auto it = std::ranges::find(framework.components, name, [](auto& one) { return one.candidate.name; });
  const bool is_there = it != framework.components.end();
  if (is_there &&
      (framework.selector->framework().per_use || it->candidate.is_layer ? it->contender->usable()
                                                                         : it->contender == framework.winner)) {
    return;
  }
  findings.push_back({fmt::format(
      "{}/{} is expected, but it is {}{}{}", *found, printable(name),
      !is_there                 ? "not installed"
      : it->contender->usable() ? "outranked"
                                : fmt::format("{}: {}", to_string(it->candidate.state), it->candidate.reason),
      framework.winner == nullptr ? "" : fmt::format("; {} is selected", framework.winner->full_name()),
      is_there ? "" : did_you_mean(name, framework.selector->names()))});
}

}  // namespace

std::vector<Finding> check_health(Core& core, const Survey& survey, const std::vector<std::string>& expected) {
  Findings findings;
  for (const Problem& problem : core.configuration().problems) {
    if (problem.severity != Severity::notice) {
      findings.push_back({problem.text, problem.severity == Severity::warning});
    }
  }
  for (const SurveyedFramework& framework : survey) {
    find_lost_components(core, framework, findings);
  }
  run_frameworks_checks(core, survey, findings);
  for (const std::string& item : expected) {
    compare_with(item, survey, findings);
  }
  return findings;
}

}  // namespace tenon::detail
