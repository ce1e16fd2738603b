// Memory, streams and events: owners of what the component hands out.
#include <algorithm>
#include <functional>

#include <fmt/core.h>

#include <tenon/accelerator/component.hpp>

#include "frameworks/accelerator/counters.hpp"

namespace tenon::accelerator {
namespace {

void require_pointer(const void* pointer, std::string_view action) {
  if (pointer == nullptr) {
    throw Error(Code::invalid_argument, fmt::format("cannot {} a null pointer", action));
  }
}

}  // namespace

template <class Release>
std::shared_ptr<void> Device::own(void* handle, Release release) const {
  return {handle, [device = *this, release](void* owned) {
            // This fails in a forked child, after the device has failed, or while the process exits.
            try {
              release(*device.component_, device.info_->index, owned);
            } catch (const std::exception& error) {
              device.context_.log(Component::framework_name).write(Level::info, error.what());
            }
          }};
}

Memory Device::allocate(Kind kind, std::size_t bytes) const {
  if (bytes == 0) {
    return {nullptr, 0, kind};
  }
  const auto release = [kind](Component& component, int device, void* data) { component.release(device, kind, data); };
  Memory memory(own(component_->allocate(info_->index, kind, bytes), release), bytes, kind);
  ++counters_->allocations;
  return memory;
}

Memory Device::allocate(std::size_t bytes) const { return allocate(Kind::device, bytes); }

Memory Device::allocate_pinned(std::size_t bytes) const { return allocate(Kind::pinned, bytes); }

Memory Device::pin(void* data, std::size_t bytes) const {
  if (bytes == 0) {
    return {};
  }
  require_pointer(data, "pin");
  component_->pin(info_->index, data, bytes);
  return {own(data, std::mem_fn(&Component::unpin)), bytes, Kind::pinned};
}

Memory Device::map_whole(std::byte* data, std::size_t bytes, bool is_read_only) const {
  void* const seen = component_->map(info_->index, data, bytes, is_read_only);
  return {std::shared_ptr<void>(own(data, std::mem_fn(&Component::unpin)), seen), bytes, Kind::pinned};
}

// From version 580, NVIDIA's driver refuses 512 GiB at once. Pieces will do where the device sees them side by side.
Memory Device::map(void* data, std::size_t bytes, bool is_read_only) const {
  constexpr std::size_t piece = std::size_t{128} << 30U;
  constexpr std::size_t largest_page = 1U << 30U;
  require_pointer(bytes == 0 ? nullptr : data, "map");
  auto* const start = static_cast<std::byte*>(data);
  const auto pieces = std::make_shared<std::vector<Memory>>();
  for (std::size_t done = 0; done < bytes; done += pieces->back().size()) {
    const std::size_t to_boundary = piece - reinterpret_cast<std::uintptr_t>(start + done) % largest_page;
    pieces->push_back(map_whole(start + done, std::min(to_boundary, bytes - done), is_read_only));
    if (pieces->back().data() != pieces->front().data() + done) {
      pieces->clear();
      return map_whole(start, bytes, is_read_only);
    }
  }
  return {std::shared_ptr<void>(pieces, pieces->front().data()), bytes, Kind::pinned};
}

std::string Device::load_kernel() const { return component_->load_kernel(info_->index); }

void Device::wait() const { component_->wait_for_device(info_->index); }

// The runtimes' own blocking calls return early for some directions.
void Device::copy(void* to, const void* from, std::size_t bytes) const {
  const Stream stream = borrow_stream(nullptr);
  stream.copy(to, from, bytes);
  stream.wait();
}

void Device::fill(void* to, std::byte value, std::size_t bytes) const {
  const Stream stream = borrow_stream(nullptr);
  stream.fill(to, value, bytes);
  stream.wait();
}

Stream Device::make_stream() const {
  return {*this, own(component_->create_stream(info_->index), [](Component& component, int device, void* stream) {
            component.wait_for_stream(device, stream);
            component.destroy_stream(device, stream);
          })};
}

Stream Device::borrow_stream(void* native) const {
  return {*this, std::shared_ptr<void>(std::shared_ptr<void>(), native)};
}

void Stream::copy(void* to, const void* from, std::size_t bytes) const {
  if (bytes != 0) {
    require_pointer(to, "copy to");
    require_pointer(from, "copy from");
    device_.component_->copy(device_.info_->index, native(), to, from, bytes);
    ++device_.counters_->copies;
    device_.counters_->bytes_copied += bytes;
  }
}

void Stream::fill(void* to, std::byte value, std::size_t bytes) const {
  if (bytes != 0) {
    require_pointer(to, "fill");
    device_.component_->fill(device_.info_->index, native(), to, value, bytes);
  }
}

void Stream::call(void (*function)(void*), void* data) const {
  device_.component_->call_in_stream(device_.info_->index, native(), function, data);
}

void Stream::launch(const kernel::Job& job) const { device_.component_->launch(device_.info_->index, native(), job); }

bool Stream::is_capturing() const { return device_.component_->is_capturing(device_.info_->index, native()); }

Event Stream::record() const {
  void* const event = device_.component_->record_event(device_.info_->index, native());
  return {device_, device_.own(event, std::mem_fn(&Component::destroy_event))};
}

std::optional<Event> Stream::record_replays() const {
  void* const event = device_.component_->record_replays(device_.info_->index, native());
  return event == nullptr ? std::nullopt
                          : std::optional(Event(device_, device_.own(event, std::mem_fn(&Component::destroy_event))));
}

void Stream::after(const Event& event) const {
  // Contexts that chose different components cannot order each other's work, so the host must.
  if (event.device_.component_->innermost().name() != device_.component_->innermost().name()) {
    event.wait();
    return;
  }
  device_.component_->order_after(device_.info_->index, native(), event.native_.get());
}

void Stream::wait() const { device_.component_->wait_for_stream(device_.info_->index, native()); }

bool Event::ready() const { return device_.component_->is_ready(device_.info_->index, native_.get()); }

void Event::wait() const { device_.component_->wait_for_event(device_.info_->index, native_.get()); }

}  // namespace tenon::accelerator
