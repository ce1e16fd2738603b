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

  SamplerOptions options;
  mutable sdk::ForkSafeMutex mutex;
  SamplerState state;
  bool was_loaded = false;  ///< And no batch has been handed out since.
};

}  // namespace tenon
