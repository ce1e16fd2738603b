// Where a sampler is in its epochs.
#pragma once

#include <tenon/sdk/fork.hpp>

#include "frameworks/table/epochs/order.hpp"

namespace tenon {

struct Sampler::Shared {
  [[nodiscard]] SamplerState now() const {
    const std::scoped_lock lock(mutex);
    return state;
  }

  /// Counts the step that starts at `seen` as handed out, or else ends the epoch. Returns false if another thread has
  /// changed the state since.
  bool advance(const SamplerState& seen);

  /// The caller holds the lock.
  void begin_epoch(std::uint64_t epoch) {
    state.epoch = epoch;
    state.position = origin = 0;
  }

  SamplerOptions options;
  mutable sdk::ForkSafeMutex mutex;
  SamplerState state;
  bool was_loaded = false;   ///< And no batch has been handed out since.
  std::uint64_t origin = 0;  ///< Where a pass over this epoch starts: at 0, or where its state was loaded.
};

}  // namespace tenon
