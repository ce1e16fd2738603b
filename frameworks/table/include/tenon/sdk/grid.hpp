// Arrays that are stored in boxes of one shape, or in another order than C's: HDF5's chunks, and Fortran order.
#pragma once

#include <tenon/table/component.hpp>

namespace tenon::table {

struct Grid {
  struct Cell {
    std::uint64_t number;  ///< In C order of the cells.
    std::uint64_t offset;  ///< In the chunk.
  };

  std::vector<std::uint64_t> shape;       ///< Of the array.
  std::vector<std::uint64_t> cell_shape;  ///< A cell is stored whole, even at the array's edges.
  std::vector<std::uint64_t> strides;     ///< Within a cell, in bytes.
  std::vector<std::byte> fill;            ///< One element, as a cell has it that is not stored.
  std::vector<Cell> cells{};              ///< Those that are stored, by rising number.

  /// In place of `cells`, where all are stored in order: how many follow each other, and where the next such run
  /// starts.
  struct Runs {
    std::uint64_t cells = 0;
    std::uint64_t step = 0;
  };
  Runs runs{};

  /// How many cells there are along each axis.
  [[nodiscard]] std::vector<std::uint64_t> cell_counts() const {
    std::vector<std::uint64_t> counts;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      counts.push_back((shape[axis] + cell_shape[axis] - 1) / cell_shape[axis]);
    }
    return counts;
  }
};

/// Throws `Code::bad_format` if the grid is empty or makes no sense, or if a cell lies outside `chunk`.
TENON_API std::shared_ptr<const io::Layout> grid_layout(std::shared_ptr<const io::Chunk> chunk, Grid grid);

/// For an array that starts at `offset`, with any `strides`. Those are in bytes, and empty for C order.
TENON_API std::shared_ptr<const io::Layout> strided_layout(std::shared_ptr<const io::Chunk> chunk, std::uint64_t offset,
                                                           const Member& array,
                                                           std::vector<std::uint64_t> strides = {});

/// Of an array in C order, in bytes.
TENON_API std::vector<std::uint64_t> c_strides(std::span<const std::uint64_t> shape, std::uint64_t element_bytes);

}  // namespace tenon::table
