// The header of NumPy's .npy format, versions 1 to 3.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <tenon/table/component.hpp>

namespace tenon::npy {

inline constexpr std::string_view magic = "\x93NUMPY";
inline constexpr std::string_view zip_magic = "PK\x03\x04";

/// Where an array is in its file.
struct Array {
  DType dtype;
  std::vector<std::uint64_t> shape{};
  bool fortran_order = false;
  std::uint64_t offset = 0;
};

/// Gives `size` bytes from `offset`. It is asked only for ones that exist.
using ReadBytes = std::function<std::string(std::uint64_t offset, std::size_t size)>;

/// Also checks that the file holds all the data. Throws `Code::bad_format` with the cause.
TENON_API Array read_header(std::uint64_t file_size, const ReadBytes& read);

/// In bytes.
TENON_API std::vector<std::uint64_t> strides_of(const Array& array);

/// One in Fortran order gets a layout in place of segments.
TENON_API table::Member to_member(const Array& array, const storage::Reader& file);

/// Where, counted in elements, a C-ordered array of `shape` has what a Fortran-ordered one has at `position`.
TENON_API std::uint64_t c_position(std::span<const std::uint64_t> shape, std::uint64_t position);

/// The header of a C-ordered array, in the oldest version that can hold it.
TENON_API std::string format_header(const DType& dtype, const std::vector<std::uint64_t>& shape);

}  // namespace tenon::npy
