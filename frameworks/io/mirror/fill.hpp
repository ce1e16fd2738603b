// Which blocks a batch adds to the node's cache, and fetching them.
#pragma once

#include <map>
#include <vector>

#include <tenon/io/layout.hpp>

namespace tenon::io {

/// Calls `take` with ranges that cover the piece's repeats, and skip every gap that could hold a block.
template <class Take>
void for_each_range(const Piece& piece, std::span<const Axis> axes, Take take) {
  std::uint64_t size = piece.size;
  for (; !axes.empty() && axes.back().stored <= size + Copy::block_bytes; axes = axes.first(axes.size() - 1)) {
    size += (axes.back().count - 1) * axes.back().stored;
  }
  for_each_repeat(axes, [&](std::uint64_t stored, std::uint64_t) { take(ByteRange{piece.offset + stored, size}); });
}

/// For one batch, on one thread.
class Fill {
 public:
  /// As a `Visitor`.
  void operator()(std::span<const Piece> pieces, std::span<const Axis> axes);

  /// Fetches what the copies lack of those pieces, which are `rows` rows of a table of `table_bytes`, as far as there
  /// is room. `copy_of` may give null. Returns whether they lacked any.
  bool run(std::uint64_t rows, std::uint64_t table_bytes, const std::function<const Copy*(const Chunk&)>& copy_of);

 private:
  struct Touched {
    std::vector<ByteRange> blocks;  ///< Whole ones.
    std::size_t joined = 0;         ///< How many there were after they were last joined.
    std::uint64_t pieces = 0;
  };

  std::map<const Chunk*, Touched> chunks_;
  std::uint64_t pieces_ = 0;
};

}  // namespace tenon::io
