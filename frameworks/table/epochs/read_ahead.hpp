// The gathers that a loader has in flight for the rest of one epoch.
#pragma once

#include <deque>

#include <tenon/sdk/request_queue.hpp>

#include "frameworks/table/columns/plan.hpp"
#include "frameworks/table/epochs/order.hpp"

namespace tenon::table {

/// Shuffled rows are gathered batch by batch. In the other orders, neighbouring rows are in neighbouring batches, so it
/// gathers a long window of the order at once, and takes the batches out of that. One thread uses it at a time.
class ReadAhead {
 public:
  ReadAhead(Dataset dataset, const SamplerState& state, const SamplerOptions& options, std::size_t prefetch);
  ReadAhead(const ReadAhead&) = delete;
  ReadAhead& operator=(const ReadAhead&) = delete;
  /// Cancels what is in flight.
  ~ReadAhead();

  /// Whose batch `next` gives.
  [[nodiscard]] const SamplerState& state() const { return state_; }
  /// The epoch is not over. After an error it is of no more use.
  Batch next();

 private:
  /// This rank's rows at the positions from `begin` up to `end`.
  struct Window {
    std::uint64_t begin;
    std::uint64_t end;
    std::vector<std::int64_t> ids{};  // They rise. A single batch needs neither these nor the view.
    Batch rows{};
    ArrayPointer view{};
    Request request{};
  };

  /// Returns false at the end of the epoch.
  bool start_window();
  [[nodiscard]] std::uint64_t window_end() const;
  void gather_window(Window& window) const;
  /// How many times as long as `last` the next window may be.
  [[nodiscard]] double most_growth(const Window& last) const;
  Batch take_from_windows(std::uint64_t end);

  Dataset dataset_;
  SamplerState state_;
  Order order_;
  std::size_t prefetch_;
  std::uint64_t origin_ = state_.position;  // Steps count from here.
  std::uint64_t planned_ = origin_;
  std::uint64_t window_bytes_;
  std::uint64_t window_size_ = 0;  // In positions. It is not known until a first batch has shown how large rows are.
  Store no_store_;
  sdk::RequestQueue requests_;
  std::deque<Window> windows_;
};

}  // namespace tenon::table
