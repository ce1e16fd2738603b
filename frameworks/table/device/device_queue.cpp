#include "frameworks/table/device/device_queue.hpp"

#include <thread>

#include <fmt/core.h>

#include <tenon/sdk/bytes.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/sdk/wait.hpp>

#include "frameworks/table/device/buffers.hpp"

namespace tenon::table {
namespace {

using accelerator::Kind;

// It spins at first, as the runtimes' own waits do.
void wait_unless_interrupted(const accelerator::Event& event) {
  using namespace std::chrono_literals;
  for (const auto start = sdk::Clock::now(); !event.ready(); sdk::interruption_point()) {
    if (sdk::Clock::now() - start < 20ms) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(100us);
    }
  }
}

}  // namespace

DeviceQueue::DeviceQueue(const Context& context, int device, const OpenMember& member, FirstError& errors,
                         std::atomic<std::uint64_t>& tickets)
    : context_(context), device_(context, device), member_(&member), errors_(&errors), tickets_(&tickets) {}

DeviceQueue::~DeviceQueue() {
  try {
    for (const Pending& it : pending_) {
      it.end.wait();
    }
    wait_for_replays([](const accelerator::Event& it) { it.wait(); });
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the device has failed, or the process is ending.
  }
}

std::shared_ptr<const PinnedTable> DeviceQueue::pinned() const {
  const std::scoped_lock lock(pin_mutex_);
  return pins_.empty() ? nullptr : pins_.back();
}

void DeviceQueue::set_pinned(std::shared_ptr<const PinnedTable> pinned) {
  std::vector<std::shared_ptr<const PinnedTable>> unused;  // Freeing waits for the device, so not under the lock.
  const std::scoped_lock lock(pin_mutex_);
  for (auto& it : std::exchange(pins_, {})) {
    (it.use_count() > 1 ? pins_ : unused).push_back(std::move(it));
  }
  pins_.push_back(std::move(pinned));
}

void DeviceQueue::collect_bad_id() const {
  const std::scoped_lock lock(pin_mutex_);
  for (const auto& it : pins_) {
    if (const std::int64_t id = it ? it->take_bad_id() : 0) {
      const std::string name = sdk::printable(member_->name());
      errors_->keep(std::make_exception_ptr(
          Error(Code::out_of_range, fmt::format("{}: id {} is outside 0..{}", name, id, member_->rows() - 1))));
    }
  }
}

std::span<const std::byte> DeviceQueue::in_stream_order(StreamWork& work, const IdBuffer& ids) const {
  const std::span<const std::byte> given = ids.bytes();
  if (ids.is_on_device() || accelerator::locate(context_, given.data()).kind == Kind::pinned) {
    return given;
  }
  const std::span copy(work.take_idle(given.size()), given.size());
  const auto read = [=] { sdk::copy_bytes(given, copy); };
  if (work.is_captured()) {
    work.call(read);
  } else {
    read();
  }
  return copy;
}

void DeviceQueue::note_staging() {
  if (!has_noted_staging_.exchange(true)) {
    const Log::Pause pause(*log_);  // The queue's lock may be held.
    member_->account().note(*log_, "staged", trace::Cause::device,
                            "the host stages its rows for the GPU. After table.pin(), the GPU reads them by itself.");
  }
}

void DeviceQueue::submit(StreamWork& work, const IdBuffer& ids, const Buffer& out) {
  const std::shared_ptr<const PinnedTable> table = out.is_on_device() ? pinned() : nullptr;
  std::span<const std::byte> readable = in_stream_order(work, ids);
  if (ids.is_on_device() != (table != nullptr)) {
    std::byte* const moved = work.take(table ? Kind::device : Kind::pinned, readable.size()).memory.data();
    work.stream().copy(moved, readable.data(), readable.size());
    readable = {moved, readable.size()};
  }
  if (table) {
    work.keep(table);
    table->enqueue(work, readable, ids.width(), out.bytes().data());
    ++*kernel_gathers_;
    return;
  }
  if (out.is_on_device()) {
    note_staging();
  }
  const auto staged = std::make_shared<StagedGather>(*member_, *errors_, sizes_);
  work.keep(staged);
  staged->enqueue(work, readable, ids.width(), out);
  ++*staged_gathers_;
}

std::uint64_t DeviceQueue::enqueue(const IdBuffer& ids, const Buffer& out, void* stream) {
  const std::scoped_lock lock(mutex_);
  StreamWork work(device_, stream, pool_, *log_);
  work.keep(std::make_shared<Buffer>(out));
  if (work.is_captured()) {
    StreamWork& kept = captured_.emplace_back(std::move(work));
    submit(kept, ids, out);
    replay_ends_.push_back(kept.stream().record_replays());
    return 0;
  }
  retire();
  try {
    submit(work, ids, out);
    pending_.push_back({++*tickets_, work, work.finish()});
  } catch (...) {
    drain(work.stream());
    throw;
  }
  return pending_.back().ticket;
}

void DeviceQueue::retire() {
  while (!pending_.empty() && pending_.front().end.ready()) {
    pending_.pop_front();
  }
}

void DeviceQueue::gather(const RowBatch& batch, void* stream) {
  const accelerator::Stream borrowed = device_.borrow_stream(stream);
  refuse_capture(borrowed);
  if (!pinned()) {
    note_staging();
    staging_.gather(*member_, batch, borrowed);
    ++*staged_gathers_;
    return;
  }
  enqueue(batch.ids(), Buffer::on_device(batch.target(0), batch.bytes()), stream);
  wait_for(borrowed.record());
}

// Where no event tells of a replay, all the device's work is waited for, which fails during another capture.
void DeviceQueue::wait_for_replays(void (*wait)(const accelerator::Event&)) const {
  std::unique_lock lock(mutex_);
  const auto ends = replay_ends_;
  lock.unlock();
  for (const auto& end : ends) {
    if (!end) {
      device_.wait();
      return;
    }
    wait(*end);
  }
}

void DeviceQueue::synchronize() {
  std::unique_lock lock(mutex_);
  std::vector<accelerator::Event> ends;
  std::ranges::transform(pending_, std::back_inserter(ends), &Pending::end);
  lock.unlock();
  std::ranges::for_each(ends, wait_unless_interrupted);
  wait_for_replays(wait_unless_interrupted);
  lock.lock();
  retire();
}

std::uint64_t DeviceQueue::oldest_ticket() const {
  const std::scoped_lock lock(mutex_);
  return pending_.empty() ? UINT64_MAX : pending_.front().ticket;
}

}  // namespace tenon::table
