// Arrays that are stored in boxes of one shape, or in another order than C's: HDF5's chunks, and Fortran order.
#pragma once

#include <tenon/table/component.hpp>

namespace tenon::table {

struct Grid {
  struct Cell {
    std::uint64_t number;  ///< In C order of the cells.
    std::uint64_t offset;  ///< In the file.
  };

  std::vector<std::uint64_t> shape;       ///< Of the array.
  std::vector<std::uint64_t> cell_shape;  ///< A cell is stored whole, even at the array's edges.
  std::vector<std::uint64_t> strides;     ///< Within a cell, in bytes.
  std::vector<std::byte> fill;            ///< One element, as a cell has it that is not stored.
  std::vector<Cell> cells{};              ///< Those that are stored, by rising number.

  /// How many cells there are along each axis.
  [[nodiscard]] std::vector<std::uint64_t> cell_counts() const {
    std::vector<std::uint64_t> counts;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      counts.push_back((shape[axis] + cell_shape[axis] - 1) / cell_shape[axis]);
    }
    return counts;
  }
};

/// Throws `Code::bad_format` if the grid is empty or makes no sense, or if a cell lies outside `file`.
TENON_API std::shared_ptr<const io::Layout> grid_layout(const storage::Reader& file, Grid grid);

}  // namespace tenon::table
