#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <tenon/base/error.hpp>
#include <tenon/sdk/npy.hpp>

#include "frameworks/table/npy/literal.hpp"
#include "frameworks/table/opening/known_formats.hpp"

namespace tenon::npy {
namespace {

constexpr std::size_t max_header_size = 64U << 20U;
constexpr std::size_t longest_preamble = 12;
constexpr std::size_t data_alignment = 64;

struct Preamble {
  int version;
  std::size_t size;
  std::size_t header_size;
};

void require_bytes(std::uint64_t file_size, std::uint64_t needed, std::string_view part) {
  if (file_size < needed) {
    throw Malformed(fmt::format("it is truncated: it has {} bytes, but needs {} for {}", file_size, needed, part));
  }
}

Preamble parse_preamble(std::string_view start) {
  if (start.empty() || !start.starts_with(magic.substr(0, start.size()))) {
    throw Malformed(start.starts_with(zip_magic)
                        ? "it is a zip archive, such as an .npz; unzip it and name one of the .npy files inside"
                        : table::why_unknown(start, start.size()));
  }
  require_bytes(start.size(), longest_preamble, "the start of a .npy header");
  const auto byte = [&](std::size_t at) { return std::size_t{static_cast<unsigned char>(start[at])}; };
  if (byte(6) < 1 || byte(6) > 3 || byte(7) != 0) {
    throw Malformed(fmt::format("it has .npy version {}.{}, but only 1.0, 2.0 and 3.0 exist", byte(6), byte(7)));
  }
  const std::size_t low = byte(8) | byte(9) << 8U;
  return byte(6) == 1 ? Preamble{1, 10, low}
                      : Preamble{static_cast<int>(byte(6)), 12, low | byte(10) << 16U | byte(11) << 24U};
}

/// Versions 1 and 2 are Latin-1, which field names may use.
std::string to_utf8(std::string_view latin1) {
  std::string text;
  for (const char c : latin1) {
    const auto code = static_cast<unsigned char>(c);
    if (code >= 0x80) {
      text += static_cast<char>(0xC0U | code >> 6U);
    }
    text += static_cast<char>(code < 0x80 ? code : 0x80U | (code & 0x3FU));
  }
  return text;
}

Array parse_dict(std::string_view text, std::uint64_t offset) try {
  const Literal dict = Literal::parse(text);
  if (dict.kind != Literal::Kind::dict) {
    throw Malformed("it is not a dictionary");
  }
  const Literal& descr = dict.at("descr");
  const Literal& order = dict.at("fortran_order");
  const Literal& shape = dict.at("shape");
  if (order.source != "True" && order.source != "False") {
    throw Malformed("fortran_order is neither True nor False");
  }
  if (dict.items.size() != 6) {
    throw Malformed("it has keys besides descr, fortran_order and shape");
  }
  return {.dtype = DType(descr.kind == Literal::Kind::string ? descr.text : descr.source),
          .shape = shape.to_shape(),
          .fortran_order = order.source == "True",
          .offset = offset};
} catch (const Malformed& error) {
  throw Malformed(std::string("bad .npy header: ") + error.what());
} catch (const Error& error) {
  throw Malformed(std::string("unusable dtype in the .npy header: ") + error.what());
}

std::string python_tuple(const std::vector<std::uint64_t>& shape) {
  return fmt::format("({}{})", fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
}

}  // namespace

Array read_header(std::uint64_t file_size, const ReadBytes& read) {
  const Preamble preamble = parse_preamble(read(0, std::min<std::uint64_t>(file_size, longest_preamble)));
  const std::uint64_t offset = preamble.size + preamble.header_size;
  require_bytes(file_size, offset, "its header");
  if (preamble.header_size > max_header_size) {
    throw Malformed(fmt::format("its header is larger than the limit of {} bytes", max_header_size));
  }
  const std::string text = read(preamble.size, preamble.header_size);
  Array array = parse_dict(preamble.version < 3 ? to_utf8(text) : text, offset);
  require_bytes(file_size, offset + table::bytes_in(array.shape, array.dtype.size()),
                "the shape " + python_tuple(array.shape));
  return array;
}

std::uint64_t c_position(std::span<const std::uint64_t> shape, std::uint64_t position) {
  std::uint64_t result = 0;
  for (const std::uint64_t extent : shape) {
    result = result * extent + position % extent;
    position /= extent;
  }
  return result;
}

std::string format_header(const DType& dtype, const std::vector<std::uint64_t>& shape) {
  if (dtype.name().starts_with('{')) {
    throw Error(Code::unsupported, "a .npy cannot hold fields that are not in the order of their offsets");
  }
  const std::string& descr = dtype.descr();
  const std::string dict = fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': {}, }}",
                                       descr.starts_with('[') ? descr : "'" + descr + "'", python_tuple(shape));
  const bool ascii = std::ranges::all_of(dict, [](char c) { return static_cast<unsigned char>(c) < 0x80; });
  const int version = !ascii ? 3 : dict.size() + data_alignment > 0xFFFF ? 2 : 1;
  const std::size_t length_bytes = version == 1 ? 2 : 4;
  std::string header = std::string(magic) + static_cast<char>(version) + '\0';
  const std::size_t preamble = header.size() + length_bytes;
  const std::size_t total = (preamble + dict.size() + data_alignment) / data_alignment * data_alignment;
  for (std::size_t i = 0; i < length_bytes; ++i) {
    header += static_cast<char>((total - preamble) >> (8 * i));
  }
  header += dict;
  header.resize(total - 1, ' ');
  return header + '\n';
}

}  // namespace tenon::npy
