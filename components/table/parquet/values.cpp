#include "values.hpp"

#include <fmt/core.h>

#include <tenon/sdk/bytes.hpp>

namespace tenon::table::parquet {
namespace {

using Encoding = thrift::Encoding;
using Physical = thrift::Physical;

std::uint64_t from_zigzag(std::uint64_t number) { return number / 2 ^ (0 - number % 2); }

void add_bytes(Bytes& bytes, ByteSpan more) {
  checked(static_cast<std::int64_t>(bytes.size() + more.size()), max_page_bytes, "the size of a page's values");
  bytes.insert(bytes.end(), more.begin(), more.end());
}

/// Blocks of differences, each with its least one and then parts that are packed to their own widths. Sums wrap around.
template <class Number>
std::vector<Number> take_deltas(ByteSpan& encoded, std::uint64_t count) {
  const std::uint64_t block = take_varint(encoded);
  const std::uint64_t parts = take_varint(encoded);
  if (parts == 0 || block == 0 || block > max_page_values || block % parts != 0 || block / parts % 8 != 0 ||
      take_varint(encoded) != count) {
    damaged("the differences in a page do not fit its values");
  }
  std::uint64_t value = from_zigzag(take_varint(encoded));
  std::vector<Number> numbers{static_cast<Number>(value)};
  while (numbers.size() < count) {
    const std::uint64_t least = from_zigzag(take_varint(encoded));
    for (ByteSpan widths = take_bytes(encoded, parts); !widths.empty() && numbers.size() < count;) {
      const auto width = static_cast<unsigned>(
          checked(static_cast<std::int64_t>(take_number(widths, 1)), 64, "the width of a difference"));
      for (std::uint64_t i = 0; i < block / parts && numbers.size() < count; ++i) {
        numbers.push_back(static_cast<Number>(value += least + packed_at(encoded, i, width)));
      }
      take_bytes(encoded, std::min<std::uint64_t>(block / parts / 8 * width, encoded.size()));
    }
  }
  numbers.resize(count);
  return numbers;
}

void add_plain_texts(ByteSpan encoded, std::uint64_t count, Values& values) {
  ByteSpan rest = encoded;
  for (std::uint64_t i = 0; i < count; ++i) {
    values.sizes.push_back(static_cast<std::uint32_t>(take_number(rest, sizeof(std::uint32_t))));
    values.starts.push_back(static_cast<std::uint32_t>(values.bytes.size() + encoded.size() - rest.size()));
    take_bytes(rest, values.sizes.back());
  }
  add_bytes(values.bytes, encoded.first(encoded.size() - rest.size()));
}

/// With `has_prefixes`, each starts with some of the one before.
void add_delta_texts(ByteSpan encoded, std::uint64_t count, bool has_prefixes, Values& values) {
  const auto prefixes = has_prefixes ? take_deltas<std::uint32_t>(encoded, count) : std::vector<std::uint32_t>();
  const auto sizes = take_deltas<std::uint32_t>(encoded, count);
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t prefix = has_prefixes ? prefixes[i] : 0;
    if (prefix > (values.sizes.empty() ? 0 : values.sizes.back())) {
      damaged("a text in a page repeats more than the one before it has");
    }
    const ByteSpan own = take_bytes(encoded, sizes[i]);
    const std::span<std::byte> text = grow(values.bytes, prefix + own.size());
    sdk::copy_bytes(ByteSpan(values.bytes).subspan(prefix == 0 ? 0 : values.starts.back(), prefix), text);
    sdk::copy_bytes(own, text.subspan(prefix));
    values.starts.push_back(static_cast<std::uint32_t>(values.bytes.size() - text.size()));
    values.sizes.push_back(static_cast<std::uint32_t>(text.size()));
  }
}

void add_booleans(std::int32_t encoding, ByteSpan encoded, std::uint64_t count, Bytes& bytes) {
  if (encoding == Encoding::PLAIN) {
    const ByteSpan bits = take_bytes(encoded, (count + 7) / 8);
    unpack_bits(bits.data(), 0, grow(bytes, count));
    return;
  }
  take_bytes(encoded, sizeof(std::uint32_t));
  for (Runs runs(encoded, 1); count != 0;) {
    const Runs::Run run = runs.next(count);
    std::ranges::fill(grow(bytes, run.count), std::byte{run.value != 0});
    count -= run.count;
  }
}

/// All the first bytes of the values come first, then all the second ones, and so on.
void add_split(ByteSpan encoded, std::uint64_t count, std::uint64_t width, Bytes& bytes) {
  if (encoded.size() != count * width) {
    damaged("the split bytes in a page do not fit its values");
  }
  const std::span<std::byte> into = grow(bytes, encoded.size());
  for (std::uint64_t byte = 0; byte < width; ++byte) {
    for (std::uint64_t i = 0; i < count; ++i) {
      into[i * width + byte] = encoded[byte * count + i];
    }
  }
}

/// In Parquet's own types.
void add_stored(const Leaf& leaf, std::int32_t encoding, ByteSpan encoded, std::uint64_t count, Values& values) {
  const bool is_text = leaf.physical == Physical::BYTE_ARRAY;
  if (leaf.physical == Physical::BOOLEAN && (encoding == Encoding::PLAIN || encoding == Encoding::RLE)) {
    add_booleans(encoding, encoded, count, values.bytes);
  } else if (encoding == Encoding::PLAIN) {
    is_text ? add_plain_texts(encoded, count, values)
            : add_bytes(values.bytes, take_bytes(encoded, count * leaf.stored_width));
  } else if (encoding == Encoding::DELTA_BINARY_PACKED && leaf.physical == Physical::INT32) {
    add_bytes(values.bytes, std::as_bytes(std::span<const std::uint32_t>(take_deltas<std::uint32_t>(encoded, count))));
  } else if (encoding == Encoding::DELTA_BINARY_PACKED && leaf.physical == Physical::INT64) {
    add_bytes(values.bytes, std::as_bytes(std::span<const std::uint64_t>(take_deltas<std::uint64_t>(encoded, count))));
  } else if (encoding == Encoding::BYTE_STREAM_SPLIT && !is_text && leaf.physical != Physical::BOOLEAN) {
    add_split(encoded, count, leaf.stored_width, values.bytes);
  } else if ((encoding == Encoding::DELTA_BYTE_ARRAY || encoding == Encoding::DELTA_LENGTH_BYTE_ARRAY) &&
             leaf.physical >= Physical::BYTE_ARRAY) {
    add_delta_texts(encoded, count, encoding == Encoding::DELTA_BYTE_ARRAY, values);
    if (!is_text && std::ranges::any_of(std::span(values.sizes).last(count),
                                        [&](auto size) { return size != leaf.stored_width; })) {
      damaged("a value in a page has another length than its type");
    }
  } else {
    refuse(fmt::format("a page has the encoding {}, which Tenon lacks for its type",
                       thrift::to_string(static_cast<Encoding::type>(std::clamp(encoding, 0, 15)))));
  }
}

/// Nanoseconds within a day, and then a Julian day.
void convert_int96(ByteSpan stored, std::span<std::byte> into) {
  constexpr std::int64_t day_of_1970 = 2440588;
  constexpr std::int64_t nanoseconds_a_day = 86'400'000'000'000;
  const auto nanoseconds = static_cast<std::int64_t>(take_number(stored, sizeof(std::int64_t)));
  const auto day = static_cast<std::int32_t>(take_number(stored, sizeof(std::int32_t)));
  std::int64_t time = 0;
  if (__builtin_mul_overflow(day - day_of_1970, nanoseconds_a_day, &time) ||
      __builtin_add_overflow(time, nanoseconds, &time)) {
    refuse("an INT96 timestamp lies outside the years 1678 to 2261, which nanoseconds can count");
  }
  std::memcpy(into.data(), &time, sizeof time);
}

void convert(Conversion conversion, ByteSpan stored, std::span<std::byte> into) {
  if (conversion == Conversion::int96) {
    convert_int96(stored, into);
    return;
  }
  const bool is_reversed = conversion == Conversion::big_endian_decimal;
  const bool is_negative = !stored.empty() && (is_reversed ? stored.front() : stored.back()) >= std::byte{0x80};
  for (std::size_t i = 0; i < into.size(); ++i) {
    into[i] = i >= stored.size() ? (is_negative ? std::byte{0xFF} : std::byte{0})
                                 : stored[is_reversed ? stored.size() - 1 - i : i];
  }
}

template <class Word>
void look_up(const std::byte* dictionary, std::span<const std::uint32_t> positions, std::byte* into) {
  for (std::size_t i = 0; i < positions.size(); ++i) {
    std::memcpy(into + i * sizeof(Word), dictionary + positions[i] * sizeof(Word), sizeof(Word));
  }
}

}  // namespace

