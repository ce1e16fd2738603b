#include "base/loading/catalog.hpp"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include <fmt/core.h>

#include <tenon/base/error.hpp>
#include <tenon/sdk/system.hpp>
#include <tenon/sdk/text.hpp>

#include "base/loading/elf_file.hpp"
#include "base/params/value.hpp"
#include "config.h"

namespace tenon::detail {
namespace {

constexpr std::string_view dso_ending = ".so";

bool is_valid_name(std::string_view name) {
  return !name.empty() && name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string_view::npos;
}

/// What is wrong with the names in `manifest`, or nothing.
std::string name_defect(const CatalogEntry& entry, const Manifest& manifest) {
  if (manifest.framework != entry.framework->name || manifest.about.name != entry.name) {
    return fmt::format("its file name says {}/{}, but its manifest says {}/{}", entry.framework->name,
                       printable(entry.name), printable(manifest.framework), printable(manifest.about.name));
  }
  if (!is_valid_name(entry.name) || entry.name == "base") {
    return "a component's name must be lower-case letters, digits and _, and not 'base'";
  }
  std::set<std::string_view> taken{"priority"};
  for (const ParamInfo& param : manifest.params) {
    if (!is_valid_name(param.name) || !taken.insert(param.name).second) {
      return fmt::format("its parameter {} is declared twice or is not lower-case letters, digits and _",
                         quote(param.name));
    }
  }
  return {};
}

void accept_manifest(CatalogEntry& entry, Manifest manifest) {
  if (std::string defect = name_defect(entry, manifest); !defect.empty()) {
    entry.defect = std::move(defect);
    entry.remedy = "Make the file's name and the component's declaration agree.";
    return;
  }
  if (manifest.base_abi != base_abi) {
    entry.defect =
        fmt::format("it was built for base ABI {}, but this base and SDK are ABI {}", manifest.base_abi, base_abi);
  } else if (manifest.framework_abi != entry.framework->abi) {
    entry.defect = fmt::format("it was built for {} ABI {}, but this is ABI {}", entry.framework->name,
                               manifest.framework_abi, entry.framework->abi);
  }
  entry.remedy = entry.defect.empty() ? "" : "Rebuild the component against this installation.";
  entry.manifest = std::move(manifest);
}

void vet_file(CatalogEntry& entry) {
  ElfInspection file = inspect_elf(entry.path, note_owner.data(), note_type);
  if (auto manifest = file.note ? Manifest::decode(std::move(*file.note)) : std::nullopt) {
    accept_manifest(entry, std::move(*manifest));
  } else if (file.defect.empty()) {
    file.defect = file.note ? "its manifest is damaged" : "it has no manifest, so TENON_COMPONENT did not declare it";
  }
  if (!file.defect.empty()) {
    entry.defect = std::move(file.defect);
    entry.remedy = "Install a sound, readable copy of the file, or remove it.";
  }
}

class Scanner {
 public:
  explicit Scanner(const Application& application) : application_(&application) {
    for (const Framework* framework : application.frameworks) {
      prefixes_[fmt::format("{}_{}_", application.installation.name, framework->name)] = framework;
      if (framework->home != nullptr) {
        prefixes_[fmt::format("{}_{}_", framework->home().name, framework->name)] = framework;
      }
    }
  }

  void add_linked(const LinkedComponent& component) {
    Manifest manifest = Manifest::decode(std::string(component.manifest)).value_or(Manifest{});
    const auto framework = std::ranges::find(application_->frameworks, manifest.framework, &Framework::name);
    if (framework == application_->frameworks.end()) {
      throw Error(Code::invalid_argument, fmt::format("the application links {}/{}, but does not list that framework",
                                                      manifest.framework, manifest.about.name));
    }
    if (CatalogEntry* entry = add(**framework, manifest.about.name, {})) {
      entry->create = component.create;
      accept_manifest(*entry, std::move(manifest));
    }
  }

  void search(std::string_view element, const HomePaths& home_paths) {
    const Installation& own = application_->installation;
    if (upper(element) == "SYSTEM_DEFAULT") {
      search_directory(own.component_dir, true);
      for (const Framework* framework : application_->frameworks) {
        if (framework->home != nullptr) {
          const auto set = home_paths.find(framework->home().name);
          search_home(framework->home(), set == home_paths.end() ? "SYSTEM_DEFAULT" : std::string_view(set->second));
        }
      }
    } else if (upper(element) == "USER_DEFAULT") {
      const std::string home = home_directory();
      search_directory(home.empty() ? "" : fmt::format("{}/.{}/components", home, own.name), true);
    } else {
      search_directory(expand_home(element), false);
    }
  }

