// A table whose rows lie in parts, such as files, record batches or servers.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <tenon/io/file.hpp>
#include <tenon/io/row_batch.hpp>

namespace tenon {

class TENON_API Parts {
 public:
  /// Part p has the rows from `bounds[p]` up to `bounds[p + 1]`. They must rise from 0, and a part may be empty.
  explicit Parts(std::vector<std::uint64_t> bounds);

  [[nodiscard]] std::size_t size() const { return bounds_.size() - 1; }
  [[nodiscard]] std::uint64_t rows() const { return bounds_.back(); }
  [[nodiscard]] std::uint64_t first_row(std::size_t part) const { return bounds_[part]; }
  [[nodiscard]] std::uint64_t rows_in(std::size_t part) const { return bounds_[part + 1] - bounds_[part]; }

  /// The part that has `row`, which is below `rows()`.
  [[nodiscard]] std::size_t part_of(std::uint64_t row) const {
    const std::size_t guess = guesses_[row >> shift_];
    return row < bounds_[guess + 1] ? guess : search(row);
  }

  /// Calls `take(part, piece)` for each part that `range` has bytes of. The piece's offset counts from that part.
  template <class Take>
  void cut(io::Read range, std::uint64_t row_bytes, Take take) const {
    for (auto [offset, into] = range; !into.empty();) {
      const std::size_t part = size() == 1 ? 0 : part_of(offset / row_bytes);
      const std::size_t bytes = std::min<std::uint64_t>(into.size(), bounds_[part + 1] * row_bytes - offset);
      take(part, io::Read{offset - bounds_[part] * row_bytes, into.first(bytes)});
      offset += bytes;
      into = into.subspan(bytes);
    }
  }

  /// Each part that is asked for with its share, whose ids or offsets count from that part's first row.
  [[nodiscard]] std::vector<std::pair<std::size_t, RowBatch>> split(const RowBatch& batch) const;
  [[nodiscard]] std::vector<std::pair<std::size_t, std::vector<io::Read>>> split(std::span<const io::Read> ranges,
                                                                                 std::uint64_t row_bytes) const;

 private:
  [[nodiscard]] std::size_t search(std::uint64_t row) const;

  std::vector<std::uint64_t> bounds_;
  unsigned shift_ = 0;
  std::vector<std::uint32_t> guesses_;  // By `row >> shift_`, which spares most rows a search.
};

}  // namespace tenon
