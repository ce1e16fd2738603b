// The bytes that one read or gather asks for, produced a piece at a time.
#pragma once

#include "frameworks/transport/scratch.hpp"
#include "frameworks/transport/server/regions.hpp"
#include "frameworks/transport/wire.hpp"

namespace tenon::transport {

/// It holds one piece, or a batch out of the server's budget, however much was asked for.
class Answer {
 public:
  /// Checks every range or id, which are the rest of `fields`. Those must outlast it.
  Answer(wire::Kind kind, HostedPtr region, wire::Fields fields, std::size_t chunk, sdk::Budget& batches);

  [[nodiscard]] std::uint64_t unsent() const { return unsent_; }
  [[nodiscard]] bool is_finished() const { return unsent_ == 0; }
  /// The region whose source the next piece must be read from, or null.
  [[nodiscard]] const HostedRegion* next_source() const {
    return ready_.empty() && region_->source ? region_.get() : nullptr;
  }
  /// The next piece: in `place` if there is one, and otherwise valid until the next call.
  std::span<const std::byte> next(std::span<std::byte> place);

 private:
  struct Range {
    std::uint64_t offset;
    std::uint64_t size;
  };

  [[nodiscard]] std::span<const std::byte> straight_from_memory(std::size_t size);
  void produce(std::span<std::byte> into);
  void produce_rows(RowBatch& rest, std::span<std::byte> into) const;
  void produce_ranges(std::span<std::byte> into);
  /// Up to `most` bytes of the current range.
  Range take_range(std::size_t most);
  void adapt(std::size_t produced, double seconds);

  HostedPtr region_;
  sdk::Budget* batches_;
  io::Rows rows_{.bytes = 1};
  std::optional<RowBatch> batch_;  // The rows that are still to be produced.
  std::span<const Range> ranges_;
  std::uint64_t range_done_ = 0;
  std::uint64_t unsent_ = 0;
  std::size_t step_ = 0;
  std::size_t steps_per_batch_ = 1;
  sdk::Budget::Claim claim_;
  Scratch scratch_;
  std::span<const std::byte> ready_;
};

}  // namespace tenon::transport
