#include "frameworks/table/epochs/sampler.hpp"

#include <fmt/core.h>

namespace tenon {
namespace {

void require(bool holds, const std::string& message) {
  if (!holds) {
    throw Error(Code::invalid_argument, message);
  }
}

std::string_view name_of(Shuffle shuffle) {
  return shuffle == Shuffle::none ? "no shuffle" : shuffle == Shuffle::rows ? "shuffled rows" : "shuffled blocks";
}

}  // namespace

bool Sampler::Shared::advance(const SamplerState& seen) {
  const std::scoped_lock lock(mutex);
  if (state != seen) {
    return false;
  }
  state.position = table::Order(seen, options).step_end(seen.position);
  if (state.position == seen.position) {
    begin_epoch(state.epoch + 1);
  }
  was_loaded = false;
  return true;
}

Sampler::Sampler(std::uint64_t rows, const SamplerOptions& options) : shared_(std::make_shared<Shared>()) {
  require(rows <= INT64_MAX, fmt::format("ids cannot name {} rows", rows));
  require(options.shuffle <= Shuffle::blocks, "there is no such shuffle");
  require(options.rank < options.world_size,
          fmt::format("there is no rank {} in a world of {}: ranks count from 0", options.rank, options.world_size));
  require(options.batch_size != 0 && options.batch_size <= INT64_MAX / options.world_size,
          fmt::format("a batch cannot have {} rows", options.batch_size));
  shared_->options = options;
  shared_->state = {rows, options.shuffle, options.seed};
}

std::uint64_t Sampler::batches() const {
  const SamplerOptions& options = shared_->options;
  const std::uint64_t step = options.batch_size * options.world_size;
  return (state().rows + (options.drop_last ? 0 : step - 1)) / step;
}

void Sampler::start() {
  const std::scoped_lock lock(shared_->mutex);
  SamplerState& state = shared_->state;
  if (shared_->was_loaded || state.position == 0) {
    return;
  }
  // A pass that has taken every batch was whole, even if it did not ask for one more.
  if (table::Order(state, shared_->options).step_end(state.position) == state.position) {
    shared_->begin_epoch(state.epoch + 1);
  }
  state.position = shared_->origin;
}

std::optional<std::vector<std::int64_t>> Sampler::next() {
  SamplerState seen = state();
  while (!shared_->advance(seen)) {
    seen = state();
  }
  const table::Order order(seen, shared_->options);
  return order.step_end(seen.position) == seen.position ? std::nullopt : std::optional(order.batch(seen.position));
}

void Sampler::set_epoch(std::uint64_t epoch) {
  const std::scoped_lock lock(shared_->mutex);
  if (shared_->state.epoch != epoch) {
    shared_->begin_epoch(epoch);
  }
  shared_->state.position = shared_->origin;
}

SamplerState Sampler::state() const { return shared_->now(); }

void Sampler::load(const SamplerState& state) {
  const SamplerState own = shared_->now();
  require(state.rows == own.rows, fmt::format("the state is of {} rows, but there are {} now", state.rows, own.rows));
  require(state.shuffle == own.shuffle,
          fmt::format("the state is of {}, but this has {}", name_of(state.shuffle), name_of(own.shuffle)));
  require(state.position <= state.rows, fmt::format("the state is at row {} of only {}", state.position, state.rows));
  const std::scoped_lock lock(shared_->mutex);
  shared_->state = state;
  shared_->was_loaded = true;
  shared_->origin = state.position;
}

}  // namespace tenon
