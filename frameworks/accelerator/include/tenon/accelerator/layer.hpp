// For `accelerator` components that wrap another.
#pragma once

#include <tenon/accelerator/component.hpp>

namespace tenon::accelerator {

/// Forwards every call, so a layer overrides only what it needs. Declare it with `.layer = true`.
class Layer : public Component {
 public:
  using Component::Component;

  [[nodiscard]] std::span<const DeviceInfo> devices() const override { return wrapped().devices(); }
  Allocation locate(const void* pointer) override { return wrapped().locate(pointer); }
  void* allocate(int device, Kind kind, std::size_t bytes) override { return wrapped().allocate(device, kind, bytes); }
  void release(int device, Kind kind, void* data) override { wrapped().release(device, kind, data); }
  void pin(int device, void* data, std::size_t bytes) override { wrapped().pin(device, data, bytes); }
  void unpin(int device, void* data) override { wrapped().unpin(device, data); }
  void copy(int device, void* stream, void* to, const void* from, std::size_t bytes) override {
    wrapped().copy(device, stream, to, from, bytes);
  }
  void fill(int device, void* stream, void* to, std::byte value, std::size_t bytes) override {
    wrapped().fill(device, stream, to, value, bytes);
  }

  void* create_stream(int device) override { return wrapped().create_stream(device); }
  void destroy_stream(int device, void* stream) override { wrapped().destroy_stream(device, stream); }
  void wait_for_stream(int device, void* stream) override { wrapped().wait_for_stream(device, stream); }
  void* record_event(int device, void* stream) override { return wrapped().record_event(device, stream); }
  void destroy_event(int device, void* event) override { wrapped().destroy_event(device, event); }
  bool is_ready(int device, void* event) override { return wrapped().is_ready(device, event); }
  void wait_for_event(int device, void* event) override { wrapped().wait_for_event(device, event); }
  void order_after(int device, void* stream, void* event) override { wrapped().order_after(device, stream, event); }
  void wait_for_device(int device) override { wrapped().wait_for_device(device); }
  void call_in_stream(int device, void* stream, void (*function)(void*), void* data) override {
    wrapped().call_in_stream(device, stream, function, data);
  }
  bool is_capturing(int device, void* stream) override { return wrapped().is_capturing(device, stream); }
  void* record_replays(int device, void* stream) override { return wrapped().record_replays(device, stream); }

  std::string load_kernel(int device) override { return wrapped().load_kernel(device); }
  void* map(int device, void* data, std::size_t bytes, bool is_read_only) override {
    return wrapped().map(device, data, bytes, is_read_only);
  }
  void launch(int device, void* stream, const kernel::Job& job) override { wrapped().launch(device, stream, job); }

 private:
  [[nodiscard]] Component& wrapped() const { return next<Component>(); }
};

}  // namespace tenon::accelerator
