// Copying scattered rows out of memory as fast as it gives them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>
#include <type_traits>

namespace tenon::io {

inline constexpr std::size_t cache_line = 64;

/// GCC drops the call of a function that does nothing but prefetch, unless it is inlined first.
[[gnu::always_inline]] inline void prefetch_row(const std::byte* row, std::size_t bytes) {
  constexpr int once = 0;  // Rows then do not push the output out of the processor's caches.
  for (std::size_t line = 0; line < bytes; line += cache_line) {
    __builtin_prefetch(row + line, 0, once);
  }
  __builtin_prefetch(row + bytes - 1, 0, once);
}

/// Calls `use(i)` for each i from `first` up to `last`, while it fetches the `bytes` at `from(i)` for the next few.
template <class From, class Use>
[[gnu::always_inline]] inline void for_each_prefetching(std::size_t first, std::size_t last, std::size_t bytes,
                                                        From from, Use use) {
  // The hardware takes over within a long row. Ahead go about as many lines as a core can have outstanding.
  const std::size_t fetched = std::min<std::size_t>(bytes, 32 * cache_line);
  const std::size_t ahead = std::min<std::size_t>(128 * cache_line / fetched, 32);
  for (std::size_t i = first; i < std::min(first + ahead, last); ++i) {
    prefetch_row(from(i), fetched);
  }
  for (std::size_t i = first; i < last; ++i) {
    if (i + ahead < last) {
      prefetch_row(from(i + ahead), fetched);
    }
    use(i);
  }
}

/// The same for each of a sink's `rows`.
template <class Use>
[[gnu::always_inline]] inline void for_each_prefetching(std::span<const std::byte* const> rows, std::size_t bytes,
                                                        Use use) {
  for_each_prefetching(0, rows.size(), bytes, [rows](std::size_t i) { return rows[i]; }, use);
}

/// Calls `use` with `bytes`, as an integral_constant if it is the size of a number.
template <class Use>
void with_size(std::size_t bytes, Use use) {
  switch (bytes) {
    case 1:
      return use(std::integral_constant<std::size_t, 1>());
    case 2:
      return use(std::integral_constant<std::size_t, 2>());
    case 4:
      return use(std::integral_constant<std::size_t, 4>());
    case 8:
      return use(std::integral_constant<std::size_t, 8>());
    case 16:
      return use(std::integral_constant<std::size_t, 16>());
    default:
      return use(bytes);
  }
}

/// Copies `bytes` from `from(i)` to `to(i)` for each i from `first` up to `last`.
template <class From, class To>
void copy_rows(std::size_t first, std::size_t last, std::size_t bytes, From from, To to) {
  with_size(bytes, [&](auto size) {
    for_each_prefetching(first, last, size, from, [=](std::size_t i) { std::memcpy(to(i), from(i), size); });
  });
}

/// The same for rows of different lengths, where `to(i)` is a span that is not empty.
template <class From, class To>
void copy_ranges(std::size_t first, std::size_t last, From from, To to) {
  constexpr std::size_t ahead = 8;
  for (std::size_t i = first; i < last + ahead; ++i) {
    if (i < last) {
      prefetch_row(from(i), std::min(to(i).size(), 8 * cache_line));
    }
    if (i >= first + ahead) {
      std::memcpy(to(i - ahead).data(), from(i - ahead), to(i - ahead).size());
    }
  }
}

}  // namespace tenon::io
