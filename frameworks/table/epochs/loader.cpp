#include <fmt/core.h>

#include "frameworks/table/epochs/read_ahead.hpp"
#include "frameworks/table/epochs/sampler.hpp"

namespace tenon {

class Loader::State {
 public:
  State(Dataset dataset, const Sampler& sampler, std::size_t prefetch)
      : dataset_(std::move(dataset)), sampler_(sampler.shared_), prefetch_(prefetch) {}

  std::optional<Batch> next() {
    Local& local = local_.get();
    const std::scoped_lock lock(local.mutex);
    while (true) {
      const SamplerState seen = sampler_->now();
      std::optional<Batch> batch = batch_at(seen, local.ahead);
      if (sampler_->advance(seen)) {
        return batch;
      }
    }
  }

 private:
  struct Local {
    std::mutex mutex;
    std::optional<table::ReadAhead> ahead;
  };

  std::optional<Batch> batch_at(const SamplerState& state, std::optional<table::ReadAhead>& ahead) const try {
    if (table::Order(state, sampler_->options).step_end(state.position) == state.position) {
      ahead.reset();
      return std::nullopt;
    }
    return (ahead && ahead->state() == state ? *ahead : ahead.emplace(dataset_, state, sampler_->options, prefetch_))
        .next();
  } catch (...) {
    ahead.reset();
    throw;
  }

  Dataset dataset_;
  std::shared_ptr<Sampler::Shared> sampler_;
  std::size_t prefetch_;
  sdk::PerProcess<Local> local_;
};

Loader::Loader(const Dataset& dataset, const Sampler& sampler, std::size_t prefetch)
    : state_(std::make_unique<State>(dataset, sampler, prefetch)) {
  constexpr std::size_t most_prefetched = 1024;
  if (sampler.state().rows != dataset.rows()) {
    throw Error(Code::invalid_argument, fmt::format("the sampler is for {} rows, but the dataset has {}",
                                                    sampler.state().rows, dataset.rows()));
  }
  if (prefetch > most_prefetched) {
    throw Error(Code::invalid_argument, fmt::format("prefetch counts batches, and may be {} at most", most_prefetched));
  }
}

Loader::Loader(Loader&& other) noexcept = default;

Loader& Loader::operator=(Loader&& other) noexcept = default;

Loader::~Loader() = default;

std::optional<Batch> Loader::next() { return state_->next(); }

}  // namespace tenon
