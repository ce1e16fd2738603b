// What an `op` component provides: the arithmetic of converting and pooling rows.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include <tenon/base/component.hpp>

namespace tenon::op {

/// The types that it computes with, in the host's byte order. Only 0 and 1 fit a boolean.
enum class Number : std::uint8_t {
  boolean,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float32,
  float64,
  float16,
  bfloat16,
  float8_e4m3fn,
  float8_e4m3fnuz,
  float8_e5m2,
  float8_e5m2fnuz,
  float8_e8m0fnu,
};

inline constexpr std::size_t number_count = static_cast<std::size_t>(Number::float8_e8m0fnu) + 1;

constexpr bool is_integer(Number type) { return type < Number::float32; }
/// Whether it is a float of 8 or 16 bits.
constexpr bool is_narrow_float(Number type) { return type > Number::float64; }

/// In bytes.
constexpr std::size_t size_of(Number type) {
  constexpr std::array<std::uint8_t, number_count> sizes{1, 1, 2, 4, 8, 1, 2, 4, 8, 4, 8, 2, 2, 1, 1, 1, 1, 1};
  return sizes[static_cast<std::size_t>(type)];
}

/// Rows that are pooled into one.
struct Bag {
  Number type;        ///< Of the rows: any float. The result is float64 for that type, and else float32.
  std::size_t width;  ///< How many numbers each has.
  std::span<const std::byte* const> rows;  ///< Its own, and then those of later bags, which are worth prefetching.
  std::size_t count;                       ///< How many are its own.
  const double* weights = nullptr;         ///< For a sum: null, or one for each of its rows.
};

/// Any number of threads call it at once, for each row or bag. Numbers need not be aligned, and inputs lie apart from
/// outputs. An input may be a mapped file that is cut short. The call is then left by a jump, so it must own nothing.
class TENON_API Component : public tenon::Component {
 public:
  static constexpr std::string_view framework_name = "op";
  static constexpr int framework_abi = 1;

  using tenon::Component::Component;

  /// Converts `count` numbers to another type, as PyTorch does. A float is rounded to the nearest, ties to even, and to
  /// a narrow float by way of float32. To an integer it is cut toward zero. Returns false if one does not fit an
  /// integer type.
  [[nodiscard]] virtual bool convert(Number from, const std::byte* numbers, Number to, std::byte* into,
                                     std::size_t count) const = 0;

  /// Multiplies each `block` of the `count` float32 at `numbers` by the next of `factors`. The last block may be short.
  virtual void scale(std::byte* numbers, std::size_t count, const float* factors, std::size_t block) const = 0;

  /// Adds the bag's rows to `sums`, one after the other.
  virtual void add(const Bag& bag, std::byte* sums) const = 0;
  /// Likewise, but it keeps the larger number in each place, or a NaN.
  virtual void keep_larger(const Bag& bag, std::byte* maxima) const = 0;
};

TENON_API const Framework& framework();

}  // namespace tenon::op
