// What an hf:// URI names.
#pragma once

#include <string>

#include <tenon/storage/uri.hpp>

namespace tenon::storage::hf {

struct Location {
  std::string kind;        ///< "datasets", "models" or "spaces"
  std::string repository;  ///< "ORG/NAME"
  std::string revision;    ///< Empty means the default branch.
  std::string path;        ///< Without a slash at either end.

  /// Throws `Code::invalid_argument`.
  static Location parse(const Uri& uri);

  /// The repository, as its web pages and URIs have it: a model has no kind before its name.
  [[nodiscard]] std::string prefix() const { return kind == "models" ? repository : kind + "/" + repository; }
  [[nodiscard]] bool has_commit() const;
};

}  // namespace tenon::storage::hf
