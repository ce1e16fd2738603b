#include "utils/tenon/id_file.hpp"

#include <fcntl.h>

#include <cerrno>
#include <filesystem>

#include <fmt/format.h>

#include <tenon/sdk/descriptor.hpp>
#include <tenon/sdk/npy.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/storage/object.hpp>
#include <tenon/storage/uri.hpp>

#include "frameworks/table/opening/not_data.hpp"
#include "utils/tenon/destination.hpp"
#include "utils/tenon/id_text.hpp"

namespace tenon::cli {
namespace {

using sdk::printable;

constexpr std::size_t max_id_file_size = std::size_t{16} << 30U;

std::string read_whole(const Context& context, const std::string& source) {
  if (source == "-") {
    return sdk::read_all(STDIN_FILENO, "stdin", max_id_file_size);
  }
  if (std::error_code ignored; std::filesystem::is_fifo(source, ignored)) {
    const sdk::Descriptor pipe(open(source.c_str(), O_RDONLY | O_CLOEXEC));
    if (!pipe) {
      throw Error::from_errno(errno, "cannot open the pipe with the ids");
    }
    return sdk::read_all(pipe.get(), source, max_id_file_size);
  }
  const storage::Reader reader(context, source);
  if (reader.size() > max_id_file_size) {
    throw Error(Code::bad_format, fmt::format("{} is larger than the limit of {} GiB for ids", printable(reader.uri()),
                                              max_id_file_size >> 30U));
  }
  std::string bytes(reader.size(), '\0');
  reader.read(0, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

/// The bits of one element, sign-extended if its type is signed.
std::uint64_t decode_integer(std::string_view element, bool big_endian, bool is_signed) {
  const auto byte = [&](std::size_t rank) {
    return static_cast<unsigned char>(element[big_endian ? rank : element.size() - 1 - rank]);
  };
  std::uint64_t bits = is_signed && byte(0) >= 0x80 ? ~std::uint64_t{0} : 0;
  for (std::size_t rank = 0; rank < element.size(); ++rank) {
    bits = bits << 8U | byte(rank);
  }
  return bits;
}

npy::Array read_header(const std::string& source, std::string_view bytes) try {
  return npy::read_header(
      bytes.size(), [&](std::uint64_t offset, std::size_t size) { return std::string(bytes.substr(offset, size)); });
} catch (const Error& error) {
  throw Error(error.code(), fmt::format("{}: {}", printable(source), error.what()));
}

Ids decode_npy(const std::string& source, const npy::Array& array, std::string_view bytes) {
  std::uint64_t count = 1;
  for (const std::uint64_t extent : array.shape) {
    count *= extent;
  }
  const std::string& descr = array.dtype.descr();
  // np.array([]) is a float array, so an empty one may have any type.
  if (count != 0 && descr[1] != 'i' && descr[1] != 'u') {
    throw Error(
        Code::bad_format,
        fmt::format("{}: ids must have an integer type, not {}; convert {}", printable(source), sdk::quote(descr),
                    descr[1] == 'b' ? "a mask with np.flatnonzero" : "them with astype(np.int64)"));
  }
  Ids ids{.values = std::vector<std::int64_t>(count), .shape = array.shape};
  const std::size_t size = array.dtype.size();
  for (std::uint64_t i = 0; i < count; ++i) {
    const std::uint64_t bits =
        decode_integer(bytes.substr(array.offset + i * size, size), descr[0] == '>', descr[1] == 'i');
    const std::uint64_t position = array.fortran_order ? npy::c_position(array.shape, i) : i;
    ids.values[position] = static_cast<std::int64_t>(bits);
    if (descr[1] == 'u' && ids.values[position] < 0) {
      throw Error(Code::out_of_range, fmt::format("{}: id {} (position {}) is outside every table; it may be {} stored "
                                                  "as unsigned",
                                                  printable(source), bits, position, ids.values[position]));
    }
  }
  return ids;
}

}  // namespace

ListFile read_list(const Context& context, const std::string& source) {
  ListFile file{source == "-" ? "stdin" : storage::Uri::parse(source).text, read_whole(context, source)};
  const std::string& bytes = file.bytes;
  // By name too, so that a .npy that was cut down to nothing is not taken for an empty list.
  if (bytes.starts_with(npy::magic) || bytes.starts_with(npy::zip_magic) ||
      (bytes.empty() && file.name.ends_with(".npy"))) {
    file.array = read_header(file.name, bytes);
  } else if (const std::string cause = detail::why_not_data(bytes); !cause.empty()) {
    throw Error(Code::bad_format, fmt::format("{}: {}", printable(file.name), cause));
  }
  return file;
}

Ids load_ids(const Context& context, const std::string& source) {
  const ListFile file = read_list(context, source);
  if (file.array) {
    return decode_npy(file.name, *file.array, file.bytes);
  }
  Ids ids{.values = parse_id_text(file.name, file.bytes), .shape = {}};
  ids.shape = {ids.values.size()};
  return ids;
}

void print_ids(std::span<const std::int64_t> ids) {
  constexpr std::size_t at_once = 1U << 16U;
  for (; !ids.empty(); ids = ids.subspan(std::min(ids.size(), at_once))) {
    print(fmt::format("{}\n", fmt::join(ids.first(std::min(ids.size(), at_once)), "\n")));
  }
}

}  // namespace tenon::cli
