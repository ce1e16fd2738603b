// Where the bytes of each row are stored. It is all that the executor knows of a format.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include <tenon/io/chunk.hpp>
#include <tenon/io/rows.hpp>

namespace tenon::io {

/// A row that is asked for, and where it goes.
struct Wanted {
  std::uint64_t row;
  std::byte* target;
};

/// The bytes that are wanted of each row. The first of them goes to the row's target.
struct Columns {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

/// Stored bytes, and where they go. An empty piece only has its chunk checked for changes.
struct Piece {
  const Chunk* chunk;
  std::uint64_t offset;
  std::byte* target;
  std::size_t size;
};

/// Repeats a piece, as an axis of a strided array does.
struct Axis {
  std::uint64_t count;
  std::uint64_t stored;  ///< From one repeat to the next, in the chunk.
  std::uint64_t target;

  bool operator==(const Axis&) const = default;
};

/// Calls `take(stored, target)` with the offsets of each repeat.
template <class Take>
void for_each_repeat(std::span<const Axis> axes, Take&& take, std::uint64_t stored = 0, std::uint64_t target = 0) {
  const Axis axis = axes.empty() ? Axis{1, 0, 0} : axes.front();
  if (axes.size() <= 1) {
    for (std::uint64_t i = 0; i < axis.count; ++i) {
      take(stored + i * axis.stored, target + i * axis.target);
    }
    return;
  }
  for (std::uint64_t i = 0; i < axis.count; ++i) {
    for_each_repeat(axes.subspan(1), take, stored + i * axis.stored, target + i * axis.target);
  }
}

/// Takes pieces that each repeat along `axes`, of which the one with the longest stored step comes first. If there are
/// axes, the pieces have one size.
using Visitor = std::function<void(std::span<const Piece> pieces, std::span<const Axis> axes)>;

/// Some bytes of a chunk.
struct ChunkRange {
  const Chunk* chunk = nullptr;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  [[nodiscard]] std::uint64_t size() const { return end - begin; }
};

/// Consecutive rows that lie in one chunk as plain bytes.
struct PlainRows {
  std::shared_ptr<const Chunk> chunk;
  Rows rows;
};

/// Any number of threads use it at once. It may find its chunks when they are first needed, and keeps them alive.
class TENON_API Layout {
 public:
  struct Traits {
    std::uint64_t rows = 0;
    std::uint64_t row_bytes = 0;
    std::size_t chunks = 1;       ///< About how many there are.
    bool is_local = false;        ///< All of them are local files.
    bool allows_caching = false;  ///< All of them do.
    bool cuts_rows = false;       ///< A row is in many pieces. `locate` then gets its rows in rising order.
  };

  explicit Layout(const Traits& given) : traits(given) {}
  Layout(const Layout&) = delete;
  Layout& operator=(const Layout&) = delete;
  virtual ~Layout() = default;

  /// Gives `visit` the pieces of these rows. It writes bytes that are not stored, such as a fill value, by itself.
  virtual void locate(std::span<const Wanted> rows, Columns columns, const Visitor& visit) const = 0;
  /// The same for `count` rows from `first` on, whose targets follow each other. By default it calls `locate`.
  virtual void locate_run(Wanted first, std::uint64_t count, Columns columns, const Visitor& visit) const;
  /// The same for ranges of the `columns`, as if those of all rows lay one after the other. By default it calls the
  /// other two.
  virtual void locate_ranges(std::span<const Read> ranges, Columns columns, const Visitor& visit) const;
  /// Where the byte at that offset of the rows is, for a look at the page cache. Empty if it is not stored.
  [[nodiscard]] virtual ChunkRange find(std::uint64_t offset) const = 0;
  /// Appends the stored bytes of the rows from `first` up to `last`, or more, in any order.
  virtual void add_extents(std::uint64_t first, std::uint64_t last, std::vector<ChunkRange>& extents) const = 0;
  /// The first row of each file after the first.
  [[nodiscard]] virtual std::vector<std::uint64_t> part_starts() const { return {}; }
  /// All its rows in order, or nothing unless all are plain bytes.
  [[nodiscard]] virtual std::span<const PlainRows> plain() const { return {}; }

  /// Those of `add_extents`, sorted, and joined where at most `gap` bytes lie between them.
  [[nodiscard]] std::vector<ChunkRange> extents(std::uint64_t first, std::uint64_t last, std::uint64_t gap) const;

  const Traits traits;
};

/// Each of `runs` has rows of `row_bytes`, which lie within its chunk.
TENON_API std::shared_ptr<const Layout> plain_layout(std::vector<PlainRows> runs, std::uint64_t row_bytes);

/// The rows of all `parts`, one after the other. There is at least one, and they have one size of row.
TENON_API std::shared_ptr<const Layout> joined_layout(std::vector<std::shared_ptr<const Layout>> parts);

}  // namespace tenon::io
