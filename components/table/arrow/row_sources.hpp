// The parts of a column that are not plain rows: the offsets of lists, and booleans, which take a bit each.
#pragma once

#include <tenon/table/component.hpp>

namespace tenon::table::arrow {

/// One buffer of each record batch.
struct Buffers {
  storage::Reader file;
  std::vector<std::uint64_t> offsets{};
  std::vector<std::uint64_t> bounds{0};  ///< Batch i has the rows from `bounds[i]` up to `bounds[i + 1]`.

  void add(std::uint64_t offset, std::uint64_t rows) {
    offsets.push_back(offset);
    bounds.push_back(bounds.back() + rows);
  }
};

/// For `Ragged::ranges`. Each batch's offsets count from its own values, which start at `value_bounds[i]`.
std::shared_ptr<const RowSource> list_ranges(const Context& context, const Buffers& offsets, std::uint64_t offset_bytes,
                                             std::vector<std::uint64_t> value_bounds);

/// Rows of `width` bytes, one for each bit.
std::shared_ptr<const RowSource> unpacked_bits(const Context& context, const Buffers& bits, std::uint64_t width);

}  // namespace tenon::table::arrow
