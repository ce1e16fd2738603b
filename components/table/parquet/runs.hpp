// Parquet's packed integers, and its mix of those with runs.
#pragma once

#include <algorithm>
#include <cstring>

#include "metadata.hpp"

namespace tenon::table::parquet {

[[noreturn]] inline void page_too_short() { damaged("a page ends before its values do"); }

/// Removes the first `size` of `bytes`, and returns them.
inline ByteSpan take_bytes(ByteSpan& bytes, std::uint64_t size) {
  if (size > bytes.size()) [[unlikely]] {
    page_too_short();
  }
  return std::exchange(bytes, bytes.subspan(size)).first(size);
}

/// Little-endian, of up to 8 bytes.
inline std::uint64_t take_number(ByteSpan& bytes, std::size_t size) {
  std::uint64_t number = 0;
  std::copy_n(take_bytes(bytes, size).data(), size, reinterpret_cast<std::byte*>(&number));
  return number;
}

inline std::uint64_t take_varint(ByteSpan& bytes) {
  std::uint64_t number = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const auto byte = std::to_integer<std::uint64_t>(take_bytes(bytes, 1).front());
    number |= (byte & 0x7FU) << shift;
    if (byte < 0x80) {
      return number;
    }
  }
  damaged("a number in a page has no end");
}

/// The `index`-th of the numbers that are packed in `bytes`, with `width` bits each, which is at most 64.
inline std::uint64_t packed_at(ByteSpan bytes, std::uint64_t index, unsigned width) {
  const std::uint64_t first = index * width;
  const std::uint64_t mask = width == 64 ? UINT64_MAX : (std::uint64_t{1} << width) - 1;
  std::uint64_t word = 0;
  if (first / 8 + sizeof word <= bytes.size() && width <= 56) [[likely]] {
    std::memcpy(&word, &bytes[first / 8], sizeof word);
    return word >> first % 8 & mask;
  }
  if ((first + width + 7) / 8 > bytes.size()) {
    page_too_short();
  }
  for (std::uint64_t bit = 0; bit < width; bit += 8 - (first + bit) % 8) {
    word |= std::to_integer<std::uint64_t>(bytes[(first + bit) / 8]) >> (first + bit) % 8 << bit;
  }
  return word & mask;
}

/// Reads the RLE encoding, which has runs of one value and groups of packed ones.
class Runs {
 public:
  struct Run {
    std::uint32_t value = 0;
    std::uint64_t count = 0;
  };

  /// With a width of 0 every value is 0, and `bytes` do not count.
  Runs(ByteSpan bytes, unsigned width) : rest_(bytes), width_(width), repeats_(width == 0 ? UINT64_MAX : 0) {
    if (width > 32) {
      damaged("a page has numbers of more than 32 bits in runs");
    }
  }

  /// The next values that are equal, and `most` of them at most, which is not 0. There may be more of the same.
  Run next(std::uint64_t most) {
    start_group();
    if (repeats_ != 0) {
      const std::uint64_t count = std::min(most, repeats_);
      repeats_ -= count;
      return {value_, count};
    }
    Run run{packed(next_++), 1};
    for (; run.count < most && next_ < end_ && packed(next_) == run.value; ++next_) {
      ++run.count;
    }
    return run;
  }

  void skip(std::uint64_t count) {
    while (count != 0) {
      start_group();
      const std::uint64_t some = std::min(count, repeats_ != 0 ? repeats_ : end_ - next_);
      repeats_ != 0 ? repeats_ -= some : next_ += some;
      count -= some;
    }
  }

  void read(std::span<std::uint32_t> into) {
    while (!into.empty()) {
      start_group();
      const auto some = into.first(std::min<std::uint64_t>(into.size(), repeats_ != 0 ? repeats_ : end_ - next_));
      if (repeats_ != 0) {
        std::ranges::fill(some, value_);
        repeats_ -= some.size();
      } else {
        for (std::size_t i = 0; i < some.size(); ++i) {
          some[i] = packed(next_ + i);
        }
        next_ += some.size();
      }
      into = into.subspan(some.size());
    }
  }

 private:
  [[nodiscard]] std::uint32_t packed(std::uint64_t index) const {
    return static_cast<std::uint32_t>(packed_at(group_, index, width_));
  }

  // Some writers cut the last group short.
  void start_group() {
    while (repeats_ == 0 && next_ == end_) {
      const std::uint64_t header = take_varint(rest_);
      const std::uint64_t count = std::min<std::uint64_t>(header / 2, UINT32_MAX);
      if (header % 2 == 0) {
        repeats_ = count;
        value_ = static_cast<std::uint32_t>(take_number(rest_, (width_ + 7) / 8));
      } else {
        group_ = rest_;
        take_bytes(rest_, std::min<std::uint64_t>(count * width_, rest_.size()));
        next_ = 0;
        end_ = 8 * count;
      }
    }
  }

  ByteSpan rest_;
  unsigned width_;
  std::uint64_t repeats_;  // What is left of a run,
  std::uint32_t value_ = 0;
  ByteSpan group_;  // or of a packed group, which starts these bytes.
  std::uint64_t next_ = 0;
  std::uint64_t end_ = 0;
};

}  // namespace tenon::table::parquet
