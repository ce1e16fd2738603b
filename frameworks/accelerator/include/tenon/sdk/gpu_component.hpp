// What CUDA and HIP share, which is nearly everything: their calls differ in the prefix.
//
// Include the vendor's header and define GPU(name) to add its prefix first. `Vendor` supplies what really differs:
//   footprint, Properties, symptoms(status), start(count), locate(pointer), allocate_pinned, release_pinned,
//   read_only (a flag of HostRegister), call_in_stream, has_kernel(), load_kernel(&function), launch,
//   perhaps record_replays(event, stream),
//   and Scope(vendor, device), which makes a device current for as long as it lives.
#pragma once

#include <array>
#include <cstring>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include <tenon/accelerator/component.hpp>
#include <tenon/sdk/fork.hpp>
#include <tenon/sdk/gpu_diagnosis.hpp>
#include <tenon/sdk/text.hpp>

#ifdef GPU

namespace tenon::accelerator::gpu {

using Status = GPU(Error_t);

/// Also clears the thread's last error, which the application would otherwise take for one of its own.
inline std::string describe(Status status) {
  (void)GPU(GetLastError)();
  return GPU(GetErrorString)(status) + (" (" + std::to_string(static_cast<int>(status)) + ")");
}

template <class Vendor>
class GpuComponent final : public Component {
 public:
  using Component::Component;

  Rank query() override {
    if (const auto& earlier = started_in(); earlier && !earlier->is_here()) {
      return faulty("this process was forked after the GPU runtime had started", fork_remedy);
    }
    int count = 0;  // A call that fails may leave it unwritten.
    const Status status = GPU(GetDeviceCount)(&count);
    if (status != GPU(Success) || count == 0) {
      return diagnose(Vendor::footprint, Vendor::symptoms(status == GPU(Success) ? GPU(ErrorNoDevice) : status));
    }
    started_in().emplace();
    vendor_.start(count);
    for (int index = 0; index < count; ++index) {
      devices_.push_back(inspect(index));
    }
    return qualified(list_devices(devices_));
  }

  [[nodiscard]] std::span<const DeviceInfo> devices() const override { return devices_; }

  Allocation locate(const void* pointer) override {
    require_unforked();
    return vendor_.locate(pointer);
  }

  void* allocate(int device, Kind kind, std::size_t bytes) override {
    void* data = nullptr;
    const bool pinned = kind == Kind::pinned;
    on(device, "allocate " + std::to_string(bytes) + (pinned ? " bytes of pinned memory" : " bytes of device memory"),
       [&] { return pinned ? Vendor::allocate_pinned(&data, bytes) : GPU(Malloc)(&data, bytes); });
    return data;
  }

  void release(int device, Kind kind, void* data) override {
    on(device, "free memory", [&] { return kind == Kind::pinned ? Vendor::release_pinned(data) : GPU(Free)(data); });
  }

  void pin(int device, void* data, std::size_t bytes) override {
    // HIP would accept it, and unpinning either would then unpin both.
    if (locate(data).kind != Kind::host || locate(static_cast<std::byte*>(data) + bytes - 1).kind != Kind::host) {
      throw Error(Code::invalid_argument, "cannot pin memory: part of it is pinned already, or is a device's", 0,
                  name());
    }
    on(device, "pin memory", [&] { return GPU(HostRegister)(data, bytes, GPU(HostRegisterPortable)); });
  }

  void unpin(int device, void* data) override {
    on(device, "unpin memory", [&] { return GPU(HostUnregister)(data); });
  }

  void copy(int device, void* stream, void* to, const void* from, std::size_t bytes) override {
    on(device, "copy", [&] { return GPU(MemcpyAsync)(to, from, bytes, GPU(MemcpyDefault), as_stream(stream)); });
  }

  void fill(int device, void* stream, void* to, std::byte value, std::size_t bytes) override {
    // The runtimes fill only memory that they know.
    if (locate(to).kind == Kind::host) {
      wait_for_stream(device, stream);
      std::memset(to, static_cast<int>(value), bytes);
      return;
    }
    on(device, "fill memory", [&] { return GPU(MemsetAsync)(to, static_cast<int>(value), bytes, as_stream(stream)); });
  }

