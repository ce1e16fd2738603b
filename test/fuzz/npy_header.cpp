#include <tenon/sdk/npy.hpp>

#include "test/fuzz/target.hpp"

namespace tenon::fuzz {
namespace {

constexpr std::uint64_t data_bytes = 1ULL << 40U;

/// Of a file that goes on with zeros.
npy::Array read_header(std::string_view start, std::uint64_t file_size) {
  return npy::read_header(file_size, [&](std::uint64_t offset, std::size_t size) {
    require(offset <= file_size && size <= file_size - offset, "it read past the end");
    return std::string(start.substr(std::min(offset, start.size()))).append(size, '\0').erase(size);
  });
}

bool run(std::string_view input) {
  const std::uint64_t file_size = input.size() + (input.size() % 2 == 0 ? data_bytes : 0);
  npy::Array array{"u1"};
  if (!accepts(Code::bad_format, [&] { array = read_header(input, file_size); })) {
    return false;
  }
  auto bytes = static_cast<long double>(array.dtype.size());
  for (const std::uint64_t extent : array.shape) {
    bytes *= static_cast<long double>(extent);
  }
  require(static_cast<long double>(array.offset) + bytes <= static_cast<long double>(file_size), "it does not fit");
  const npy::Array again = read_header(npy::format_header(array.dtype, array.shape), 2 * data_bytes);
  // bfloat16 and the 8-bit floats are written as plain bytes, as np.save does.
  const bool has_no_code = array.dtype.name() == "bfloat16" || array.dtype.name().starts_with("float8_");
  const DType written = has_no_code ? DType("V" + std::to_string(array.dtype.size())) : array.dtype;
  require(again.dtype == written && again.shape == array.shape, "its own header reads otherwise");
  return true;
}

}  // namespace

Target npy_header() {
  return {"npy_header",
          run,
          {npy::format_header("<f4", {5, 2}), npy::format_header("<M8[ns]", {0}),
           npy::format_header(R"([('a', '<U2', (2,)), (('t\xe9', "b'"), [('\u4e2d', '|V3')])])", {7})}};
}

}  // namespace tenon::fuzz
