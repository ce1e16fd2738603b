// Copying bytes from one span to another.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

namespace tenon::detail {

/// To the start of `into`, which must have room. In GCC 12's library, `std::ranges::copy` takes const bytes one by one.
inline void copy_bytes(std::span<const std::byte> from, std::span<std::byte> into) {
  std::copy_n(from.data(), from.size(), into.data());
}

}  // namespace tenon::detail