std::span<std::byte> grow(Bytes& bytes, std::uint64_t size) {
  bytes.resize(checked(static_cast<std::int64_t>(bytes.size() + size), max_page_bytes, "the size of a page's values"));
  return std::span(bytes).last(size);
}

void add_values(const Leaf& leaf, std::int32_t encoding, ByteSpan encoded, std::uint64_t count, Values& values) {
  if (count == 0) {
    return;
  }
  if (leaf.conversion == Conversion::none) {
    add_stored(leaf, encoding, encoded, count, values);
    return;
  }
  Values stored;
  add_stored(leaf, encoding, encoded, count, stored);
  const std::span<std::byte> into = grow(values.bytes, count * leaf.width);
  for (std::uint64_t i = 0; i < count; ++i) {
    const ByteSpan all = stored.bytes;
    convert(leaf.conversion,
            leaf.stored_width == 0 ? all.subspan(stored.starts[i], stored.sizes[i])
                                   : all.subspan(i * leaf.stored_width, leaf.stored_width),
            into.subspan(i * leaf.width, leaf.width));
  }
}

std::vector<std::uint32_t> read_positions(ByteSpan encoded, std::uint64_t first, std::uint64_t count) {
  std::vector<std::uint32_t> positions(count);
  if (count != 0) {
    const auto width = static_cast<unsigned>(take_number(encoded, 1));
    Runs runs(encoded, width);
    runs.skip(first);
    runs.read(positions);
  }
  return positions;
}

void add_from_dictionary(ByteSpan dictionary, std::uint64_t width, std::span<const std::uint32_t> positions,
                         Bytes& bytes) {
  if (!positions.empty() && std::ranges::max(positions) >= dictionary.size() / width) {
    damaged("a value lies outside its dictionary");
  }
  std::byte* const into = grow(bytes, positions.size() * width).data();
  switch (width) {
    case 1:
      return look_up<std::uint8_t>(dictionary.data(), positions, into);
    case 2:
      return look_up<std::uint16_t>(dictionary.data(), positions, into);
    case 4:
      return look_up<std::uint32_t>(dictionary.data(), positions, into);
    case 8:
      return look_up<std::uint64_t>(dictionary.data(), positions, into);
    default:
      for (std::size_t i = 0; i < positions.size(); ++i) {
        std::memcpy(into + i * width, &dictionary[positions[i] * width], width);
      }
  }
}

}  // namespace tenon::table::parquet
