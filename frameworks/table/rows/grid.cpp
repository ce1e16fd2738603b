#include <algorithm>
#include <numeric>
#include <optional>

#include <tenon/sdk/bytes.hpp>
#include <tenon/sdk/chunked_array.hpp>

namespace tenon::table {
namespace {

constexpr std::size_t least_block = 512;  // Rows that go through the cells of a row together.

struct Dimension {
  std::uint64_t extent;
  std::uint64_t cell_extent;
  std::uint64_t stored_step;  ///< In bytes within a cell.
  std::uint64_t step;         ///< In bytes of the array in C order.
  std::uint64_t cell_step;    ///< In numbers of cells.
};

class GridLayout final : public io::Layout {
 public:
  GridLayout(std::shared_ptr<const io::Chunk> chunk, Grid grid, std::uint64_t cell_bytes)
      : Layout({.rows = grid.shape.front(),
                .row_bytes = bytes_in(std::span(grid.shape).subspan(1), grid.fill.size()),
                .is_local = chunk->file() != nullptr,
                .allows_caching = chunk->allows_caching(),
                .cuts_rows = true}),
        chunk_(std::move(chunk)),
        runs_(grid.runs),
        cell_bytes_(cell_bytes),
        is_complete_(grid.cells.size() == bytes_in(grid.cell_counts(), 1)),
        dimensions_(grid.shape.size() + 1),
        by_stride_(grid.shape.size()) {
    const std::vector<std::uint64_t> counts = grid.cell_counts();
    dimensions_.back() = {grid.fill.size(), grid.fill.size(), 1, 1, 0};
    for (std::uint64_t axis = counts.size(), cells = 1; axis-- > 0; cells *= counts[axis]) {
      const Dimension& inner = dimensions_[axis + 1];
      dimensions_[axis] = {grid.shape[axis], grid.cell_shape[axis], grid.strides[axis], inner.step * inner.extent,
                           cells};
    }
    std::iota(by_stride_.begin(), by_stride_.end(), 0);
    std::ranges::sort(by_stride_, {}, [&](std::size_t axis) { return grid.strides[axis]; });
    cells_ = std::move(grid.cells);
    fill_ = std::move(grid.fill);
  }

  // A block has whole groups of cells, so that a batch passes through the file once.
  void locate(std::span<const io::Wanted> rows, io::Columns columns, const io::Visitor& visit) const override {
    const std::uint64_t group_rows = dimensions_.front().cell_extent;
    Walk walk(*this, columns, visit);
    while (!rows.empty()) {
      const std::uint64_t group = rows[std::min(rows.size(), least_block) - 1].row / group_rows;
      const auto end = std::ranges::lower_bound(rows, (group + 1) * group_rows, {}, &io::Wanted::row);
      walk.visit_block({rows.begin(), end});
      rows = {end, rows.end()};
    }
  }

  void locate_run(io::Wanted first, std::uint64_t count, io::Columns columns, const io::Visitor& visit) const override {
    Walk(*this, columns, visit).visit_run(first, count);
  }

  [[nodiscard]] io::ChunkRange find(std::uint64_t offset) const override {
    std::uint64_t cell = 0;
    std::uint64_t in_cell = 0;
    for (const Dimension& dimension : dimensions_) {
      const std::uint64_t index = offset / dimension.step % dimension.extent;
      cell += index / dimension.cell_extent * dimension.cell_step;
      in_cell += index % dimension.cell_extent * dimension.stored_step;
    }
    const auto start = offset_of(cell);
    return start ? io::ChunkRange{chunk_.get(), *start + in_cell, *start + in_cell + 1} : io::ChunkRange();
  }

  void add_extents(std::uint64_t first, std::uint64_t last, std::vector<io::ChunkRange>& extents) const override {
    const Dimension& rows = dimensions_.front();
    const std::uint64_t first_cell = first / rows.cell_extent * rows.cell_step;
    const std::uint64_t end_cell = ((last - 1) / rows.cell_extent + 1) * rows.cell_step;
    if (runs_.cells != 0) {
      extents.push_back(
          {chunk_.get(), offset_of(first_cell).value_or(0), offset_of(end_cell - 1).value_or(0) + cell_bytes_});
    }
    for (auto cell = first_from(first_cell), end = first_from(end_cell); cell != end; ++cell) {
      extents.push_back({chunk_.get(), cell->offset, cell->offset + cell_bytes_});
    }
  }

 private:
  /// Cuts the wanted columns into boxes, and those into the cells that they lie in.
  class Walk {
   public:
    Walk(const GridLayout& grid, io::Columns columns, const io::Visitor& visit)
        : grid_(&grid), columns_(columns), visit_(&visit), box_(grid.dimensions_.size()), counts_(box_.size()) {}

