// The files of `--ids` and `--keys`.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <tenon/base/context.hpp>
#include <tenon/sdk/npy.hpp>

namespace tenon::cli {

struct Ids {
  std::vector<std::int64_t> values;  ///< In C order.
  std::vector<std::uint64_t> shape;
};

/// A .npy or text, told apart by content.
struct ListFile {
  std::string name;  ///< For messages.
  std::string bytes;
  std::optional<npy::Array> array{};
};

/// `source` is a URI, a path, a pipe, or "-" for stdin.
ListFile read_list(const Context& context, const std::string& source);

/// From such a file. A .npy may have any integer type and any shape.
Ids load_ids(const Context& context, const std::string& source);
/// To stdout, one on each line, as `load_ids` takes them.
void print_ids(std::span<const std::int64_t> ids);

}  // namespace tenon::cli
