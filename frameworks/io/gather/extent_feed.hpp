// Reading a plan's extents through a fixed amount of scratch memory.
#pragma once

#include <deque>

#include "frameworks/io/gather/planner.hpp"
#include "frameworks/io/queue_context.hpp"

namespace tenon::io {

/// The scratch memory is a ring, so that it holds hundreds of small reads or a few large ones.
class ExtentFeed final : public Feed {
 public:
  /// `scratch` must be aligned as the plan is, and hold its largest read.
  ExtentFeed(const Planner& planner, std::span<std::byte> scratch) : planner_(planner), scratch_(scratch) {}

  std::optional<Transfer> next() override;
  void done(std::size_t tag) override;

  [[nodiscard]] std::size_t reads() const { return reads_; }
  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }

 private:
  static constexpr std::size_t straight = SIZE_MAX;  // The tag of reads that need no scratch memory.

  struct PendingRead {
    Extent extent;
    std::size_t place;
    bool is_done;
  };

  [[nodiscard]] std::optional<std::size_t> find_room(std::size_t size) const;

  Planner planner_;
  std::span<std::byte> scratch_;
  std::optional<Extent> waiting_;
  std::deque<PendingRead> pending_;  // Oldest first. A tag counts from the first ever.
  std::size_t retired_ = 0;
  std::size_t reads_ = 0;
  std::uint64_t bytes_ = 0;
};

}  // namespace tenon::io