  Catalog finish() && {
    for (CatalogEntry& entry : misnamed_) {
      const bool is_component = inspect_elf(entry.path, note_owner.data(), note_type).note.has_value();
      if (is_component && !index_.contains(fmt::format("{}/{}", entry.framework->name, entry.name))) {
        CatalogEntry& added = *add(*entry.framework, entry.name, entry.path);
        added.defect = "its file's name starts with 'lib', which a component's must not";
        added.remedy = "Rename the file. In CMake, set the target's PREFIX to \"\".";
      }
    }
    return std::move(catalog_);
  }

 private:
  void search_home(const Installation& home, std::string_view path) {
    for (const std::string_view element : split(path, ":")) {
      if (upper(element) != "USER_DEFAULT") {
        search_directory(upper(element) == "SYSTEM_DEFAULT" ? home.component_dir : expand_home(element), false);
      }
    }
  }

  void search_directory(const std::string& given, bool optional) {
    std::error_code error;
    // Absolute, since loading comes later and the program may change directory before.
    const std::filesystem::path directory = std::filesystem::absolute(given, error) / "";
    const std::filesystem::path identity = std::filesystem::canonical(directory, error);
    if (given.empty() || !searched_.insert(error ? directory : identity).second) {
      return;
    }
    const Listing listing = list_directory(directory);
    catalog_.directories.push_back({directory.parent_path(), listing.error, optional});
    for (const std::string& file : listing.names) {
      consider(file, directory / file);
    }
  }

  void consider(std::string_view file, const std::string& path) {
    // Build tools put this before a library's name, and the author should hear why it is not used.
    const bool has_lib =
        file.starts_with("lib") && !std::string_view(application_->installation.name).starts_with("lib");
    file.remove_prefix(has_lib ? 3 : 0);
    // Backwards, so that a framework called "io_extra" is matched before "io".
    const auto match = std::find_if(prefixes_.rbegin(), prefixes_.rend(),
                                    [&](const auto& prefix) { return file.starts_with(prefix.first); });
    if (match == prefixes_.rend() || !file.ends_with(dso_ending)) {
      return;
    }
    file.remove_prefix(match->first.size());
    file.remove_suffix(dso_ending.size());
    if (has_lib) {
      misnamed_.push_back({.framework = match->second, .name = std::string(file), .path = path});
    } else if (CatalogEntry* entry = add(*match->second, file, path)) {
      vet_file(*entry);
    }
  }

  /// Null if an earlier component has the name.
  CatalogEntry* add(const Framework& framework, std::string_view name, const std::string& path) {
    const auto [place, fresh] = index_.try_emplace(fmt::format("{}/{}", framework.name, name), catalog_.entries.size());
    if (!fresh) {
      catalog_.entries[place->second].shadowed.push_back(path);
      return nullptr;
    }
    return &catalog_.entries.emplace_back(
        CatalogEntry{.framework = &framework, .name = std::string(name), .path = path});
  }

  const Application* application_;
  std::map<std::string, const Framework*> prefixes_;
  std::set<std::string> searched_;
  std::map<std::string, std::size_t> index_;
  std::vector<CatalogEntry> misnamed_;
  Catalog catalog_;
};

}  // namespace

Catalog Catalog::scan(const Application& application, std::string_view search_path, const HomePaths& home_paths) {
  Scanner scanner(application);
  for (const LinkedComponent& component : application.components) {
    scanner.add_linked(component);
  }
  for (const std::string_view element : split(search_path, ":")) {
    scanner.search(element, home_paths);
  }
  return std::move(scanner).finish();
}

std::vector<std::string> built_components(const Framework& framework) {
  std::vector<std::string> names;
  const bool is_tenons = framework.home != nullptr && framework.home().name == tenon_installation().name;
  for (const std::string_view it : split(TENON_COMPONENTS, " ")) {
    if (is_tenons && it.substr(0, it.find('/')) == framework.name) {
      names.emplace_back(it.substr(it.find('/') + 1));
    }
  }
  return names;
}

// A component that others make has versions of its own, so only those that are released with Tenon can be told by it.
std::string why_outdated(const Installation& home, const CatalogEntry& entry, const std::string& path) {
  CatalogEntry file{.framework = entry.framework, .name = entry.name, .path = path};
  vet_file(file);
  if (!file.manifest || file.manifest->base_abi != base_abi || file.manifest->framework_abi != entry.framework->abi) {
    return file.manifest ? file.defect : "";
  }
  const std::string_view version = file.manifest->about.version;
  const bool is_built_here = std::ranges::count(built_components(*entry.framework), entry.name) != 0;
  const bool goes_with_tenon =
      version == file.manifest->sdk || (is_built_here && path.starts_with(home.component_dir + '/'));
  return home.name == tenon_installation().name && goes_with_tenon && version != home.version
             ? fmt::format("it is of version {}, but this is {}", printable(version), home.version)
             : "";
}

}  // namespace tenon::detail
