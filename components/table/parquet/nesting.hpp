// From Parquet's repetition and definition levels to Arrow's offsets and validity.
#pragma once

#include "page.hpp"

namespace tenon::table::parquet {

/// The items of one `Level`.
struct Items {
  std::uint64_t count = 0;
  std::vector<std::uint8_t> is_valid{};  ///< Empty unless one is null.
  std::vector<std::uint32_t> offsets{};  ///< Of lists. The last is added by `finish`.
};

class Nesting {
 public:
  /// `leaf` must outlast it.
  explicit Nesting(const Leaf& leaf) : levels_(leaf.levels), items_(levels_.size()) {}

  /// Returns how many values the page stores.
  std::uint64_t add(Page& page);
  /// One for each level of the leaf.
  std::vector<Items> finish();

 private:
  void add(std::uint32_t repetition, std::uint32_t definition, std::uint64_t count);

  std::span<const Level> levels_;
  std::vector<Items> items_;
  std::uint64_t added_ = 0;
};

/// How many rows start in the page, and whether its first value starts one.
std::pair<std::uint64_t, bool> count_rows(Page& page, const Leaf& leaf);

}  // namespace tenon::table::parquet
