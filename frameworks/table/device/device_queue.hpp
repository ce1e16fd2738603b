// One table's gathers on one device.
#pragma once

#include <deque>
#include <mutex>

#include <tenon/accelerator/component.hpp>

#include "frameworks/table/device/pinned_table.hpp"
#include "frameworks/table/device/staged_gather.hpp"
#include "frameworks/table/device/staging.hpp"

namespace tenon::table {

/// Thread-safe. Destroying it waits for its work.
class DeviceQueue {
 public:
  /// The last three must outlast it. `tickets` numbers the work on all devices.
  DeviceQueue(const Context& context, int device, const OpenMember& member, FirstError& errors,
              std::atomic<std::uint64_t>& tickets);
  DeviceQueue(const DeviceQueue&) = delete;
  DeviceQueue& operator=(const DeviceQueue&) = delete;
  ~DeviceQueue();

  [[nodiscard]] const accelerator::Device& device() const { return device_; }
  /// Null unless the device reads the table itself.
  [[nodiscard]] std::shared_ptr<const PinnedTable> pinned() const;
  void set_pinned(std::shared_ptr<const PinnedTable> pinned);

  /// Neither is empty, and what is on a device is on this one. Returns its ticket, or 0 if it was captured.
  std::uint64_t enqueue(const IdBuffer& ids, const Buffer& out, void* stream);
  /// The batch is not empty, and its targets are on this device.
  void gather(const RowBatch& batch, void* stream);
  void synchronize();

  /// The ticket of the oldest work that is not known to have ended, or the largest number.
  [[nodiscard]] std::uint64_t oldest_ticket() const;
  /// Hands the kernel's complaint to `errors`.
  void collect_bad_id() const;
  /// Also where that has fallen back to staging.
  [[nodiscard]] bool has_been_pinned() const {
    const std::scoped_lock lock(pin_mutex_);
    return !pins_.empty();
  }

 private:
  void note_staging();
  struct Pending {
    std::uint64_t ticket;
    StreamWork work;
    accelerator::Event end;
  };

  /// Lets go of work that has ended. The caller holds `mutex_`.
  void retire();
  void wait_for_replays(void (*wait)(const accelerator::Event&)) const;
  void submit(StreamWork& work, const IdBuffer& ids, const Buffer& out);
  /// The ids as they are to be read in the stream's order: in pinned memory, unless they are on the device.
  std::span<const std::byte> in_stream_order(StreamWork& work, const IdBuffer& ids) const;

  Context context_;
  accelerator::Device device_;
  const OpenMember* member_;
  FirstError* errors_;
  std::atomic<std::uint64_t>* tickets_;
  const Log* log_ = &context_.log(accelerator::Component::framework_name);
  StagingSizes sizes_{context_};
  std::atomic<bool> has_noted_staging_ = false;
  Staging staging_{device_, sizes_};
  Counter* kernel_gathers_ = &context_.counter("accelerator.kernel_gathers");
  Counter* staged_gathers_ = &context_.counter("accelerator.staged_gathers");

  mutable std::mutex pin_mutex_;
  std::vector<std::shared_ptr<const PinnedTable>> pins_;  // The last is in use. Graphs may hold the others.

  mutable std::mutex mutex_;  // It may be held while a stream's queue is full.
  WorkPool pool_;
  std::deque<Pending> pending_;
  std::vector<StreamWork> captured_;
  std::vector<std::optional<accelerator::Event>> replay_ends_;
};

}  // namespace tenon::table