    void visit_block(std::span<const io::Wanted> rows) {
      const Dimension& dimension = grid_->dimensions_.front();
      rows_.resize(rows.size());
      std::uint64_t group = 0;
      for (std::size_t i = 0; i < rows.size(); ++i) {
        if (rows[i].row - group * dimension.cell_extent >= dimension.cell_extent) {
          group = rows[i].row / dimension.cell_extent;
        }
        rows_[i] = {group * dimension.cell_step, (rows[i].row - group * dimension.cell_extent) * dimension.stored_step,
                    rows[i].target};
      }
      box_.front() = {0, 1};
      visit_boxes(1, columns_.offset, columns_.offset + columns_.size);
    }

    void visit_run(io::Wanted first, std::uint64_t count) {
      rows_ = {{0, 0, first.target}};
      box_.front() = {first.row, first.row + count};
      visit_boxes(1, columns_.offset, columns_.offset + columns_.size);
    }

   private:
    /// Where the box is repeated.
    struct Row {
      std::uint64_t first_cell;
      std::uint64_t in_cell;
      std::byte* target;
    };

    /// For the bytes from `begin` up to `end` of what the axes from `axis` on span.
    void visit_boxes(std::size_t axis, std::uint64_t begin, std::uint64_t end) {
      const std::uint64_t step = grid_->dimensions_[axis].step;
      const std::uint64_t first = (begin + step - 1) / step;
      const std::uint64_t last = end / step;
      if (begin % step != 0) {
        box_[axis] = {first - 1, first};
        visit_boxes(axis + 1, begin % step, std::min(end - (first - 1) * step, step));
      }
      if (first < last) {
        box_[axis] = {first, last};
        for (std::size_t inner = axis + 1; inner < box_.size(); ++inner) {
          box_[inner] = {0, grid_->dimensions_[inner].extent};
        }
        visit_cells(0, 0, 0, 0);
      }
      if (first <= last && end % step != 0) {
        box_[axis] = {last, last + 1};
        visit_boxes(axis + 1, 0, end % step);
      }
    }

    void visit_cells(std::size_t axis, std::uint64_t cell, std::uint64_t in_cell, std::uint64_t in_rows) {
      if (axis == box_.size()) {
        visit_cell(cell, in_cell, in_rows - box_.front().first * columns_.size - columns_.offset);
        return;
      }
      const Dimension& dimension = grid_->dimensions_[axis];
      auto [index, end] = box_[axis];
      std::uint64_t number = index / dimension.cell_extent;
      for (; index < end; index += counts_[axis], ++number) {
        const std::uint64_t within = index - number * dimension.cell_extent;
        counts_[axis] = std::min(end - index, dimension.cell_extent - within);
        visit_cells(axis + 1, cell + number * dimension.cell_step, in_cell + within * dimension.stored_step,
                    in_rows + index * target_step(axis));
      }
    }

    [[nodiscard]] std::uint64_t target_step(std::size_t axis) const {
      return axis == 0 ? columns_.size : grid_->dimensions_[axis].step;
    }

    /// Makes as few axes as it can of `counts_`. Returns the size of a piece.
    std::size_t find_axes() {
      std::size_t size = counts_.back();
      axes_.clear();
      for (const std::size_t axis : grid_->by_stride_) {
        const io::Axis next{counts_[axis], grid_->dimensions_[axis].stored_step, target_step(axis)};
        const io::Axis inner = axes_.empty() ? io::Axis{size, 1, 1} : axes_.back();
        if (next.stored == inner.count * inner.stored && next.target == inner.count * inner.target) {
          (axes_.empty() ? size : axes_.back().count) *= next.count;
        } else if (next.count > 1) {
          axes_.push_back(next);
        }
      }
      std::ranges::reverse(axes_);
      return size;
    }

    void visit_cell(std::uint64_t cell, std::uint64_t in_cell, std::uint64_t in_target) {
      const std::size_t size = find_axes();
      const io::Chunk* const chunk = grid_->chunk_.get();
      pieces_.resize(rows_.size());
      std::size_t count = 0;
      for (const Row& row : rows_) {
        if (const auto start = grid_->offset_of(row.first_cell + cell)) {
          pieces_[count++] = {chunk, *start + row.in_cell + in_cell, row.target + in_target, size};
        } else {
          fill(row.target + in_target, size);
        }
      }
      if (count == 0) {
        pieces_[count++] = {chunk, 0, nullptr, 0};
        axes_.clear();
      }
      (*visit_)({pieces_.data(), count}, axes_);
    }

    void fill(std::byte* target, std::size_t size) const {
      const auto element = std::span(grid_->fill_).subspan(box_.back().first, counts_.back());
      io::for_each_repeat(
          axes_, [&](std::uint64_t /*stored*/, std::uint64_t offset) { fill_with(element, {target + offset, size}); });
    }

