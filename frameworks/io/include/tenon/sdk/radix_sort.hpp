// Sorting by an integer. For a million items it is several times faster than std::sort.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <numeric>
#include <vector>

namespace tenon::io {

template <class Item>
void radix_sort(std::vector<Item>& items, std::uint64_t Item::* key) {
  constexpr int digit_bits = 11;
  constexpr std::size_t digits = std::size_t{1} << digit_bits;
  if (std::ranges::is_sorted(items, {}, key)) {
    return;
  }
  if (items.size() < digits / 8) {
    std::ranges::sort(items, {}, key);
    return;
  }
  std::uint64_t varying = 0;
  for (const Item& item : items) {
    varying |= item.*key ^ items.front().*key;
  }
  std::vector<Item> sorted(items.size());
  for (int shift = std::countr_zero(varying); shift < 64 - std::countl_zero(varying); shift += digit_bits) {
    std::array<std::size_t, digits> starts{};
    for (const Item& item : items) {
      ++starts[(item.*key >> shift) % digits];
    }
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), std::size_t{0});
    for (const Item& item : items) {
      sorted[starts[(item.*key >> shift) % digits]++] = item;
    }
    items.swap(sorted);
  }
}

}  // namespace tenon::io
