// Rows that are plain bytes, in one run or many.
#include <algorithm>
#include <array>

#include <tenon/io/layout.hpp>
#include <tenon/io/parts.hpp>

namespace tenon::io {
namespace {

constexpr std::size_t pieces_at_once = 512;

Layout::Traits traits_of(std::span<const PlainRows> runs, std::uint64_t row_bytes) {
  Layout::Traits traits{.row_bytes = row_bytes, .chunks = 0, .is_local = !runs.empty(), .allows_caching = true};
  for (const Chunk* last = nullptr; const auto& [chunk, rows] : runs) {
    traits.rows += rows.count;
    traits.chunks += std::exchange(last, chunk.get()) != chunk.get() ? 1U : 0U;
    traits.is_local &= chunk->file() != nullptr;
    traits.allows_caching &= chunk->allows_caching();
  }
  return traits;
}

std::vector<std::uint64_t> bounds_of(std::span<const PlainRows> runs) {
  std::vector<std::uint64_t> bounds{0};
  for (const PlainRows& run : runs) {
    bounds.push_back(bounds.back() + run.rows.count);
  }
  return bounds;
}

class Plain final : public Layout {
 public:
  Plain(std::vector<PlainRows> runs, std::uint64_t row_bytes)
      : Layout(traits_of(runs, row_bytes)),
        runs_(std::move(runs)),
        parts_(bounds_of(runs_)),
        has_gaps_(std::ranges::any_of(runs_, [&](const PlainRows& run) { return run.rows.step() != row_bytes; })) {}

  void locate(std::span<const Wanted> rows, Columns columns, const Visitor& visit) const override {
    std::array<Piece, pieces_at_once> pieces;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    while (!rows.empty()) {
      const std::size_t count = std::min(rows.size(), pieces.size());
      for (std::size_t i = 0; i < count; ++i) {
        const ChunkRange row = start_of(rows[i].row);
        pieces[i] = {row.chunk, row.begin + columns.offset, rows[i].target, columns.size};
      }
      visit({pieces.data(), count}, {});
      rows = rows.subspan(count);
    }
  }

  void locate_run(Wanted first, std::uint64_t count, Columns columns, const Visitor& visit) const override {
    const Read range{first.row * columns.size, {first.target, count * columns.size}};
    parts_.cut(range, columns.size, [&](std::size_t part, const Read& some) {
      const auto& [chunk, rows] = runs_[part];
      const Piece piece{chunk.get(), rows.offset + some.offset / columns.size * rows.step() + columns.offset,
                        some.into.data(), columns.size};
      const Axis axis{some.into.size() / columns.size, rows.step(), columns.size};
      visit({&piece, 1}, {&axis, 1});
    });
  }

  void locate_ranges(std::span<const Read> ranges, Columns columns, const Visitor& visit) const override {
    if (has_gaps_ || columns.size != traits.row_bytes) {
      Layout::locate_ranges(ranges, columns, visit);
      return;
    }
    std::array<Piece, pieces_at_once> pieces;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    std::size_t count = 0;
    for (const Read& range : ranges) {
      parts_.cut(range, traits.row_bytes, [&](std::size_t part, const Read& some) {
        if (count == pieces.size()) {
          visit({pieces.data(), std::exchange(count, 0)}, {});
        }
        const PlainRows& run = runs_[part];
        pieces[count++] = {run.chunk.get(), run.rows.offset + some.offset, some.into.data(), some.into.size()};
      });
    }
    visit({pieces.data(), count}, {});
  }

  [[nodiscard]] ChunkRange find(std::uint64_t offset) const override {
    const ChunkRange row = start_of(offset / traits.row_bytes);
    return {row.chunk, row.begin + offset % traits.row_bytes, row.begin + traits.row_bytes};
  }

  void add_extents(std::uint64_t first, std::uint64_t last, std::vector<ChunkRange>& extents) const override {
    for (std::size_t part = parts_.part_of(first); parts_.first_row(part) < last; ++part) {
      const std::uint64_t end = std::min(last, parts_.first_row(part + 1));
      const ChunkRange start = start_of(std::max(first, parts_.first_row(part)));
      extents.push_back({start.chunk, start.begin, start_of(end - 1).begin + traits.row_bytes});
    }
  }

  [[nodiscard]] std::vector<std::uint64_t> part_starts() const override {
    std::vector<std::uint64_t> starts;
    for (std::size_t part = 1; part < runs_.size(); ++part) {
      if (runs_[part].chunk != runs_[part - 1].chunk) {
        starts.push_back(parts_.first_row(part));
      }
    }
    return starts;
  }

  [[nodiscard]] std::span<const PlainRows> plain() const override { return runs_; }

 private:
  [[nodiscard]] ChunkRange start_of(std::uint64_t row) const {
    const std::size_t part = parts_.part_of(row);
    return {runs_[part].chunk.get(), runs_[part].rows.start(static_cast<std::int64_t>(row - parts_.first_row(part)))};
  }

  std::vector<PlainRows> runs_;
  Parts parts_;
  bool has_gaps_;
};

}  // namespace

std::shared_ptr<const Layout> plain_layout(std::vector<PlainRows> runs, std::uint64_t row_bytes) {
  std::erase_if(runs, [](const PlainRows& run) { return run.rows.count == 0; });
  return std::make_shared<Plain>(std::move(runs), row_bytes);
}

}  // namespace tenon::io
