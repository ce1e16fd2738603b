#include <algorithm>

#include <tenon/io/layout.hpp>

namespace tenon::io {

void Layout::locate_ranges(std::span<const Read> ranges, const Visitor& visit) const {
  constexpr std::size_t most_rows = 1U << 16U;
  const std::uint64_t row_bytes = traits.row_bytes;
  std::vector<Wanted> whole;
  const auto flush = [&] {
    locate(whole, {0, row_bytes}, visit);
    whole.clear();
  };
  for (auto [offset, into] : ranges) {
    Wanted next{offset / row_bytes, nullptr};
    for (std::uint64_t in_row = offset % row_bytes; !into.empty(); in_row = 0, ++next.row) {
      const Columns columns{in_row, std::min<std::uint64_t>(row_bytes - in_row, into.size())};
      next.target = std::exchange(into, into.subspan(columns.size)).data();
      if (columns.size != row_bytes) {
        locate({&next, 1}, columns, visit);
        continue;
      }
      if (!whole.empty() && (whole.size() == most_rows || next.row < whole.back().row)) {
        flush();
      }
      whole.push_back(next);
    }
  }
  flush();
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
