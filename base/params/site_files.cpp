#include "base/params/site_files.hpp"

#include <algorithm>

#include <tenon/sdk/text.hpp>

#include "base/base_params.hpp"
#include "base/params/hardware_sections.hpp"

namespace tenon::detail {
namespace {

bool belongs_to(std::string_view parameter, std::string_view framework) {
  return parameter == framework || (parameter.starts_with(framework) && parameter[framework.size()] == '_');
}

/// Each with all its own frameworks, as far as they are known.
std::map<std::string, Application> homes_of(const Application& application) {
  std::map<std::string, Application> homes;
  const Installation& own = application.installation;
  for (const Framework* it : application.frameworks) {
    if (it->home != nullptr && (it->home().name != own.name || it->home().config_dir != own.config_dir)) {
      Application& home = homes.try_emplace(it->home().name, Application{it->home()}).first->second;
      home.frameworks.push_back(it);
      if (it->siblings != nullptr) {
        home.frameworks = it->siblings().frameworks;
      }
    }
  }
  return homes;
}

}  // namespace

// Each step decides which files the next one reads.
bool read_files(const Application& application, Sources& sources, Registry& registry, Problems& problems) {
  decide_hardware_sections(application, sources, false, problems);
  const std::string_view named =
      trim(registry.declare("mca", "base", params::param_files.info(), paths_grammar).text());
  if (named.empty()) {
    sources.read_default_files();
  } else if (lower(named) != "none") {
    sources.read_named_files(named);
  }
  decide_hardware_sections(application, sources, false, problems);
  const Parameter& profiles = registry.declare("mca", "base", params::profile.info());
  sources.read_profiles(profiles.text());
  for (const Setting& it : profiles.elsewhere) {
    sources.check_profiles(std::get<std::string>(it.value), printable(it.origin));
  }
  decide_hardware_sections(application, sources, true, problems);
  return named.empty();
}

HomePaths obey_homes(const Application& application, bool with_defaults, Sources& sources, Problems& problems) {
  HomePaths paths;
  for (const auto& entry : homes_of(application)) {
    const Application& home = entry.second;
    Sources site(home.installation, problems);
    Registry registry(site, problems);
    if (with_defaults) {
      read_files(home, site, registry, problems);
    } else {
      decide_hardware_sections(home, site, true, problems);
    }
    const Parameter& path = registry.declare("mca", "base", params::component_path.info(), paths_grammar);
    if (path.setting.source != Source::fallback && !trim(path.text()).empty()) {
      paths[entry.first] = path.text();
    }
    sources.adopt(site, [&](std::string_view name) {
      return std::ranges::any_of(application.frameworks, [&](const Framework* it) {
        return it->home != nullptr && it->home().name == entry.first && belongs_to(name, it->name);
      });
    });
  }
  return paths;
}

}  // namespace tenon::detail
