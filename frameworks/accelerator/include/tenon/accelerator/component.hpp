// What an `accelerator` component provides. Handles, argument checks and locality are the framework's.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include <tenon/accelerator/device.hpp>
#include <tenon/accelerator/kernel.hpp>
#include <tenon/base/component.hpp>

namespace tenon::accelerator {

/// `device` is the index of one of `devices()`, no size is 0, and a null stream is the default one.
/// Every call leaves the thread's current device as it was. `query()` must not set any device up.
class TENON_API Component : public tenon::Component {
 public:
  static constexpr std::string_view framework_name = "accelerator";
  static constexpr int framework_abi = 1;

  using tenon::Component::Component;

  /// Not empty, and the same for as long as the component lives.
  [[nodiscard]] virtual std::span<const DeviceInfo> devices() const = 0;
  virtual Allocation locate(const void* pointer) = 0;

  /// `kind` is `device` or `pinned`.
  virtual void* allocate(int device, Kind kind, std::size_t bytes) = 0;
  virtual void release(int device, Kind kind, void* data) = 0;
  virtual void pin(int device, void* data, std::size_t bytes) = 0;
  virtual void unpin(int device, void* data) = 0;

  virtual void copy(int device, void* stream, void* to, const void* from, std::size_t bytes) = 0;
  virtual void fill(int device, void* stream, void* to, std::byte value, std::size_t bytes) = 0;

  // The defaults of the rest suit a component whose work has finished when the call returns.

  virtual void* create_stream(int /*device*/) { return nullptr; }
  virtual void destroy_stream(int /*device*/, void* /*stream*/) {}
  virtual void wait_for_stream(int /*device*/, void* /*stream*/) {}

  /// A new event, after the stream's work so far.
  virtual void* record_event(int /*device*/, void* /*stream*/) { return nullptr; }
  virtual void destroy_event(int /*device*/, void* /*event*/) {}
  virtual bool is_ready(int /*device*/, void* /*event*/) { return true; }
  virtual void wait_for_event(int /*device*/, void* /*event*/) {}
  /// The event may be another device's.
  virtual void order_after(int /*device*/, void* /*stream*/, void* /*event*/) {}
  virtual void wait_for_device(int /*device*/) {}

  /// Calls `function(data)` on the host when the stream gets there. Later work waits for it.
  virtual void call_in_stream(int device, void* stream, void (*function)(void*), void* data) {
    wait_for_stream(device, stream);
    function(data);
  }
  /// Whether the stream's work is being recorded in a graph, and not run. Every other call must be allowed meanwhile.
  virtual bool is_capturing(int /*device*/, void* /*stream*/) { return false; }

  /// During a capture: a new event that each replay of the graph records at this point. Null if there is no such thing.
  virtual void* record_replays(int /*device*/, void* /*stream*/) { return nullptr; }

  // With these three, the device reads a pinned table by itself. Without them, the host stages its rows.

  /// Readies the code in <tenon/accelerator/kernel.hpp>. Returns why it cannot, or nothing. It may be called again.
  virtual std::string load_kernel(int /*device*/) { return name() + " has no kernel"; }
  /// Like `pin`, and undone by `unpin`. Returns the address at which the device sees `data`.
  virtual void* map(int device, void* data, std::size_t bytes, bool /*is_read_only*/) {
    pin(device, data, bytes);
    return data;
  }
  /// Calls `kernel::run(job, thread)` for each thread below `job.threads`, as part of the stream's work.
  virtual void launch(int /*device*/, void* /*stream*/, const kernel::Job& /*job*/) {
    throw Error(Code::unsupported, name() + " has no kernel", 0, name());
  }
};

TENON_API const Framework& framework();

/// Why the device that a user asked for is not there: `complaint`, followed by every component's state and reason.
TENON_API Error absence(const Context& context, Code code, std::string_view complaint);

}  // namespace tenon::accelerator
