// Epochs: each row once, in an order that is computed and can be resumed.
#pragma once

#include <tenon/table/dataset.hpp>

namespace tenon {

enum class Shuffle : std::uint8_t {
  none,
  rows,
  /// Blocks of neighbouring rows come in a random order, and the rows of 16 blocks at a time are mixed. A loader then
  /// reads each stretch of a file about once.
  blocks,
};

struct SamplerOptions {
  std::uint64_t batch_size = 1;  ///< For each rank.
  Shuffle shuffle = Shuffle::rows;
  std::uint64_t seed = 0;
  std::uint64_t rank = 0;
  std::uint64_t world_size = 1;
  bool drop_last = false;  ///< Leaves out the rows at the end of an epoch that do not fill a batch on every rank.
};

/// It is the same on every rank, and holds for any number of ranks and any batch size.
struct SamplerState {
  std::uint64_t rows = 0;
  Shuffle shuffle = Shuffle::rows;
  std::uint64_t seed = 0;
  std::uint64_t epoch = 0;
  std::uint64_t position = 0;  ///< How many rows of the epoch all ranks together have been given.

  bool operator==(const SamplerState&) const = default;
};

/// Batches of ids. Over all ranks each id comes once in an epoch, and every rank gets as many batches. So the last ones
/// may be smaller, and are empty if there are too few rows for anything else. An epoch's order depends only on the
/// number of rows, the seed, the epoch and `shuffle`, and is the same in every release. Copies share it, and it is
/// thread-safe.
///
///     for (sampler.start(); const auto ids = sampler.next();) { ... }
class TENON_API Sampler {
 public:
  Sampler(std::uint64_t rows, const SamplerOptions& options);

  /// How many batches a whole epoch has.
  [[nodiscard]] std::uint64_t batches() const;

  /// Begins a pass: where a state that was just loaded left off, or else at the start of the epoch.
  void start();
  /// Nothing at the end of the epoch. The next epoch has then begun.
  std::optional<std::vector<std::int64_t>> next();
  /// Goes to the start of that epoch, unless a state of the same epoch was just loaded.
  void set_epoch(std::uint64_t epoch);

  [[nodiscard]] SamplerState state() const;
  /// It takes the state's seed. Throws `Code::invalid_argument` if that is of other rows or another shuffle.
  void load(const SamplerState& state);

 private:
  friend class Loader;

  struct Shared;
  std::shared_ptr<Shared> shared_;
};

/// The rows of a sampler's batches, which the context's threads gather ahead of time. Only the batches that `next` has
/// returned count in the sampler's state. Thread-safe, and a forked child may use it.
class TENON_API Loader {
 public:
  /// It keeps `prefetch` batches in flight. Unless the shuffle is `rows`, those are long stretches of many batches.
  Loader(const Dataset& dataset, const Sampler& sampler, std::size_t prefetch = 2);
  Loader(Loader&& other) noexcept;
  Loader& operator=(Loader&& other) noexcept;
  ~Loader();

  /// As `Sampler::next`. After an error, the same batch is tried again.
  std::optional<Batch> next();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace tenon
