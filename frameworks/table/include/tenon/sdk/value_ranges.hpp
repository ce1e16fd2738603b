// For a `RowSource` that gives the ranges of a ragged table's rows.
#pragma once

#include <cstring>

#include <tenon/table/component.hpp>

namespace tenon::table {

inline ValueRange load_range(const std::byte* from) {
  ValueRange range{};
  std::memcpy(&range, from, sizeof range);
  return range;
}

/// Throws unless it lies within `count` values.
inline void check_range(ValueRange range, std::uint64_t count) {
  if (range.begin > range.end || range.end > count) [[unlikely]] {
    refuse("it is damaged: the offsets of a row go backwards, or lead past its values");
  }
}

/// Stores `range`, which counts from a part that has `count` values, as one of a table that has `before` more first.
inline void store_range(ValueRange range, std::uint64_t before, std::uint64_t count, std::byte* target) {
  check_range(range, count);
  range = {before + range.begin, before + range.end};
  std::memcpy(target, &range, sizeof range);
}

/// The same for ranges that a part has written to the batch's targets.
inline void shift_ranges(const RowBatch& batch, std::uint64_t before, std::uint64_t count) {
  for (std::size_t i = 0; i < batch.size(); ++i) {
    store_range(load_range(batch.target(i)), before, count, batch.target(i));
  }
}

}  // namespace tenon::table
