// What a `cache` component provides: a place on this node, and its room. The framework lays out and shares the files.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <tenon/base/component.hpp>

namespace tenon::cache {

class TENON_API Component : public tenon::Component {
 public:
  static constexpr std::string_view framework_name = "cache";
  static constexpr int framework_abi = 1;

  using tenon::Component::Component;

  /// An absolute path, in which the framework makes a private directory for each user. No other node may see it, and
  /// its file system must have sparse files and locks.
  [[nodiscard]] virtual std::string directory() const = 0;
  /// How many more bytes it could hold now. By default, what its file system has free.
  [[nodiscard]] virtual std::uint64_t room() const;
  /// The share of that room which the cache may take, however large `cache_base_size` is.
  [[nodiscard]] virtual double largest_share() const { return 0.9; }

 protected:
  /// For `query`: why this user can keep nothing in `directory`, or nothing. It makes no file.
  static std::string obstacle_in(const std::string& directory);
};

TENON_API const Framework& framework();

}  // namespace tenon::cache