  void* create_stream(int device) override {
    GPU(Stream_t) stream = nullptr;
    on(device, "create a stream", [&] { return GPU(StreamCreateWithFlags)(&stream, GPU(StreamNonBlocking)); });
    return stream;
  }

  void destroy_stream(int device, void* stream) override {
    on(device, "destroy a stream", [&] { return GPU(StreamDestroy)(as_stream(stream)); });
  }

  void wait_for_stream(int device, void* stream) override {
    on(device, "finish a stream's work", [&] { return GPU(StreamSynchronize)(as_stream(stream)); });
  }

  void* record_event(int device, void* stream) override {
    return new_event(device, [&](GPU(Event_t) event) { return GPU(EventRecord)(event, as_stream(stream)); });
  }

  void* record_replays(int device, void* stream) override {
    if constexpr (requires { &Vendor::record_replays; }) {
      return new_event(device, [&](GPU(Event_t) event) { return Vendor::record_replays(event, as_stream(stream)); });
    }
    return nullptr;
  }

  void destroy_event(int device, void* event) override {
    on(device, "destroy an event", [&] { return GPU(EventDestroy)(as_event(event)); });
  }

  bool is_ready(int device, void* event) override {
    bool ready = true;
    on(device, "query an event", [&] {
      const Status status = GPU(EventQuery)(as_event(event));
      if (status != GPU(ErrorNotReady)) {
        return status;
      }
      ready = false;
      (void)GPU(GetLastError)();
      return GPU(Success);
    });
    return ready;
  }

  void wait_for_event(int device, void* event) override {
    on(device, "wait for an event", [&] { return GPU(EventSynchronize)(as_event(event)); });
  }

  void order_after(int device, void* stream, void* event) override {
    on(device, "make a stream wait", [&] { return GPU(StreamWaitEvent)(as_stream(stream), as_event(event), 0); });
  }

  void wait_for_device(int device) override {
    on(device, "finish its work", [] { return GPU(DeviceSynchronize)(); });
  }

  void call_in_stream(int device, void* stream, void (*function)(void*), void* data) override {
    on(device, "put a host function into a stream",
       [&] { return Vendor::call_in_stream(as_stream(stream), function, data); });
  }

  bool is_capturing(int device, void* stream) override {
    auto status = GPU(StreamCaptureStatusNone);
    on(device, "ask about a stream", [&] { return GPU(StreamIsCapturing)(as_stream(stream), &status); });
    return status != GPU(StreamCaptureStatusNone);
  }

  std::string load_kernel(int device) override try {
    if (!Vendor::has_kernel()) {
      return name() + " was built without clang, and so has no kernel";
    }
    require_unforked();
    const std::scoped_lock lock(mutex_);
    if (void*& function = kernels_[device]; function == nullptr) {
      on(device, "load the kernel", [&] { return vendor_.load_kernel(&function); });
    }
    return {};
  } catch (const Error& error) {
    return error.code() == Code::forked ? throw : error.what();
  }

  void* map(int device, void* data, std::size_t bytes, bool is_read_only) override {
    const unsigned flags =
        GPU(HostRegisterPortable) | GPU(HostRegisterMapped) | (is_read_only ? Vendor::read_only : 0U);
    void* seen = nullptr;
    on(device, is_read_only ? "register a read-only mapping of a file" : "register memory", [&] {
      if (const Status status = GPU(HostRegister)(data, bytes, flags); status != GPU(Success)) {
        return status;
      }
      const Status status = GPU(HostGetDevicePointer)(&seen, data, 0);
      if (status != GPU(Success)) {
        (void)GPU(HostUnregister)(data);
      }
      return status;
    });
    return seen;
  }