    const GridLayout* grid_;
    io::Columns columns_;
    const io::Visitor* visit_;
    std::vector<std::pair<std::uint64_t, std::uint64_t>> box_;  // The indices along each axis.
    std::vector<std::uint64_t> counts_;                         // How many of those lie in the current cell.
    std::vector<Row> rows_;
    std::vector<io::Axis> axes_;
    std::vector<io::Piece> pieces_;
  };

  [[nodiscard]] std::vector<Grid::Cell>::const_iterator first_from(std::uint64_t cell) const {
    return std::ranges::lower_bound(cells_, cell, {}, &Grid::Cell::number);
  }

  [[nodiscard]] std::optional<std::uint64_t> offset_of(std::uint64_t cell) const {
    if (runs_.cells != 0) {
      return cell / runs_.cells * runs_.step + cell % runs_.cells * cell_bytes_;
    }
    if (is_complete_) {
      return cells_[cell].offset;
    }
    const auto found = first_from(cell);
    return found != cells_.end() && found->number == cell ? std::optional(found->offset) : std::nullopt;
  }

  std::shared_ptr<const io::Chunk> chunk_;
  Grid::Runs runs_;
  std::uint64_t cell_bytes_;
  bool is_complete_;
  std::vector<Dimension> dimensions_;   // The array's, and then the bytes of an element.
  std::vector<std::size_t> by_stride_;  // The array's axes, from the shortest stored step.
  std::vector<Grid::Cell> cells_;
  std::vector<std::byte> fill_;
};

/// From a cell's first byte to its last.
std::uint64_t cell_bytes_of(const Grid& grid) {
  if (grid.shape.empty() || grid.cell_shape.size() != grid.shape.size() || grid.strides.size() != grid.shape.size() ||
      bytes_in(grid.shape, grid.fill.size()) == 0 || bytes_in(grid.cell_shape, 1) == 0) {
    refuse("it is damaged: the chunks of an array do not fit its shape");
  }
  std::uint64_t bytes = grid.fill.size();
  for (std::size_t axis = 0; axis < grid.shape.size(); ++axis) {
    bytes = bytes_in({}, bytes + bytes_in(std::array{grid.cell_shape[axis] - 1}, grid.strides[axis]));
  }
  return bytes;
}

}  // namespace

std::shared_ptr<const io::Layout> grid_layout(std::shared_ptr<const io::Chunk> chunk, Grid grid) {
  const std::uint64_t cell_bytes = cell_bytes_of(grid);
  const std::uint64_t count = bytes_in(grid.cell_counts(), 1);
  for (std::uint64_t least = 0; const auto& [number, offset] : grid.cells) {
    if (number < std::exchange(least, number + 1) || number >= count) {
      refuse("it is damaged: the chunks of an array are out of order, or lie outside it");
    }
    if (!sdk::lies_within(chunk->size(), offset, cell_bytes)) {
      refuse("it is truncated: a chunk lies past its end");
    }
  }
  return std::make_shared<GridLayout>(std::move(chunk), std::move(grid), cell_bytes);
}

std::vector<std::uint64_t> c_strides(std::span<const std::uint64_t> shape, std::uint64_t element_bytes) {
  std::vector<std::uint64_t> strides;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    strides.push_back(bytes_in(shape.subspan(axis + 1), element_bytes));
  }
  return strides;
}

// The stride of an axis of length 1 means nothing.
std::shared_ptr<const io::Layout> strided_layout(std::shared_ptr<const io::Chunk> chunk, std::uint64_t offset,
                                                 const Member& array, std::vector<std::uint64_t> strides) {
  const std::vector<std::uint64_t>& shape = array.shape;
  const std::vector<std::uint64_t> plain = c_strides(shape, array.dtype.size());
  const bool is_empty = bytes_in(shape, array.dtype.size()) == 0;
  strides.resize(is_empty ? 0 : strides.size());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    strides.resize(std::max(strides.size(), axis + 1), plain[axis]);
    strides[axis] = shape[axis] == 1 ? plain[axis] : strides[axis];
  }
  if (strides.front() < plain.front() || !std::equal(plain.begin() + 1, plain.end(), strides.begin() + 1)) {
    return grid_layout(std::move(chunk),
                       {shape, shape, std::move(strides), std::vector<std::byte>(array.dtype.size()), {{0, offset}}});
  }
  const io::Rows rows{is_empty ? 0 : offset, plain.front(), shape.front(), strides.front()};
  if (rows.end() > chunk->size()) {
    refuse("it is truncated or damaged: an array passes the end of its bytes");
  }
  return io::plain_layout({{std::move(chunk), rows}}, rows.bytes);
}

}  // namespace tenon::table
