#include "utils/tenon/find.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <tenon/sdk/text.hpp>
#include <tenon/table/index.hpp>

#include "utils/tenon/gather.hpp"
#include "utils/tenon/id_file.hpp"
#include "utils/tenon/id_text.hpp"

namespace tenon::cli {
namespace {

/// Each line is a key as it stands. Blank lines at the end are none.
std::vector<std::string_view> lines_of(const ListFile& file) {
  if (file.bytes.starts_with("\xFF\xFE") || file.bytes.starts_with("\xFE\xFF")) {
    throw Error(Code::bad_format, sdk::printable(file.name) + " is UTF-16; save it as UTF-8");
  }
  std::string_view text = sdk::without_bom(file.bytes);
  std::vector<std::string_view> lines;
  for (text = text.substr(0, text.find_last_not_of("\r\n") + 1); !text.empty();) {
    lines.push_back(sdk::take_line(text));
  }
  return lines;
}

std::vector<std::int64_t> find_all(const Index& index, const ListFile& file) {
  const auto find = [&](const auto& keys) {
    std::vector<std::int64_t> ids(keys.size());
    index.find(keys, ids);
    return ids;
  };
  if (!file.array) {
    return index.has_integer_keys() ? find(parse_id_text(file.name, file.bytes)) : find(lines_of(file));
  }
  const npy::Array& array = *file.array;
  if (array.fortran_order && array.shape.size() > 1) {
    throw Error(Code::bad_format, sdk::printable(file.name) + " is in Fortran order; save np.ravel of it");
  }
  const auto bytes =
      std::as_bytes(std::span(file.bytes)).subspan(array.offset, table::bytes_in(array.shape, array.dtype.size()));
  return find(Values(array.dtype, bytes));
}

}  // namespace

void find(const Context& context, const std::vector<std::string>& sources, const OpenOptions& opening,
          const std::string& keys) {
  refuse_shell_order(sources);
  const ListFile file = read_list(context, keys);
  const Index index = Index::join(context, sources, opening);
  const std::vector<std::int64_t> ids = find_all(index, file);
  print_ids(ids);
  if (const auto first = static_cast<std::size_t>(std::ranges::find(ids, -1) - ids.begin()); first != ids.size()) {
    // The line itself shows any spaces or quotes that were not meant to be part of the key.
    const std::string which = file.array || index.has_integer_keys()
                                  ? fmt::format("key number {}", first + 1)
                                  : fmt::format("{}, on line {}", sdk::quote(lines_of(file)[first]), first + 1);
    context.log("table").warn(fmt::format("the id is -1 for {} of {}, first for {}", std::ranges::count(ids, -1),
                                          sdk::counted(ids.size(), "key"), which));
  }
}

}  // namespace tenon::cli
