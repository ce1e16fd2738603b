// A storage layer that forwards every call, and can also count the reads.
#include <atomic>

#include <tenon/storage/layer.hpp>

namespace {

using namespace tenon::storage;

constexpr tenon::Param<bool> enabled{.name = "enabled", .help = "Whether to count the reads."};

struct CountedInput final : InputObserver {
  using InputObserver::InputObserver;

  void observe(std::span<const tenon::io::ByteRange> ranges) const override { reads += ranges.size(); }

  mutable std::atomic<std::size_t> reads = 0;
};

struct Counting final : Layer {
  using Layer::Layer;

  std::unique_ptr<Input> open(const Uri& uri) override {
    auto input = Layer::open(uri);
    return get(enabled) ? std::make_unique<CountedInput>(std::move(input)) : std::move(input);
  }
};

}  // namespace

TENON_COMPONENT(Counting, {.name = "counting", .layer = true}, enabled);
