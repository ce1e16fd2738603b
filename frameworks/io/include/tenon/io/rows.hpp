// Equal-sized records in a file or an object.
#pragma once

#include <cstdint>

namespace tenon::io {

/// Row `i` is the `bytes` bytes at `start(i)`.
struct Rows {
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
  std::uint64_t count = 0;   ///< Ids must be below it.
  std::uint64_t stride = 0;  ///< From one row's start to the next, if that is not `bytes`. Rows may overlap.

  bool operator==(const Rows&) const = default;

  [[nodiscard]] constexpr std::uint64_t step() const { return stride != 0 ? stride : bytes; }
  [[nodiscard]] constexpr std::uint64_t start(std::int64_t id) const {
    return offset + static_cast<std::uint64_t>(id) * step();
  }
  /// Where the last row ends, or the largest number if that is beyond it.
  [[nodiscard]] constexpr std::uint64_t end() const {
    std::uint64_t last = 0;
    const bool overflows =
        count != 0 && (__builtin_mul_overflow(count - 1, step(), &last) || __builtin_add_overflow(last, bytes, &last));
    return overflows || __builtin_add_overflow(last, offset, &last) ? UINT64_MAX : last;
  }
};

}  // namespace tenon::io
