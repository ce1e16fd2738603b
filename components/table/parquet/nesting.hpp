// From Parquet's repetition and definition levels to Arrow's offsets and validity.
#pragma once

#include "page_table.hpp"

namespace tenon::table::parquet {

/// The items of one `Level`.
struct Items {
  std::uint64_t count = 0;
  std::vector<std::uint8_t> is_valid{};  ///< Empty unless one is null.
  std::vector<std::uint32_t> offsets{};  ///< Of lists. The last is added by `finish`.
};

/// Which of the values that a page stores belong to a unit.
struct Share {
  std::uint64_t first = 0;
  std::uint64_t count = 0;
  std::uint64_t total = 0;
};

class Nesting {
 public:
  /// Both must outlast it.
  Nesting(const Leaf& leaf, const Unit& unit) : levels_(leaf.levels), unit_(&unit), items_(levels_.size()) {}

  /// For each of the unit's pages in turn.
  Share add(Page& page);
  /// One for each level of the leaf.
  std::vector<Items> finish();

 private:
  void add(std::uint32_t repetition, std::uint32_t definition, std::uint64_t count);

  std::span<const Level> levels_;
  const Unit* unit_;
  std::vector<Items> items_;
  std::uint64_t rows_ = 0;  // That have started in its pages so far.
  std::uint64_t added_ = 0;
};

/// How many rows start in the page, and whether its first value starts one.
std::pair<std::uint64_t, bool> count_rows(Page& page, const Leaf& leaf);

}  // namespace tenon::table::parquet
