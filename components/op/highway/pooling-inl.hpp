// Sums and maxima of bags. It is included for each instruction set, after the formats of narrow_floats-inl.hpp.
#include <hwy/highway.h>

#include "kernels.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::op::highway::HWY_NAMESPACE {

using Doubles = hn::CappedTag<double, 8>;

struct Float64 {
  static constexpr std::size_t size = 8;

  static HWY_INLINE hn::Vec<Doubles> load(const std::byte* from) {
    return hn::LoadU(Doubles(), reinterpret_cast<const double*>(from));
  }
};

/// The vectors that rows of this format are pooled in.
template <class Format>
using TagOf = std::conditional_t<std::is_same_v<Format, Float64>, Doubles, Floats>;

/// Fetches the same bytes of a later row.
[[gnu::always_inline]] inline void prefetch_later(const Bag& bag, std::size_t row, std::size_t offset,
                                                  std::size_t bytes) {
  constexpr std::size_t rows_ahead = 32;
  const std::byte* const start = bag.rows[std::min(row + rows_ahead, bag.rows.size() - 1)] + offset;
  for (std::size_t line = 0; line < bytes; line += 64) {
    __builtin_prefetch(start + line);
  }
  __builtin_prefetch(start + bytes - 1);
}

/// For rows that are shorter than a vector.
template <class Format, class Join>
HWY_INLINE void pool_padded(const Bag& bag, std::byte* result, Join join) {
  const TagOf<Format> tag;
  std::array<hn::TFromD<TagOf<Format>>, 16> kept{};
  std::array<std::byte, 16 * Format::size> padded{};
  std::memcpy(kept.data(), result, bag.width * sizeof kept[0]);
  auto vector = hn::LoadU(tag, kept.data());
  for (std::size_t row = 0; row < bag.count; ++row) {
    prefetch_later(bag, row, 0, bag.width * Format::size);
    std::memcpy(padded.data(), bag.rows[row], bag.width * Format::size);
    vector = join(vector, Format::load(padded.data()), row);
  }
  hn::StoreU(vector, tag, kept.data());
  std::memcpy(result, kept.data(), bag.width * sizeof kept[0]);
}

/// The four vectors at `first + at[i]` of each row stay in registers throughout the bag. `kept` has them to begin with.
template <class Format, class Join, class Kept>
HWY_INLINE void pool_four(const Bag& bag, std::size_t first, std::array<std::size_t, 4> at, Kept kept,
                          std::byte* result, Join join) {
  const TagOf<Format> tag;
  auto a = kept(first + at[0]);
  auto b = kept(first + at[1]);
  auto c = kept(first + at[2]);
  auto d = kept(first + at[3]);
  for (std::size_t row = 0; row < bag.count; ++row) {
    prefetch_later(bag, row, first * Format::size, (at[3] + hn::Lanes(tag)) * Format::size);
    const std::byte* const from = bag.rows[row] + first * Format::size;
    a = join(a, Format::load(from + at[0] * Format::size), row);
    b = join(b, Format::load(from + at[1] * Format::size), row);
    c = join(c, Format::load(from + at[2] * Format::size), row);
    d = join(d, Format::load(from + at[3] * Format::size), row);
  }
  auto* const to = reinterpret_cast<hn::TFromD<TagOf<Format>>*>(result) + first;
  hn::StoreU(a, tag, to + at[0]);
  hn::StoreU(b, tag, to + at[1]);
  hn::StoreU(c, tag, to + at[2]);
  hn::StoreU(d, tag, to + at[3]);
}

/// Makes each vector of `result` `join(kept, next, row)` with that of each row in turn. The vectors at the end of a row
/// may overlap, and agree where they do.
template <class Format, class Join>
HWY_INLINE void pool(const Bag& bag, std::byte* result, Join join) {
  const TagOf<Format> tag;
  const std::size_t lanes = hn::Lanes(tag);
  if (bag.width < lanes) {
    pool_padded<Format>(bag, result, join);
    return;
  }
  const auto kept = [=](std::size_t i) HWY_ATTR {
    return hn::LoadU(tag, reinterpret_cast<const hn::TFromD<TagOf<Format>>*>(result) + i);
  };
  const std::size_t last = bag.width - lanes;
  const auto last_kept = kept(last);  // Before the vector in front of it is stored over a part of it.
  std::size_t first = 0;
  for (; first + 4 * lanes <= bag.width; first += 4 * lanes) {
    pool_four<Format>(bag, first, {0, lanes, 2 * lanes, 3 * lanes}, kept, result, join);
  }
  if (first < bag.width) {
    first = std::min(first, last);
    pool_four<Format>(
        bag, first, {0, std::min(lanes, last - first), std::min(2 * lanes, last - first), last - first},
        [&](std::size_t i) HWY_ATTR { return i == last ? last_kept : kept(i); }, result, join);
  }
}

template <class Format>
void add(const Bag& bag, std::byte* sums) {
  using T = hn::TFromD<TagOf<Format>>;
  if (bag.weights == nullptr) {
    pool<Format>(bag, sums, [](auto sum, auto next, std::size_t /*row*/) HWY_ATTR { return hn::Add(next, sum); });
    return;
  }
  pool<Format>(bag, sums, [weights = bag.weights](auto sum, auto next, std::size_t row) HWY_ATTR {
    return hn::MulAdd(next, hn::Set(TagOf<Format>(), static_cast<T>(weights[row])), sum);
  });
}

template <class Format>
void keep_larger(const Bag& bag, std::byte* maxima) {
  pool<Format>(bag, maxima, [](auto kept, auto next, std::size_t /*row*/) HWY_ATTR {
    return hn::IfThenElse(hn::Or(hn::Gt(next, kept), hn::IsNaN(next)), next, kept);
  });
}

}  // namespace tenon::op::highway::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
