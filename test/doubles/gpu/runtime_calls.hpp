// The calls that the two runtimes share, defined against the vendor's own declarations.
// The includer defines GPU(name), `vendor`, `Properties`, `read_only` and `current_device()`.
#pragma once

#include <array>
#include <cstdio>
#include <type_traits>
#include <utility>

#include "test/doubles/gpu/fake_gpu.hpp"

namespace {

GPU(Error_t) result(int status) { return static_cast<GPU(Error_t)>(fake::outcome(status)); }

/// For a call that needs a context.
template <class Call>
GPU(Error_t)
on_current_device(Call call) {
  const auto machine = fake::enter();
  machine->set_up(current_device());
  if constexpr (std::is_void_v<decltype(call(*machine.machine, 0))>) {
    call(*machine.machine, current_device());
    return GPU(Success);
  } else {
    return result(call(*machine.machine, current_device()));
  }
}

GPU(Error_t) allocate(fake::Type type, void** data, size_t size) {
  return on_current_device([&](auto& machine, int device) { return machine.allocate(device, type, data, size); });
}

GPU(Error_t) release(void* data, bool from_host) {
  return on_current_device([&](auto& machine, int) { return machine.release(data, from_host); });
}

std::array<char, fake::device_count> functions;  // Each device has its own.

void* current_function() { return &functions.at(static_cast<size_t>(current_device())); }

GPU(Error_t) launch(const void* function, std::size_t threads, void* stream, void** arguments) {
  return on_current_device([&](auto& machine, int device) {
    const auto& job = *static_cast<tenon::accelerator::kernel::Job*>(arguments[0]);
    return function == &functions.at(static_cast<size_t>(device)) ? machine.launch(device, stream, threads, job)
                                                                  : fake::bad_handle;
  });
}

}  // namespace

