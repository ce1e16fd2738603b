// Finding components, and vetting them without running their code.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <tenon/base/application.hpp>

#include "base/loading/manifest_reader.hpp"

namespace tenon::detail {

struct CatalogEntry {
  const Framework* framework = nullptr;
  std::string name{};
  std::string path{};  ///< Absolute, or empty for a linked component.
  std::vector<std::string> shadowed{};
  std::optional<Manifest> manifest{};  ///< Absent if it is unreadable or describes some other component.
  std::string defect{};                ///< Why it must not be loaded, or empty.
  std::string remedy{};
  decltype(LinkedComponent::create) create = nullptr;
};

struct SearchedDirectory {
  std::string path;
  int error;      ///< An errno.
  bool optional;  ///< Nobody promised that it exists.
};

/// By the name of a home: the `mca_base_component_path` that its site has set.
using HomePaths = std::map<std::string, std::string>;

struct Catalog {
  std::vector<SearchedDirectory> directories;
  std::vector<CatalogEntry> entries;

  /// `search_path` is the value of `mca_base_component_path`.
  static Catalog scan(const Application& application, std::string_view search_path, const HomePaths& home_paths = {});
};

/// The components of `framework` that were built with this Tenon. It has none of another product's framework.
std::vector<std::string> built_components(const Framework& framework);

/// Why `path`, which is `entry`'s file or one that it shadows, belongs to another release than `home`, or nothing.
std::string why_outdated(const Installation& home, const CatalogEntry& entry, const std::string& path);

}  // namespace tenon::detail
