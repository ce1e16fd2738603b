// Saying what a file is when it cannot be opened as it was asked for. `head` is its start, and `size` its length.
#pragma once

#include <cstring>

#include <tenon/table/component.hpp>

namespace tenon::table {

/// Zero past the end.
template <class T>
T number_at(std::string_view bytes, std::uint64_t offset) {
  T value{};
  if (offset <= bytes.size() && bytes.size() - offset >= sizeof value) {
    std::memcpy(&value, &bytes[offset], sizeof value);
  }
  return value;
}

/// Throws `Code::bad_format` if it is plainly something other than the rows that `layout` describes.
void refuse_as_rows(const RawLayout& layout, std::string_view head, std::uint64_t size);

/// What can be done about a file that no component reads.
std::string why_unknown(std::string_view head, std::uint64_t size);

/// For a source that could not be opened as a file. Throws if it is a local directory.
void refuse_directory(const Location& location, const Error& opening);

}  // namespace tenon::table
