// Files with no header, whose rows the user describes.
#include <fmt/core.h>

#include <tenon/table/component.hpp>

namespace tenon::table {
namespace {

std::uint64_t count_rows(const RawLayout& layout, std::uint64_t file_size) {
  const std::uint64_t row_bytes = bytes_in(layout.row_shape, layout.dtype.size());
  if (row_bytes == 0) {
    refuse("rows of 0 bytes cannot be counted; check the dtype and the row shape");
  }
  if (layout.offset > file_size) {
    refuse(fmt::format("the offset {} is past the end of its {} bytes", layout.offset, file_size));
  }
  const std::uint64_t data = file_size - layout.offset;
  if (layout.rows && *layout.rows > data / row_bytes) {
    refuse(fmt::format("its {} bytes from offset {} hold only {} rows of {} bytes, not {}", data, layout.offset,
                       data / row_bytes, row_bytes, *layout.rows));
  }
  if (!layout.rows && data % row_bytes != 0) {
    refuse(
        fmt::format("its {} bytes from offset {} are not a whole number of {}-byte rows ({} are left over); "
                    "it is truncated, or the dtype, row shape or offset is wrong. If something else "
                    "follows the rows, give their number",
                    data, layout.offset, row_bytes, data % row_bytes));
  }
  return layout.rows.value_or(data / row_bytes);
}

class Raw final : public Component {
 public:
  using Component::Component;

  std::vector<Member> open(const Location& location) override {
    if (location.layout == nullptr) {
      throw Error(Code::invalid_argument, "the format 'raw' needs a dtype");
    }
    const RawLayout& layout = *location.layout;
    std::vector<std::uint64_t> shape{count_rows(layout, location.file->size())};
    shape.insert(shape.end(), layout.row_shape.begin(), layout.row_shape.end());
    return {{"", layout.dtype, shape, {{*location.file, layout.offset}}}};
  }
};

}  // namespace
}  // namespace tenon::table

TENON_COMPONENT(tenon::table::Raw, {.name = "raw",
                                    .priority = 10,
                                    .summary = "files with no header, given their dtype and row shape",
                                    .version = TENON_VERSION,
                                    .keys = "layout"});
