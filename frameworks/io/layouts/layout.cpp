#include <algorithm>

#include <tenon/io/layout.hpp>

namespace tenon::io {

void Layout::locate_run(Wanted first, std::uint64_t count, Columns columns, const Visitor& visit) const {
  constexpr std::size_t most_rows = 1U << 16U;
  std::vector<Wanted> rows;
  for (; count != 0; count -= rows.size()) {
    rows.resize(std::min(count, most_rows));
    for (Wanted& row : rows) {
      row = std::exchange(first, {first.row + 1, first.target + columns.size});
    }
    locate(rows, columns, visit);
  }
}

void Layout::locate_ranges(std::span<const Read> ranges, Columns columns, const Visitor& visit) const {
  for (auto [offset, into] : ranges) {
    while (!into.empty()) {
      const Wanted first{offset / columns.size, into.data()};
      const std::uint64_t skipped = offset % columns.size;
      std::size_t bytes = into.size() / columns.size * columns.size;
      if (skipped == 0 && bytes != 0) {
        locate_run(first, bytes / columns.size, columns, visit);
      } else {
        bytes = std::min(columns.size - skipped, into.size());
        locate({&first, 1}, {columns.offset + skipped, bytes}, visit);
      }
      offset += bytes;
      into = into.subspan(bytes);
    }
  }
}

std::vector<ChunkRange> Layout::extents(std::uint64_t first, std::uint64_t last, std::uint64_t gap) const {
  std::vector<ChunkRange> all;
  if (first < last && traits.row_bytes != 0) {
    add_extents(first, last, all);
  }
  std::ranges::sort(all, {}, [](const ChunkRange& range) { return std::pair(range.chunk->number(), range.begin); });
  std::vector<ChunkRange> joined;
  for (const ChunkRange& range : all) {
    if (joined.empty() || joined.back().chunk != range.chunk || range.begin > joined.back().end + gap) {
      joined.push_back(range);
    }
    joined.back().end = std::max(joined.back().end, range.end);
  }
  return joined;
}

}  // namespace tenon::io
