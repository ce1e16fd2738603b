#include "frameworks/table/opening/known_formats.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <string>

#include <fmt/core.h>

#include <tenon/base/error.hpp>
#include <tenon/sdk/npy.hpp>
#include <tenon/sdk/text.hpp>

#include "frameworks/table/opening/not_data.hpp"

namespace tenon::table {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view hdf5_signature = "\x89HDF\r\n\x1a\n";

constexpr std::array<std::pair<std::string_view, std::string_view>, 12> signatures{{
    {npy::magic, "a .npy file"},
    {hdf5_signature, "an HDF5 file"},
    {"PK\x03\x04", "a zip archive, as .npz and PyTorch files are"},
    {"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46", "a PyTorch file"},
    {"PAR1", "a Parquet file"},
    {"ARROW1", "an Arrow file"},
    {"FEA1", "an Arrow file of Feather's first version"},
    {"CDF\x01", "a netCDF-3 file"},
    {"CDF\x02", "a netCDF-3 file"},
    {"CDF\x05", "a netCDF-3 file"},
    {"GGUF", "a GGUF file"},
    {"MMIDIDX\0\0"sv, "a Megatron index"},
}};

/// MATLAB, for one, puts a block of its own first. Its size is a power of two.
bool is_hdf5_after_user_block(std::string_view head) {
  for (std::size_t offset = 512; offset < head.size(); offset *= 2) {
    if (head.substr(offset).starts_with(hdf5_signature)) {
      return true;
    }
  }
  return false;
}

/// The length of a JSON object, and then that object.
bool is_safetensors(std::string_view head, std::uint64_t size) {
  const auto length = number_at<std::uint64_t>(head, 0);
  if (head.size() <= sizeof length || length < 2 || length > size - sizeof length ||
      !head.substr(sizeof length).starts_with('{')) {
    return false;
  }
  const std::size_t key = head.find_first_not_of(" \t\r\n", sizeof length + 1);
  return key != std::string_view::npos && head[key] == '"';
}

/// It has no signature, and rows may start with -1 as it does. So its first message must be a schema, in FlatBuffers.
bool is_arrow_stream(std::string_view head) {
  constexpr std::uint64_t message = 8;
  constexpr std::uint8_t schema = 1;
  const std::uint64_t table = message + number_at<std::uint32_t>(head, message);
  const std::uint64_t fields = table - static_cast<std::uint64_t>(number_at<std::int32_t>(head, table));
  const auto fields_size = number_at<std::uint16_t>(head, fields);
  const auto header_type = number_at<std::uint16_t>(head, fields + 6);
  return number_at<std::int32_t>(head, 0) == -1 && number_at<std::uint32_t>(head, 4) % 8 == 0 && fields_size >= 10 &&
         fields_size <= 14 && header_type != 0 && number_at<std::uint8_t>(head, table + header_type) == schema;
}

/// "a Parquet file" and the like, or nothing.
std::string_view known_format(std::string_view head, std::uint64_t size) {
  for (const auto& [signature, name] : signatures) {
    if (head.starts_with(signature)) {
      return name;
    }
  }
  if (is_hdf5_after_user_block(head)) {
    return "an HDF5 file";
  }
  if (is_safetensors(head, size)) {
    return "a safetensors file";
  }
  return is_arrow_stream(head) ? "an Arrow stream" : "";
}

}  // namespace

void refuse_as_rows(const RawLayout& layout, std::string_view head, std::uint64_t size) {
  const std::uint64_t data = size - std::min(size, layout.offset);
  const std::uint64_t row_bytes = std::max<std::uint64_t>(bytes_in(layout.row_shape, layout.dtype.size()), 1);
  const bool fits_exactly = layout.rows == data / row_bytes && data % row_bytes == 0;
  if (const std::string cause = detail::why_not_data(head); !cause.empty() && !fits_exactly) {
    refuse(cause + ". If it does hold rows, give their exact number");
  }
  if (const std::string_view format = known_format(head, size); !format.empty() && layout.offset == 0) {
    refuse(
        fmt::format("it is {}, whose header would be taken for rows; leave the dtype and row shape out, or give the "
                    "offset and the number of its rows. To convert rows, use astype or --as",
                    format));
  }
}

std::string why_unknown(std::string_view head, std::uint64_t size) {
  if (size == 0) {
    return "the file is empty: it was truncated, or never written";
  }
  if (const std::string_view format = known_format(head, size); !format.empty()) {
    return fmt::format("it is {}, but none of the table components that 'tenon_info --explain table' lists reads it",
                       format);
  }
  if (sdk::without_bom(head).starts_with("{\"") && head.find("}\n{") != std::string_view::npos) {
    return "it looks like JSON Lines, but has no name such as .jsonl; give the format 'lines'";
  }
  return "it is not a .npy file, nor of another format that 'tenon_info --explain table' lists. "
         "A file with no header needs its layout given, as with --dtype and --row-shape. Of a Megatron corpus, name "
         "the .idx";
}

void refuse_directory(const Location& location, const Error& opening) {
  if (location.uri.scheme == "file" && opening.code() == Code::invalid_argument &&
      std::filesystem::is_directory(location.uri.path)) {
    throw Error(Code::invalid_argument, "it is a directory; name a file in it, or name its parts, as in " +
                                            sdk::printable(storage::join(location.given, "part-*.npy")));
  }
}

}  // namespace tenon::table
