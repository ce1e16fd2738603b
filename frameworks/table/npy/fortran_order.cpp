// Arrays whose first index varies fastest, so that a row's elements lie far apart.
#include <algorithm>

#include <tenon/sdk/grid.hpp>
#include <tenon/sdk/npy.hpp>

namespace tenon::npy {

std::vector<std::uint64_t> strides_of(const Array& array) {
  std::vector<std::uint64_t> strides = table::c_strides(array.shape, array.dtype.size());
  for (std::size_t axis = 0; array.fortran_order && axis < strides.size(); ++axis) {
    strides[axis] = table::bytes_in(std::span(array.shape).first(axis), array.dtype.size());
  }
  return strides;
}

table::Member to_member(const Array& array, const storage::Reader& file) {
  table::Member member{"", array.dtype, array.shape};
  // With one long dimension at most, the two orders are the same bytes.
  if (!array.fortran_order || std::ranges::count_if(array.shape, [](auto extent) { return extent > 1; }) <= 1 ||
      table::bytes_in(array.shape, array.dtype.size()) == 0) {
    member.segments = {{file, array.offset}};
  } else {
    member.layout = table::strided_layout(file.chunk(), array.offset, member, strides_of(array));
  }
  return member;
}

}  // namespace tenon::npy
