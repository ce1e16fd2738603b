#include "frameworks/table/device/device_gathers.hpp"

#include <fmt/core.h>

#include <tenon/accelerator/component.hpp>
#include <tenon/sdk/batch_checks.hpp>
#include <tenon/sdk/copiers.hpp>
#include <tenon/sdk/text.hpp>

#include "frameworks/table/device/buffers.hpp"

namespace tenon::table {

using accelerator::Device;
using accelerator::host_device;

DeviceGathers::~DeviceGathers() {
  try {
    std::ranges::for_each(queues(), &DeviceQueue::synchronize);
  } catch (const std::exception&) {
    return;  // The device has failed, or the process is ending.
  }
  try {
    raise();
  } catch (const std::exception& error) {
    log().warn(fmt::format("an enqueued gather gave zeros for some rows, and no later call raised its error: {}",
                           error.what()));
  }
}

DeviceQueue& DeviceGathers::queue_of(int device) {
  const std::scoped_lock lock(mutex_);
  return queues_.try_emplace(device, context_, device, *member_, errors_, tickets_).first->second;
}

std::vector<DeviceQueue*> DeviceGathers::queues() {
  const std::scoped_lock lock(mutex_);
  std::vector<DeviceQueue*> all;
  std::ranges::transform(queues_, std::back_inserter(all), [](auto& it) { return &it.second; });
  return all;
}

// The copy of a remote table is as it was when it was pinned. Asking its service would hold up every call.
void DeviceGathers::require_unchanged(std::size_t first, std::size_t last) {
  const std::vector<storage::Reader>& files = member_->files();
  std::vector<std::shared_ptr<const PinnedTable>> tables;
  std::ranges::transform(queues(), std::back_inserter(tables), &DeviceQueue::pinned);
  std::erase(tables, nullptr);
  for (std::size_t i = first; i < last; ++i) {
    const std::size_t file = i % files.size();
    if (files[file].file() != nullptr) {
      files[file].require_unchanged();
    }
    std::ranges::for_each(tables, [&](const auto& it) { it->rows().require_fresh(*member_, file); });
  }
}

void DeviceGathers::require_unchanged() {
  constexpr std::size_t check_cost = 8192;  // In bytes that are copied in the same time.
  if (const std::size_t files = member_->files().size(); files > 2) {
    context_.state<io::Copiers>().share(files, check_cost,
                                        [this](auto first, auto last) { require_unchanged(first, last); });
  } else {
    require_unchanged(0, files);
  }
}

void DeviceGathers::require_some_unchanged() {
  constexpr std::size_t most = 4;
  const std::size_t first = files_checked_;
  require_unchanged(first, first + std::min(most, member_->files().size()));
  files_checked_ += most;
}

bool DeviceGathers::unpin_if_cut() {
  bool was_cut = false;
  for (DeviceQueue* const queue : is_pinned_ ? queues() : std::vector<DeviceQueue*>()) {
    const std::shared_ptr<const PinnedTable> pinned = queue->pinned();
    const HostRows::Cut cut = pinned ? pinned->rows().cut() : HostRows::Cut::none;
    if (cut == HostRows::Cut::none) {
      continue;
    }
    was_cut = true;
    queue->set_pinned(nullptr);
    const std::string cause = sdk::printable(member_->name()) + " was cut short in the node's cache";
    log().warn(cause + ". Continuing with rows that the host stages, until it is pinned again.");
    if (cut == HostRows::Cut::shortened && (has_work_in_flight_ || has_graphs_)) {
      errors_.keep(std::make_exception_ptr(Error(Code::changed, cause + " under gathers that were in a stream")));
    }
  }
  return was_cut;
}

std::shared_ptr<const PinnedTable> DeviceGathers::make_pinned(const Device& device, std::vector<std::int64_t> hot) {
  const auto stage = [&](const std::string& cause) {
    log().warn(fmt::format("GPU {} cannot read {} by itself: {}. Continuing with rows that the host stages.",
                           device.info().index, sdk::printable(member_->name()), cause));
    return nullptr;
  };
  constexpr std::string_view unwatched = "it is on tmpfs, where a copy could not follow a writer";
  HostRows rows(*member_);
  const bool is_host = device.info().index == host_device;
  const bool may_copy = HostRows::can_watch(*member_);
  const std::string obstacle = is_host ? "" : rows.is_copy && !may_copy ? std::string(unwatched) : device.load_kernel();
  if (!rows.is_copy || (!is_host && obstacle.empty())) {
    rows.load(context_, *member_);
  }
  if (is_host || !obstacle.empty()) {
    return is_host ? nullptr : stage(obstacle);
  }
  if (!may_copy && !hot.empty()) {
    log().warn(fmt::format("{} gets no hot rows: {}.", sdk::printable(member_->name()), unwatched));
    hot.clear();
  }
  std::shared_ptr<const PinnedTable> pinned;
  const bool is_mapped = !rows.is_copy;
  try {
    pinned = std::make_shared<const PinnedTable>(context_, device, *member_, std::move(rows), hot);
  } catch (const Error& error) {
    // Some devices cannot register read-only memory, and a writable mapping would be copied page by page too.
    if (!is_mapped || (error.code() != Code::io && error.code() != Code::invalid_argument)) {
      throw;
    }
    if (!may_copy) {
      return stage(error.what());
    }
    HostRows copy = HostRows::copy_of(*member_);
    copy.load(context_, *member_);
    pinned = std::make_shared<const PinnedTable>(context_, device, *member_, std::move(copy), std::move(hot));
    log().warn(fmt::format("{}. Continuing with this process's own copy of {}.", error.what(),
                           sdk::printable(member_->name())));
  }
  try {
    pinned->prove(device, *member_, log());
  } catch (const Error& error) {
    require_unchanged();
    if (error.code() == Code::interrupted || error.code() == Code::changed) {
      throw;
    }
    return stage(error.what());
  }
  return pinned;
}

void DeviceGathers::pin(const Device& device, const IdBuffer& hot) {
  std::ranges::for_each(queues(), &DeviceQueue::synchronize);
  raise();
  std::vector<std::int64_t> hot_ids = read_ids(context_, hot, nullptr);
  io::check_ids(member_->name(), member_->rows(), hot_ids);
  if (member_->rows() == 0 || member_->row_bytes() == 0) {
    return;
  }
  DeviceQueue& queue = queue_of(device.info().index);
  try {
    queue.set_pinned(make_pinned(queue.device(), std::move(hot_ids)));
  } catch (const Error& error) {
    require_unchanged();
    if (error.code() == Code::interrupted || error.code() == Code::changed) {
      throw;
    }
    throw Error(
        error.code(),
        fmt::format("cannot pin {}: {}. It still works unpinned.", sdk::printable(member_->name()), error.what()),
        error.native_code(), error.component());
  }
  is_pinned_ = true;
  require_unchanged();
}

void DeviceGathers::gather(const RowBatch& batch, const Buffer& out, void* stream) {
  const int device = device_of(context_, out.bytes());
  if (device == host_device) {
    member_->gather(batch);
    return;
  }
  unpin_if_cut();
  queue_of(device).gather(batch, stream);
  if (unpin_if_cut()) {
    queue_of(device).gather(batch, stream);
  }
  if (is_pinned_) {
    require_unchanged();
  }
}

std::optional<int> DeviceGathers::device_for(const IdBuffer& ids, const Buffer& out, void* stream) {
  const auto of_ids = ids.is_on_device() ? std::optional(device_of(context_, ids.bytes())) : std::nullopt;
  auto device = out.is_on_device() ? std::optional(device_of(context_, out.bytes())) : of_ids;
  if (of_ids && of_ids != device) {
    throw Error(Code::invalid_argument,
                fmt::format("the ids are on GPU {}, but the buffer is on GPU {}", *of_ids, device.value_or(0)));
  }
  if (!device && stream != nullptr) {
    const std::vector<DeviceQueue*> used = queues();
    device = (used.empty() ? Device::all(context_).front() : used.front()->device()).info().index;
  }
  return device == host_device ? std::nullopt : device;
}

std::uint64_t DeviceGathers::enqueue(const IdBuffer& ids, const Buffer& out, void* stream) {
  raise();
  io::check_buffer(member_->name(), member_->row_bytes(), ids.size(), ids.bytes(), out.bytes());
  if (reinterpret_cast<std::uintptr_t>(ids.bytes().data()) % ids.width() != 0) {
    throw Error(Code::invalid_argument, "the ids are not aligned to their size");
  }
  if (out.bytes().empty()) {
    return ++tickets_;
  }
  const std::optional<int> device = device_for(ids, out, stream);
  if (!device) {
    StagedGather(*member_, errors_, StagingSizes(context_)).run(ids.bytes(), ids.width(), out.bytes());
    return ++tickets_;
  }
  has_enqueued_ = true;
  unpin_if_cut();
  if (is_pinned_) {
    require_some_unchanged();
  }
  if (is_pinned_ && !queue_of(*device).has_been_pinned() && !has_warned_.exchange(true)) {
    log().warn(fmt::format("{} is pinned for another GPU, so the host stages its rows for GPU {}",
                           sdk::printable(member_->name()), *device));
  }
  const std::uint64_t ticket = queue_of(*device).enqueue(ids, out, stream);
  (ticket == 0 ? has_graphs_ : has_work_in_flight_) = true;
  return ticket;
}

void DeviceGathers::synchronize() {
  std::ranges::for_each(queues(), &DeviceQueue::synchronize);
  unpin_if_cut();
  has_work_in_flight_ = finished() != tickets_;
  raise();
  if (is_pinned_) {
    require_unchanged();
  }
}

// A queue draws a ticket and lists its work under one lock, so none below `finished` can be missed.
std::uint64_t DeviceGathers::finished() {
  std::uint64_t finished = tickets_;
  for (const DeviceQueue* queue : queues()) {
    finished = std::min(finished, queue->oldest_ticket() - 1);
  }
  return finished;
}

}  // namespace tenon::table
