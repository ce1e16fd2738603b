// GPUs and their memory. On a node without one, the same calls work on host memory.
//
// All of it is thread-safe, throws `Error`, keeps its context alive, and leaves the thread's current device as it was.
// In a child forked after a GPU runtime has started, calls that need it throw `Code::forked`, and destructors do
// nothing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <tenon/base/context.hpp>
#include <tenon/base/error.hpp>

namespace tenon::accelerator {

class Component;
struct Counters;
class Event;
class Memory;
class Stream;
namespace kernel {
struct Job;
}

/// The index of the one device that a node without a GPU has.
inline constexpr int host_device = -1;

struct DeviceInfo {
  int index = host_device;  ///< As the vendor's runtime counts, so after CUDA_VISIBLE_DEVICES and its like.
  std::string name{};
  std::uint64_t memory = 0;
  std::string pci_address{};  ///< As in "0000:3b:00.0", or empty.
};

struct Locality {
  int numa_node = -1;            ///< -1 where none is nearer than the rest.
  std::vector<unsigned> cpus{};  ///< The nearest ones.
};

enum class Kind {
  host,     ///< Ordinary memory, or an address that the runtime does not know.
  pinned,   ///< Host memory that a device can reach directly.
  device,   ///< The host must not touch it.
  managed,  ///< The runtime moves it to whoever touches it.
};

/// What a pointer points into. For `Kind::host` nothing else is known.
struct Allocation {
  Kind kind = Kind::host;
  int device = host_device;
  void* base = nullptr;
  std::size_t size = 0;
};

/// Works for the application's own allocations too, and for any address within one.
[[nodiscard]] TENON_API Allocation locate(const Context& context, const void* pointer);

/// Whether it is `cudaStreamPerThread` or `hipStreamPerThread`, which is another stream in each thread.
inline bool is_per_thread(const void* stream) { return reinterpret_cast<std::uintptr_t>(stream) == 2; }

/// A light handle. The runtime sets the device up on the first call that needs it.
class TENON_API Device {
 public:
  /// Throws `Code::unavailable`, with every component's reason, if there is no such device.
  Device(const Context& context, int index);

  /// The GPUs, or else the host device. Never empty.
  [[nodiscard]] static std::vector<Device> all(const Context& context);
  /// The one near the most CPUs that the calling thread may run on, and the first of equals.
  [[nodiscard]] static Device nearest(const Context& context);

  [[nodiscard]] const DeviceInfo& info() const noexcept { return *info_; }
  [[nodiscard]] Locality locality() const;

  [[nodiscard]] Memory allocate(std::size_t bytes) const;
  [[nodiscard]] Memory allocate_pinned(std::size_t bytes) const;
  /// Pins the caller's memory, which must outlive the result.
  [[nodiscard]] Memory pin(void* data, std::size_t bytes) const;
  /// The same for a kernel to read. The result's `data()` is where the device sees it.
  [[nodiscard]] Memory map(void* data, std::size_t bytes, bool is_read_only) const;
  /// Call it before `Stream::launch`. Returns why the device cannot run the kernel, or nothing.
  [[nodiscard]] std::string load_kernel() const;
  /// Blocks until the work of all its streams has finished, the application's too. It fails while one is captured.
  void wait() const;

  /// These two run on the default stream, and have finished when they return.
  void copy(void* to, const void* from, std::size_t bytes) const;
  void fill(void* to, std::byte value, std::size_t bytes) const;

  /// It does not wait for the default stream.
  [[nodiscard]] Stream make_stream() const;
  /// Borrows the application's `cudaStream_t` or `hipStream_t` of this device. Null is the default stream.
  [[nodiscard]] Stream borrow_stream(void* native) const;

 private:
  friend class Event;
  friend class Stream;

  [[nodiscard]] Memory allocate(Kind kind, std::size_t bytes) const;
  [[nodiscard]] Memory map_whole(std::byte* data, std::size_t bytes, bool is_read_only) const;
  /// Owns `handle`, and with it a copy of this device.
  template <class Release>
  [[gnu::visibility("hidden")]] std::shared_ptr<void> own(void* handle, Release release) const;

  Context context_;
  Component* component_;
  Counters* counters_;
  const DeviceInfo* info_ = nullptr;
};

/// Copies share the memory, and the last one frees or unpins it. Work that uses it must have finished by then.
class TENON_API Memory {
 public:
  Memory() = default;

  [[nodiscard]] std::byte* data() const noexcept { return static_cast<std::byte*>(data_.get()); }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  /// `device` or `pinned`.
  [[nodiscard]] Kind kind() const noexcept { return kind_; }

 private:
  friend class Device;
  Memory(std::shared_ptr<void> data, std::size_t size, Kind kind) : data_(std::move(data)), size_(size), kind_(kind) {}

  std::shared_ptr<void> data_;
  std::size_t size_ = 0;
  Kind kind_ = Kind::pinned;
};

/// A point in a stream.
class TENON_API Event {
 public:
  /// Whether the stream has got there.
  [[nodiscard]] bool ready() const;
  void wait() const;

 private:
  friend class Stream;
  Event(Device device, std::shared_ptr<void> native) : device_(std::move(device)), native_(std::move(native)) {}

  Device device_;
  std::shared_ptr<void> native_;
};

/// Work that runs in order, perhaps after the call has returned; its memory must stay as it is until then.
/// Copies share the stream. Unless it is borrowed, the last one waits for its work.
class TENON_API Stream {
 public:
  /// In any direction, between ranges that do not overlap.
  void copy(void* to, const void* from, std::size_t bytes) const;
  void fill(void* to, std::byte value, std::size_t bytes) const;
  /// Calls `function(data)` on one of the runtime's threads. It must not throw, or use a GPU.
  void call(void (*function)(void*), void* data) const;
  void launch(const kernel::Job& job) const;
  /// Whether its work is being recorded in a graph, and not run.
  [[nodiscard]] bool is_capturing() const;

  /// The point after all the work so far.
  [[nodiscard]] Event record() const;
  /// During a capture: that point in the latest replay of the graph. Nothing if the runtime cannot tell.
  [[nodiscard]] std::optional<Event> record_replays() const;
  /// Makes later work wait for `event`, without blocking the caller, unless it is another component's.
  void after(const Event& event) const;
  /// Blocks until the work so far has finished.
  void wait() const;

  /// The `cudaStream_t` or `hipStream_t`.
  [[nodiscard]] void* native() const noexcept { return native_.get(); }

 private:
  friend class Device;
  Stream(Device device, std::shared_ptr<void> native) : device_(std::move(device)), native_(std::move(native)) {}

  Device device_;
  std::shared_ptr<void> native_;
};

}  // namespace tenon::accelerator
