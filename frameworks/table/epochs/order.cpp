#include "frameworks/table/epochs/order.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace tenon::table {
namespace {

constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;

/// The finalizer of SplitMix64.
std::uint64_t mix(std::uint64_t x) {
  x = (x ^ x >> 30U) * 0xBF58476D1CE4E5B9;
  x = (x ^ x >> 27U) * 0x94D049BB133111EB;
  return x ^ x >> 31U;
}

std::uint64_t combine(std::uint64_t key, std::uint64_t value) { return mix(mix(key + golden_ratio) + value); }

std::uint64_t low_bits(std::uint64_t x, unsigned bits) { return x & ((std::uint64_t{1} << bits) - 1); }

/// Where the `index`-th of `count` nearly equal parts of `total` starts.
std::uint64_t part_start(std::uint64_t total, std::uint64_t index, std::uint64_t count) {
  return total / count * index + std::min(index, total % count);
}

}  // namespace

// A network on fewer than six bits would favour some orders.
Permutation::Permutation(std::uint64_t size, std::uint64_t key)
    : size_(size), key_(key), bits_(static_cast<unsigned>(std::bit_width(std::max<std::uint64_t>(size, 64) - 1))) {}

std::uint64_t Permutation::operator()(std::uint64_t index) const {
  constexpr std::uint64_t rounds = 8;
  const unsigned low_width = bits_ / 2;
  do {
    std::uint64_t low = low_bits(index, low_width);
    std::uint64_t high = index >> low_width;
    for (std::uint64_t round = 0; round < rounds; round += 2) {
      low = low_bits(low + mix(key_ + round * golden_ratio + high), low_width);
      high = low_bits(high + mix(key_ + (round + 1) * golden_ratio + low), bits_ - low_width);
    }
    index = high << low_width | low;
  } while (index >= size_);
  return index;
}

Order::Order(const SamplerState& state, const SamplerOptions& options)
    : rows_(state.rows),
      options_(options),
      key_(combine(state.seed, state.epoch)),
      block_rows_(state.shuffle == Shuffle::blocks ? std::clamp<std::uint64_t>(std::bit_floor(rows_ / lanes), 1, 16384)
                                                   : 1),
      permutation_(rows_ / block_rows_, key_) {}

std::uint64_t Order::row_in_blocks(std::uint64_t position) const {
  const std::uint64_t lane = position % lanes;
  const std::uint64_t depth = position / lanes;
  const std::uint64_t stretch = part_start(rows_, lane, lanes) + depth / mixed_rows * mixed_rows;
  const Permutation within(std::min(mixed_rows, part_start(rows_, lane + 1, lanes) - stretch), combine(key_, stretch));
  std::uint64_t place = stretch + within(depth % mixed_rows);
  // The last block is short, and is put in between two others.
  const std::uint64_t short_rows = rows_ % block_rows_;
  if (const std::uint64_t short_place = mix(key_) % (rows_ / block_rows_ + 1) * block_rows_; place >= short_place) {
    if (place - short_place < short_rows) {
      return rows_ - short_rows + (place - short_place);
    }
    place -= short_rows;
  }
  return permutation_(place / block_rows_) * block_rows_ + place % block_rows_;
}

std::int64_t Order::row_at(std::uint64_t position) const {
  const Shuffle shuffle = options_.shuffle;
  return static_cast<std::int64_t>(shuffle == Shuffle::none   ? position
                                   : shuffle == Shuffle::rows ? permutation_(position)
                                                              : row_in_blocks(position));
}

std::uint64_t Order::step_end(std::uint64_t position) const {
  const std::uint64_t left = rows_ - position;
  if (left < step_size()) {
    return options_.drop_last ? position : rows_;
  }
  // The last step but one leaves a row for each rank, so that no batch is empty.
  const std::uint64_t rest = left - step_size();
  const bool gives_up_rows = !options_.drop_last && options_.batch_size > 1 && rest != 0 && rest < options_.world_size;
  return gives_up_rows ? rows_ - options_.world_size : position + step_size();
}

std::vector<std::uint64_t> Order::share(std::uint64_t position) const {
  const std::uint64_t end = step_end(position);
  std::uint64_t skipped = part_start(end - position, options_.rank, options_.world_size);
  const std::uint64_t count = part_start(end - position, options_.rank + 1, options_.world_size) - skipped;
  std::vector<std::uint64_t> positions;
  if (options_.shuffle != Shuffle::blocks || options_.world_size == 1) {
    positions.resize(count);
    std::iota(positions.begin(), positions.end(), position + skipped);
    return positions;
  }
  // The step is shared out lane by lane, so that each rank reads blocks of its own.
  for (std::uint64_t lane = 0; lane < lanes; ++lane) {
    const std::uint64_t first = position + (lane + lanes - position % lanes) % lanes;
    const std::uint64_t in_lane = first < end ? (end - first - 1) / lanes + 1 : 0;
    for (std::uint64_t i = skipped; i < in_lane && positions.size() < count; ++i) {
      positions.push_back(first + i * lanes);
    }
    skipped -= std::min(skipped, in_lane);
  }
  std::ranges::sort(positions);
  return positions;
}

std::vector<std::int64_t> Order::batch(std::uint64_t position) const {
  const std::vector<std::uint64_t> positions = share(position);
  std::vector<std::int64_t> ids(positions.size());
  std::ranges::transform(positions, ids.begin(), [this](std::uint64_t it) { return row_at(it); });
  return ids;
}

}  // namespace tenon::table