  void launch(int device, void* stream, const kernel::Job& job) override {
    kernel::Job argument = job;
    std::array<void*, 1> arguments{&argument};
    const auto blocks = static_cast<unsigned>(job.threads / kernel::block_threads);
    on(device, "launch the kernel",
       [&] { return vendor_.launch(kernel_of(device), blocks, as_stream(stream), arguments.data()); });
  }

 private:
  /// While any thread captures a graph, the runtime refuses to allocate or to query, unless this thread opts out.
  class RelaxedCapture {
   public:
    RelaxedCapture() { (void)GPU(ThreadExchangeStreamCaptureMode)(&mode_); }
    RelaxedCapture(const RelaxedCapture&) = delete;
    RelaxedCapture& operator=(const RelaxedCapture&) = delete;
    ~RelaxedCapture() { (void)GPU(ThreadExchangeStreamCaptureMode)(&mode_); }

   private:
    GPU(StreamCaptureMode) mode_ = GPU(StreamCaptureModeRelaxed);
  };

  static constexpr const char* fork_remedy = "Fork before the first use of a GPU, or start workers with spawn.";

  static auto as_stream(void* stream) { return static_cast<GPU(Stream_t)>(stream); }
  static auto as_event(void* event) { return static_cast<GPU(Event_t)>(event); }

  /// The process in which the runtime started, for any context. Only `query()` uses it, under the SetupLock.
  static std::optional<sdk::ForkGuard>& started_in() {
    static std::optional<sdk::ForkGuard> fork_guard;
    return fork_guard;
  }

  template <class Record>
  void* new_event(int device, Record record) {
    GPU(Event_t) event = nullptr;
    on(device, "record an event", [&] {
      if (const Status status = GPU(EventCreateWithFlags)(&event, GPU(EventDisableTiming)); status != GPU(Success)) {
        return status;
      }
      const Status status = record(event);
      if (status != GPU(Success)) {
        (void)GPU(EventDestroy)(event);
      }
      return status;
    });
    return event;
  }

  void* kernel_of(int device) {
    const std::scoped_lock lock(mutex_);
    return kernels_[device];
  }

  DeviceInfo inspect(int index) const {
    typename Vendor::Properties properties{};
    std::array<char, 32> address{};
    check(GPU(GetDeviceProperties)(&properties, index), index, "read the properties");
    check(GPU(DeviceGetPCIBusId)(address.data(), address.size(), index), index, "read the PCI address");
    return {.index = index,
            .name = properties.name,
            .memory = properties.totalGlobalMem,
            .pci_address = sdk::lower(address.data())};
  }

  void require_unforked() const {
    if (!fork_guard_.is_here()) {
      throw Error(Code::forked, name() + " cannot be used in a process forked after it had started. " + fork_remedy, 0,
                  name());
    }
  }

  template <class Call>
  void on(int device, std::string_view action, Call call) {
    require_unforked();
    const typename Vendor::Scope scope(vendor_, device);
    check(scope.status(), device, "set the device up");
    const RelaxedCapture relaxed;
    check(call(), device, action);
  }

  void check(Status status, int device, std::string_view action) const {
    if (status == GPU(Success)) {
      return;
    }
    const bool misuse = status == GPU(ErrorInvalidValue) || status == GPU(ErrorInvalidResourceHandle) ||
                        status == GPU(ErrorHostMemoryAlreadyRegistered);
    const Code code = status == GPU(ErrorMemoryAllocation) ? Code::out_of_memory
                      : misuse                             ? Code::invalid_argument
                                                           : Code::io;
    const char* const hint =
        status == GPU(ErrorInvalidResourceHandle) ? "; is the stream another GPU's, or destroyed?" : "";
    throw Error(code,
                "GPU " + std::to_string(device) + ": cannot " + std::string(action) + ": " + describe(status) + hint,
                static_cast<int>(status), name());
  }

  Vendor vendor_;
  std::vector<DeviceInfo> devices_;
  sdk::ForkGuard fork_guard_;
  std::mutex mutex_;
  std::map<int, void*> kernels_;  // Their modules stay loaded, since a graph may outlast the component.
};

}  // namespace tenon::accelerator::gpu

#endif
