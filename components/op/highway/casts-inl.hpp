// Between the types that C++ has. The compiler makes vectors of these loops. It is included for each instruction set.
#include <hwy/highway.h>

#include <cstring>
#include <limits>
#include <utility>

HWY_BEFORE_NAMESPACE();
namespace tenon::op::highway::HWY_NAMESPACE {

/// A boolean is held in a byte, since a file may have other values there than 0 and 1.
template <class T>
using Stored = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;

template <class To, class From>
HWY_INLINE bool fits(From value) {
  constexpr Stored<To> lowest = std::numeric_limits<To>::lowest();
  constexpr Stored<To> highest = std::numeric_limits<To>::max();
  if constexpr (std::is_floating_point_v<To>) {
    return true;
  } else if constexpr (std::is_same_v<To, bool>) {
    return value == 0 || value == 1;
  } else if constexpr (std::is_floating_point_v<From>) {
    // Beside 2^63, adding 1 changes nothing.
    return (value - static_cast<From>(lowest) > -1) & (value < static_cast<From>(highest) + 1);
  } else {
    return std::in_range<To>(value);
  }
}

template <class From, class To, std::size_t Count>
HWY_INLINE bool cast_block(const std::byte* HWY_RESTRICT numbers, std::byte* HWY_RESTRICT into) {
  unsigned misfits = 0;
  for (std::size_t i = 0; i < Count; ++i) {
    Stored<From> value;
    std::memcpy(&value, numbers + i * sizeof(From), sizeof value);
    const bool is_good = fits<To>(value);
    const auto result = static_cast<Stored<To>>(is_good ? value : Stored<From>());
    std::memcpy(into + i * sizeof(To), &result, sizeof result);
    misfits |= is_good ? 0U : 1U;
  }
  return misfits == 0;
}

template <class From, class To>
bool cast(const std::byte* numbers, std::byte* into, std::size_t count) {
  constexpr std::size_t block = 32;
  bool all_fit = true;
  std::size_t i = 0;
  for (; i + block <= count; i += block) {
    all_fit &= cast_block<From, To, block>(numbers + i * sizeof(From), into + i * sizeof(To));
  }
  for (; i < count; ++i) {
    all_fit &= cast_block<From, To, 1>(numbers + i * sizeof(From), into + i * sizeof(To));
  }
  return all_fit;
}

}  // namespace tenon::op::highway::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
