#include "base/configuration.hpp"

#include <algorithm>
#include <cerrno>

#include <fmt/core.h>

#include <tenon/sdk/text.hpp>

#include "base/base_params.hpp"
#include "base/params/site_files.hpp"

namespace tenon::detail {
namespace {

constexpr Grammar level_grammar{
    .accepts = [](std::string_view text) { return trim(text).empty() || parse_level(text).has_value(); },
    .allowed = "a number, or none, error, component, warn, info, trace, debug or max"};

constexpr Grammar verbosity_grammar{
    .accepts = [](std::string_view text) { return Verbosity::parse(text).has_value(); },
    .allowed =
        "a comma-separated list of stderr, stdout, syslog, file:PATH and level:N, where N is a number or "
        "none, error, component, warn, info, trace, debug or max",
    .has_paths = true};

constexpr Grammar load_errors_grammar{
    .accepts = [](std::string_view text) { return LoadErrorPolicy::parse(text).has_value(); },
    .allowed =
        "auto, all, none, a boolean, or a comma-separated list of FRAMEWORK[/COMPONENT] with an optional ^ first"};

Application with_dependencies(Application application) {
  auto& frameworks = application.frameworks;
  for (std::size_t i = 0; i < frameworks.size(); ++i) {
    for (const Dependency& needed : frameworks[i]->needs) {
      if (std::ranges::count(frameworks, needed.get().name, &Framework::name) == 0) {
        frameworks.push_back(&needed.get());
      }
    }
  }
  return application;
}

std::string origin_of(const Parameter& parameter) {
  return describe_origin(parameter.setting.source, parameter.setting.origin);
}

}  // namespace

Configuration::Configuration(Application described, const Parameters& api, Sink sink)
    : application(with_dependencies(std::move(described))),
      sources(application, api, problems),
      registry(sources, problems) {
  const bool reads_site = read_files(application, sources, registry, problems);
  const HomePaths home_paths = obey_homes(application, reads_site, sources, problems);
  open_output(std::move(sink));
  registry.declare("mca", "base", params::async_threads.info());
  registry.declare("mca", "base", params::probe_timeout.info());
  find_components(home_paths);
  for (const Framework* framework : application.frameworks) {
    open(*framework);
  }
  check_load_error_list();
  registry.report_unused();
  trace();
}

void Configuration::open_output(Sink sink) {
  const auto& verbose = registry.declare("mca", "base", params::verbose.info(), verbosity_grammar).text();
  output = std::make_unique<Output>(application.installation.name, Verbosity::parse(verbose).value_or(Verbosity{}),
                                    std::move(sink), problems);
  logs.try_emplace("base", output->make_log("base", output->level()));
}

void Configuration::find_components(const HomePaths& home_paths) {
  const auto& shown = registry.declare("mca", "base", params::show_load_errors.info(), load_errors_grammar);
  load_errors = LoadErrorPolicy::parse(shown.text()).value_or(LoadErrorPolicy{});
  const Parameter& path = registry.declare("mca", "base", params::component_path.info(), paths_grammar);
  catalog =
      Catalog::scan(application, trim(path.text()).empty() ? params::component_path.fallback : path.text(), home_paths);
  for (const SearchedDirectory& directory : catalog.directories) {
    if (directory.error != 0 && !directory.optional) {
      problems.push_back({.severity = Severity::warning,
                          .text = fmt::format("{}: mca_base_component_path: cannot search {}: {}", origin_of(path),
                                              printable(directory.path), errno_text(directory.error)),
                          .silenced = load_errors.is_silent()});
    }
  }
}

void Configuration::open(const Framework& framework) {
  const auto& level = registry.declare(framework.name, "base", params::stream_verbose.info(), level_grammar).text();
  const int own_level = parse_level(level).value_or(output->level());
  logs.try_emplace(std::string(framework.name), output->make_log(framework.name, own_level));
  for (const ParamInfo& param : framework.params) {
    registry.declare(framework.name, "base", param);
  }
  for (const Contender& it : selectors.emplace_back(framework, catalog, registry, problems).contenders()) {
    std::optional<int> set;
    if (it.entry->manifest) {
      // It may have declared that name for itself, with another type.
      const Parameter& verbose =
          registry.declare(framework.name, it.entry->name, params::component_verbose.info(), level_grammar);
      set = verbose.grammar.accepts == nullptr ? std::nullopt : parse_level(verbose.text());
    }
    logs.try_emplace(it.full_name(), output->make_log(framework.name, set.value_or(own_level)));
  }
}

void Configuration::check_load_error_list() {
  if (load_errors.list().names.empty()) {
    return;
  }
  std::vector<std::string> known;
  for (const Selector& selector : selectors) {
    known.emplace_back(selector.framework().name);
    for (const Contender& contender : selector.contenders()) {
      known.push_back(contender.full_name());
    }
  }
  const Parameter& parameter = registry.at("mca_base_component_show_load_errors");
  for (const std::string& item : load_errors.list().names) {
    if (std::ranges::find(known, item) == known.end()) {
      problems.push_back({Severity::warning,
                          fmt::format("{}: {} names {}, which is no framework or component here{}",
                                      origin_of(parameter), parameter.name, quote(item), did_you_mean(item, known))});
    }
  }
}

void Configuration::trace() const {
  const Log& base = log("base");
  if (!base.shows(Level::component)) {
    return;
  }
  for (const SearchedDirectory& directory : catalog.directories) {
    base.write(Level::component, fmt::format("looking for components in {}{}", printable(directory.path),
                                             directory.error == 0 ? "" : ": " + errno_text(directory.error)));
  }
  for (const auto& [name, parameter] : registry.all()) {
    if (parameter.setting.source != Source::fallback) {
      base.write(Level::info, describe_setting(parameter));
    }
  }
}

Selector& Configuration::selector(std::string_view framework) {
  for (Selector& selector : selectors) {
    if (selector.framework().name == framework) {
      return selector;
    }
  }
  no_such_framework(framework);
}

const Log& Configuration::log(std::string_view stream) const {
  const auto found = logs.find(stream);
  if (found == logs.end()) {
    no_such_framework(stream);
  }
  return found->second;
}

void Configuration::no_such_framework(std::string_view name) const {
  std::vector<std::string> known;
  known.reserve(application.frameworks.size());
  for (const Framework* framework : application.frameworks) {
    known.emplace_back(framework->name);
  }
  throw Error(Code::not_found, fmt::format("{} has no framework {}{}", application.installation.name, quote(name),
                                           suggest_or_list(name, known)));
}

}  // namespace tenon::detail
