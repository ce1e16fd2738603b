// The order of an epoch, and each rank's share of it. Every release must give the same, so nothing here may change.
#pragma once

#include <tenon/table/loader.hpp>

namespace tenon::table {

/// A random permutation of 0..size-1 that is computed item by item: a Feistel network, which is applied again until
/// the result is below `size`.
class Permutation {
 public:
  Permutation(std::uint64_t size, std::uint64_t key);

  std::uint64_t operator()(std::uint64_t index) const;

 private:
  std::uint64_t size_;
  std::uint64_t key_;
  unsigned bits_;
};

/// A position counts the rows of the epoch, over all ranks. A step gives one batch to each rank.
class Order {
 public:
  /// With `Shuffle::blocks`, the blocks are shuffled and then dealt into this many lanes of equal length. The positions
  /// go round the lanes, and each lane is shuffled within stretches of `mixed_rows`.
  static constexpr std::uint64_t lanes = 16;
  static constexpr std::uint64_t mixed_rows = 128;
  /// The positions between two multiples of this are a few long runs of rows.
  static constexpr std::uint64_t round = lanes * mixed_rows;

  /// It takes the seed and the shuffle from `state`, and ignores its position.
  Order(const SamplerState& state, const SamplerOptions& options);

  [[nodiscard]] std::int64_t row_at(std::uint64_t position) const;

  /// The positions that a whole step takes.
  [[nodiscard]] std::uint64_t step_size() const { return options_.batch_size * options_.world_size; }
  /// Where the step that starts at `position` ends. That is `position` itself if the epoch is over.
  [[nodiscard]] std::uint64_t step_end(std::uint64_t position) const;
  /// This rank's positions in that step, which rise.
  [[nodiscard]] std::vector<std::uint64_t> share(std::uint64_t position) const;
  /// Their rows.
  [[nodiscard]] std::vector<std::int64_t> batch(std::uint64_t position) const;

 private:
  [[nodiscard]] std::uint64_t row_in_blocks(std::uint64_t position) const;

  std::uint64_t rows_;
  SamplerOptions options_;
  std::uint64_t key_;
  std::uint64_t block_rows_;
  Permutation permutation_;  // Of the rows, or of the whole blocks.
};

}  // namespace tenon::table