// NOLINTBEGIN(misc-definitions-in-headers): each runtime's double includes this once.
extern "C" {

GPU(Error_t) GPU(GetLastError)() { return static_cast<GPU(Error_t)>(fake::take_last_error()); }
const char* GPU(GetErrorString)(GPU(Error_t) /*status*/) { return "imitated error"; }
GPU(Error_t) GPU(GetDeviceCount)(int* count) { return result(fake::Machine::count_devices(vendor, count)); }

GPU(Error_t) GPU(DriverGetVersion)(int* version) {
  *version = fake::setting("FAKE_DRIVER", 99000);
  return GPU(Success);
}

GPU(Error_t) GPU(GetDevice)(int* device) {
  *device = current_device();
  return GPU(Success);
}

GPU(Error_t) GPU(GetDeviceProperties)(Properties* properties, int device) {
  std::snprintf(properties->name, sizeof properties->name, "Imitation %d", device);
  properties->totalGlobalMem = fake::device_memory;
  return GPU(Success);
}

GPU(Error_t) GPU(DeviceGetPCIBusId)(char* address, int room, int device) {
  std::snprintf(address, static_cast<size_t>(room), "%s", fake::Machine::pci_address(device).c_str());
  return GPU(Success);
}

GPU(Error_t) GPU(Malloc)(void** data, size_t size) { return allocate(fake::Type::device, data, size); }
GPU(Error_t) GPU(MallocManaged)(void** data, size_t size, unsigned /*flags*/) {
  return allocate(fake::Type::managed, data, size);
}
GPU(Error_t) GPU(Free)(void* data) { return release(data, false); }

GPU(Error_t) GPU(HostRegister)(void* data, size_t size, unsigned flags) {
  const bool needs_writing = (flags & read_only) != read_only;
  return on_current_device(
      [&](auto& machine, int device) { return machine.register_memory(device, data, size, needs_writing); });
}

GPU(Error_t) GPU(HostGetDevicePointer)(void** seen, void* data, unsigned /*flags*/) {
  *seen = data;
  return on_current_device(
      [&](auto& machine, int) { return machine.find(data) != nullptr ? fake::ok : fake::bad_value; });
}

GPU(Error_t) GPU(DeviceSynchronize)() {
  return on_current_device([&](auto& machine, int device) { return machine.synchronize(device); });
}

GPU(Error_t) GPU(ThreadExchangeStreamCaptureMode)(GPU(StreamCaptureMode) * mode) {
  const bool was_relaxed = std::exchange(fake::is_relaxed(), *mode == GPU(StreamCaptureModeRelaxed));
  *mode = was_relaxed ? GPU(StreamCaptureModeRelaxed) : GPU(StreamCaptureModeGlobal);
  return GPU(Success);
}

GPU(Error_t) GPU(StreamIsCapturing)(GPU(Stream_t) stream, GPU(StreamCaptureStatus) * status) {
  return on_current_device([&](auto& machine, int device) {
    *status = machine.is_capturing(device, stream) ? GPU(StreamCaptureStatusActive) : GPU(StreamCaptureStatusNone);
  });
}

GPU(Error_t) GPU(StreamBeginCapture)(GPU(Stream_t) stream, GPU(StreamCaptureMode) /*mode*/) {
  return on_current_device([&](auto& machine, int device) { machine.begin_capture(device, stream); });
}

GPU(Error_t) GPU(StreamEndCapture)(GPU(Stream_t) stream, GPU(Graph_t) * graph) {
  return on_current_device(
      [&](auto& machine, int device) { *graph = reinterpret_cast<GPU(Graph_t)>(machine.end_capture(device, stream)); });
}

GPU(Error_t) GPU(GraphInstantiateWithFlags)(GPU(GraphExec_t) * made, GPU(Graph_t) graph, unsigned long long /*flags*/) {
  *made = reinterpret_cast<GPU(GraphExec_t)>(graph);
  return GPU(Success);
}

GPU(Error_t) GPU(GraphLaunch)(GPU(GraphExec_t) graph, GPU(Stream_t) stream) {
  return on_current_device(
      [&](auto& machine, int device) { machine.replay(device, stream, *reinterpret_cast<fake::Graph*>(graph)); });
}

GPU(Error_t) GPU(LaunchHostFunc)(GPU(Stream_t) stream, GPU(HostFn_t) function, void* data) {
  return on_current_device([&](auto& machine, int device) { machine.call(device, stream, [=] { function(data); }); });
}

GPU(Error_t) GPU(HostUnregister)(void* data) {
  return on_current_device([&](auto& machine, int) { machine.unregister_memory(data); });
}

GPU(Error_t) GPU(MemcpyAsync)(void* to, const void* from, size_t size, GPU(MemcpyKind) /*kind*/, GPU(Stream_t) stream) {
  return on_current_device([&](auto& machine, int device) { return machine.copy(device, stream, to, from, size); });
}

GPU(Error_t) GPU(MemsetAsync)(void* to, int value, size_t size, GPU(Stream_t) stream) {
  return on_current_device([&](auto& machine, int device) { return machine.fill(device, stream, to, value, size); });
}

GPU(Error_t) GPU(StreamCreateWithFlags)(GPU(Stream_t) * stream, unsigned /*flags*/) {
  return on_current_device(
      [&](auto& machine, int device) { *stream = static_cast<GPU(Stream_t)>(machine.create_stream(device)); });
}

GPU(Error_t) GPU(StreamDestroy)(GPU(Stream_t) stream) {
  return on_current_device([&](auto& machine, int) { machine.destroy_stream(stream); });
}

GPU(Error_t) GPU(StreamSynchronize)(GPU(Stream_t) stream) {
  return on_current_device([&](auto& machine, int device) { machine.synchronize(device, stream); });
}

GPU(Error_t) GPU(StreamWaitEvent)(GPU(Stream_t) stream, GPU(Event_t) event, unsigned /*flags*/) {
  return on_current_device([&](auto& machine, int device) { machine.order_after(device, stream, event); });
}

GPU(Error_t) GPU(EventCreateWithFlags)(GPU(Event_t) * event, unsigned /*flags*/) {
  return on_current_device(
      [&](auto& machine, int device) { *event = static_cast<GPU(Event_t)>(machine.create_event(device)); });
}

GPU(Error_t) GPU(EventDestroy)(GPU(Event_t) event) {
  return on_current_device([&](auto& machine, int) { machine.destroy_event(event); });
}

GPU(Error_t) GPU(EventRecord)(GPU(Event_t) event, GPU(Stream_t) stream) {
  return on_current_device([&](auto& machine, int device) { return machine.record(device, event, stream); });
}

GPU(Error_t) GPU(EventQuery)(GPU(Event_t) event) {
  return on_current_device([&](auto& machine, int) { return machine.query(event); });
}

GPU(Error_t) GPU(EventSynchronize)(GPU(Event_t) event) {
  return on_current_device([&](auto& machine, int) { machine.wait_for(event); });
}
}
// NOLINTEND(misc-definitions-in-headers)
