#include "frameworks/io/gather/planner.hpp"

#include <algorithm>
#include <cstring>

#include <tenon/sdk/row_copy.hpp>

namespace tenon::io {

std::optional<Extent> Planner::next() {
  if (rest_.empty()) {
    return std::nullopt;
  }
  const auto down = [this](std::uint64_t offset) { return offset & ~std::uint64_t{costs_.alignment - 1}; };
  const auto up = [&](std::uint64_t offset) { return down(offset + costs_.alignment - 1); };
  const Pick& first = rest_.front();
  const std::uint64_t begin = std::max(down(first.offset), covered_);
  const std::uint64_t limit = begin + costs_.max_read;
  std::uint64_t end = begin;
  std::size_t count = 0;
  for (; count < rest_.size(); ++count) {
    const Pick& pick = rest_[count];
    if (pick.offset >= limit || down(pick.offset) > up(end) + costs_.max_gap) {
      break;
    }
    end = std::max(end, std::min(pick.offset + pick.size, limit));
  }
  covered_ = up(end);
  const bool is_straight = count == 1 && costs_.alignment == 1 && first.scatter == nullptr;
  const Extent extent{.offset = begin,
                      .size = covered_ - begin,
                      .padding = covered_ - end,
                      .picks = rest_.first(count),
                      .target = is_straight ? first.target + (begin - first.offset) : nullptr};
  // A pick that the limit cut stays for the next extent, with those after it.
  while (!rest_.empty() && rest_.front().offset + rest_.front().size <= end) {
    rest_ = rest_.subspan(1);
  }
  return extent;
}

void Planner::deliver(const Extent& extent, const std::byte* data) {
  constexpr std::size_t lookahead = 8;
  const std::uint64_t end = extent.offset + extent.size;
  const auto copy_within = [&](std::uint64_t offset, std::uint64_t size, std::byte* target) {
    if (const std::uint64_t from = std::max(offset, extent.offset), to = std::min(offset + size, end); from < to) {
      std::memcpy(target + (from - offset), data + (from - extent.offset), to - from);
    }
  };
  for (std::size_t i = 0; i < extent.picks.size(); ++i) {
    __builtin_prefetch(extent.picks[std::min(i + lookahead, extent.picks.size() - 1)].target, 1);
    const Pick& pick = extent.picks[i];
    if (pick.scatter == nullptr) {
      copy_within(pick.offset, pick.size, pick.target);
    } else if (pick.offset >= extent.offset && pick.offset + pick.size <= end) {
      copy_strided(data + (pick.offset - extent.offset), pick.target, pick.scatter->size, pick.scatter->axes);
    } else {
      for_each_repeat(pick.scatter->axes, [&](std::uint64_t stored, std::uint64_t target) {
        copy_within(pick.offset + stored, pick.scatter->size, pick.target + target);
      });
    }
  }
}

void copy_strided(const std::byte* from, std::byte* to, std::size_t size, std::span<const Axis> axes) {
  // The fewer instructions a repeat takes, the more of their cache misses overlap.
  with_size(size, [=, inner = axes.back()](auto bytes) {
    for_each_repeat(axes.first(axes.size() - 1), [=](std::uint64_t stored, std::uint64_t target) {
      const auto [count, stored_step, target_step] = inner;
      const std::byte* const first = from + stored;
      std::byte* const out = to + target;
#pragma GCC unroll 8
      for (std::uint64_t i = 0; i < count; ++i) {
        std::memcpy(out + i * target_step, first + i * stored_step, bytes);
      }
    });
  });
}

}  // namespace tenon::io
