// Parquet's encodings of values.
#pragma once

#include "runs.hpp"
#include "schema.hpp"

namespace tenon::table::parquet {

/// The values of some pages, without their nulls, in Arrow's types.
struct Values {
  Bytes bytes;
  /// For text and bytes: where each of them is.
  std::vector<std::uint32_t> starts;
  std::vector<std::uint32_t> sizes;
};

/// Appends `count` values that are not in a dictionary. Plain texts stay as they are stored, each after its length.
void add_values(const Leaf& leaf, std::int32_t encoding, ByteSpan encoded, std::uint64_t count, Values& values);

inline bool uses_dictionary(std::int32_t encoding) {
  return encoding == thrift::Encoding::PLAIN_DICTIONARY || encoding == thrift::Encoding::RLE_DICTIONARY;
}

/// Of `count` values in a dictionary, from the `first` on.
std::vector<std::uint32_t> read_positions(ByteSpan encoded, std::uint64_t first, std::uint64_t count);

/// Appends the values at those positions of `dictionary`, which all have `width` bytes.
void add_from_dictionary(ByteSpan dictionary, std::uint64_t width, std::span<const std::uint32_t> positions,
                         Bytes& bytes);

/// Makes room for `size` more, and returns it. Throws if that would pass the limit for a page.
std::span<std::byte> grow(Bytes& bytes, std::uint64_t size);

}  // namespace tenon::table::parquet
