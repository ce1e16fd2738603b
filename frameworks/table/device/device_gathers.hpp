// All that a table does with GPUs. `Table` has the contracts.
#pragma once

#include <map>

#include "frameworks/table/device/device_queue.hpp"

namespace tenon::table {

/// One for each table and process. Thread-safe.
class DeviceGathers {
 public:
  /// `member` must outlast it.
  DeviceGathers(Context context, const OpenMember& member) : context_(std::move(context)), member_(&member) {}
  DeviceGathers(const DeviceGathers&) = delete;
  DeviceGathers& operator=(const DeviceGathers&) = delete;
  /// Warns of an error that no call has raised.
  ~DeviceGathers();

  void pin(const accelerator::Device& device, const IdBuffer& hot);
  /// The batch is not empty, and was made for `out`.
  void gather(const RowBatch& batch, const Buffer& out, void* stream);
  std::uint64_t enqueue(const IdBuffer& ids, const Buffer& out, void* stream);
  void synchronize();
  [[nodiscard]] std::uint64_t finished();

  /// Passes on the messages of enqueued work, and throws its first error, once.
  void raise() {
    if (has_enqueued_) {
      log().flush();
    }
    if (is_pinned_) {
      std::ranges::for_each(queues(), &DeviceQueue::collect_bad_id);
    }
    errors_.raise();
  }

 private:
  [[nodiscard]] const Log& log() const { return context_.log(accelerator::Component::framework_name); }
  DeviceQueue& queue_of(int device);
  std::vector<DeviceQueue*> queues();
  /// Nothing if the call involves no GPU.
  std::optional<int> device_for(const IdBuffer& ids, const Buffer& out, void* stream);
  std::shared_ptr<const PinnedTable> make_pinned(const accelerator::Device& device, std::vector<std::int64_t> hot);
  /// Goes back to staging where a file in the node's cache has been cut short under a pin. Returns whether one had.
  bool unpin_if_cut();
  /// A GPU that reads a file's mapping cannot tell that the file has changed, so the host asks.
  void require_unchanged();
  /// Of the files with these positions, which may go round.
  void require_unchanged(std::size_t first, std::size_t last);
  /// The same for the next few files, so that a table in many parts is enqueued as quickly.
  void require_some_unchanged();

  Context context_;
  const OpenMember* member_;
  FirstError errors_;
  std::atomic<std::uint64_t> tickets_ = 0;
  std::atomic<bool> has_enqueued_ = false;
  std::atomic<bool> has_work_in_flight_ = false;  // Since the last `synchronize`.
  std::atomic<bool> has_graphs_ = false;
  std::atomic<bool> is_pinned_ = false;
  std::atomic<std::size_t> files_checked_ = 0;
  std::atomic<bool> has_warned_ = false;
  std::mutex mutex_;
  std::map<int, DeviceQueue> queues_;
};

}  // namespace tenon::table
