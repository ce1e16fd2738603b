#include <algorithm>
#include <array>
#include <cstring>

#include <fmt/core.h>

#include <tenon/sdk/bytes.hpp>
#include <tenon/sdk/chunked_array.hpp>
#include <tenon/sdk/text.hpp>

namespace tenon::table {
namespace {

/// Cells of whole rows in C order. So many rows follow each other, and the next start `step` after the first.
class RowsInSlots final : public io::Layout {
 public:
  RowsInSlots(std::shared_ptr<const io::Chunk> chunk, std::uint64_t rows, std::uint64_t row_bytes,
              std::uint64_t slot_rows, std::uint64_t step)
      : Layout({.rows = rows, .row_bytes = row_bytes, .allows_caching = chunk->allows_caching()}),
        chunk_(std::move(chunk)),
        slot_rows_(slot_rows),
        step_(step) {}

  void locate(std::span<const io::Wanted> rows, io::Columns columns, const io::Visitor& visit) const override {
    std::array<io::Piece, 512> pieces;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    while (!rows.empty()) {
      const std::size_t count = std::min(rows.size(), pieces.size());
      std::ranges::transform(rows.first(count), pieces.begin(), [&](const io::Wanted& it) {
        return io::Piece{chunk_.get(), offset_of(it.row) + columns.offset, it.target, columns.size};
      });
      visit({pieces.data(), count}, {});
      rows = rows.subspan(count);
    }
  }

  void locate_ranges(std::span<const io::Read> ranges, io::Columns columns, const io::Visitor& visit) const override {
    if (columns.size != traits.row_bytes) {
      Layout::locate_ranges(ranges, columns, visit);
      return;
    }
    const std::uint64_t slot_bytes = slot_rows_ * traits.row_bytes;
    std::vector<io::Piece> pieces;
    pieces.reserve(ranges.size());
    for (auto [offset, into] : ranges) {
      for (std::size_t size = 0; !into.empty(); offset += size, into = into.subspan(size)) {
        size = std::min(into.size(), slot_bytes - offset % slot_bytes);
        pieces.push_back({chunk_.get(), offset / slot_bytes * step_ + offset % slot_bytes, into.data(), size});
      }
    }
    visit(pieces, {});
  }

  [[nodiscard]] io::ChunkRange find(std::uint64_t offset) const override {
    const std::uint64_t found = offset_of(offset / traits.row_bytes) + offset % traits.row_bytes;
    return {chunk_.get(), found, found + 1};
  }

  void add_extents(std::uint64_t first, std::uint64_t last, std::vector<io::ChunkRange>& extents) const override {
    extents.push_back({chunk_.get(), offset_of(first), offset_of(last - 1) + traits.row_bytes});
  }

 private:
  [[nodiscard]] std::uint64_t offset_of(std::uint64_t row) const {
    return row / slot_rows_ * step_ + row % slot_rows_ * traits.row_bytes;
  }

  std::shared_ptr<const io::Chunk> chunk_;
  std::uint64_t slot_rows_;
  std::uint64_t step_;
};

}  // namespace

std::uint64_t checked_cell_bytes(const Grid& grid, std::uint64_t element_bytes) {
  const std::uint64_t bytes = bytes_in(grid.cell_shape, element_bytes);
  if (grid.shape.empty() || grid.cell_shape.size() != grid.shape.size() || bytes == 0 || bytes_in(grid.shape, 1) == 0) {
    refuse("it is damaged: the chunks of an array do not fit its shape");
  }
  if (bytes > codec::max_chunk_bytes) {
    refuse(fmt::format("its chunks claim {} each, and the limit is {}", sdk::size_text(bytes),
                       sdk::size_text(codec::max_chunk_bytes)));
  }
  return bytes;
}

// Small cells share a slot, since keeping one costs as much as decoding some kilobytes.
ChunkedArray::Slots::Slots(const Grid& grid, Origin origin)
    : cell_bytes(checked_cell_bytes(grid, grid.fill.size())),
      cells(bytes_in(grid.cell_counts(), 1)),
      stamp_bytes(origin == Origin::other_objects ? sizeof(std::uint64_t) : 0),
      runs{stamp_bytes != 0 || cell_bytes >= alignment / 4 ? 1 : alignment / cell_bytes,
           aligned(cell_bytes + stamp_bytes)},
      bytes(bytes_in(std::array{(cells + runs.cells - 1) / runs.cells}, runs.step)) {}

ChunkedArray::ChunkedArray(const Context& context, storage::Reader file, std::string_view topic, Grid grid,
                           Origin origin)
    : DecodedChunk(context, std::move(file), topic, Slots(grid, origin).bytes),
      slots_(grid, origin),
      grid_(std::move(grid)) {
  grid_.runs = slots_.runs;
}

std::shared_ptr<const io::Layout> ChunkedArray::layout() const {
  const auto row_shape = std::span(grid_.shape).subspan(1);
  if (!std::ranges::equal(std::span(grid_.cell_shape).subspan(1), row_shape) ||
      grid_.strides != c_strides(grid_.cell_shape, grid_.fill.size())) {
    return grid_layout(shared_from_this(), grid_);
  }
  return std::make_shared<RowsInSlots>(shared_from_this(), grid_.shape.front(), bytes_in(row_shape, grid_.fill.size()),
                                       grid_.cell_shape.front() * slots_.runs.cells, slots_.runs.step);
}

std::uint64_t ChunkedArray::first_cell(io::ByteRange slot) const {
  return slot.offset / slots_.runs.step * slots_.runs.cells;
}

io::ByteRange ChunkedArray::slot_at(std::uint64_t offset) const {
  return {offset / slots_.runs.step * slots_.runs.step, slots_.runs.cells * slots_.cell_bytes + slots_.stamp_bytes};
}

ChunkedArray::Bytes ChunkedArray::decode(io::ByteRange slot) const {
  const std::uint64_t first = first_cell(slot);
  Bytes part(slot.size);
  for (std::uint64_t i = 0; i < std::min(slots_.runs.cells, slots_.cells - first); ++i) {
    if (const auto cell = std::span(part).subspan(i * slots_.cell_bytes, slots_.cell_bytes);
        !decode_cell(first + i, cell)) {
      fill_with(grid_.fill, cell);
    }
  }
  return part;
}

void fill_with(std::span<const std::byte> element, std::span<std::byte> into) {
  sdk::copy_bytes(element, into);
  for (std::size_t done = element.size(); done < into.size(); done *= 2) {
    std::memcpy(&into[done], into.data(), std::min(done, into.size() - done));
  }
}

}  // namespace tenon::table
