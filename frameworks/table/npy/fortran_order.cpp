// Arrays whose first index varies fastest, so that a row's elements lie far apart.
#include <algorithm>

#include <tenon/sdk/grid.hpp>
#include <tenon/sdk/npy.hpp>

namespace tenon::npy {

table::Member to_member(const Array& array, const storage::Reader& file) {
  // With one long dimension at most, the two orders are the same bytes.
  if (!array.fortran_order || std::ranges::count_if(array.shape, [](auto extent) { return extent > 1; }) <= 1 ||
      table::bytes_in(array.shape, array.dtype.size()) == 0) {
    return {"", array.dtype, array.shape, {{file, array.offset}}};
  }
  table::Grid grid{array.shape, array.shape, {}, std::vector<std::byte>(array.dtype.size()), {{0, array.offset}}};
  for (std::uint64_t stride = array.dtype.size(); const std::uint64_t extent : array.shape) {
    grid.strides.push_back(std::exchange(stride, stride * extent));
  }
  return {.name = "", .dtype = array.dtype, .shape = array.shape, .layout = table::grid_layout(file, std::move(grid))};
}

}  // namespace tenon::npy
