// Arrays whose first index varies fastest, so that a row's elements lie far apart.
#include <algorithm>

#include <tenon/sdk/column_rows.hpp>
#include <tenon/sdk/npy.hpp>

namespace tenon::npy {

table::Member to_member(const Context& context, const Array& array, const storage::Reader& file) {
  // With one long dimension at most, the two orders are the same bytes.
  if (!array.fortran_order || std::ranges::count_if(array.shape, [](auto extent) { return extent > 1; }) <= 1 ||
      table::bytes_in(array.shape, array.dtype.size()) == 0) {
    return {"", array.dtype, array.shape, {{file, array.offset}}};
  }
  const std::uint64_t rows = array.shape.front();
  const std::vector row_shape(array.shape.begin() + 1, array.shape.end());
  const table::Columns::Run element{0, 0, array.dtype.size()};
  const auto find = [=, start = array.offset](std::uint64_t /*group*/, std::uint64_t column) {
    return table::Columns::Column{
        start + column * rows * element.size, c_position(row_shape, column) * element.size, {&element, 1}};
  };
  const table::Columns columns{table::bytes_in(row_shape, 1), rows, element.size, find};
  return {"", array.dtype, array.shape, {}, table::column_rows(context, file, columns)};
}

}  // namespace tenon::npy
