// The CUDA runtime and driver.
#include <array>
#include <vector>

#include <cuda.h>
#include <cuda_runtime_api.h>

namespace {

constexpr const char* vendor = "cuda";
using Properties = cudaDeviceProp;
constexpr unsigned read_only = cudaHostRegisterReadOnly;

std::array<int, 2> contexts{0, 1};  // A context is a pointer to its device's number.
thread_local std::vector<int> context_stack;

int current_device() { return context_stack.empty() ? 0 : context_stack.back(); }

}  // namespace

#define GPU(name) cuda##name
#include "test/doubles/gpu/runtime_calls.hpp"

extern "C" {

// Since CUDA 12 it makes the context at once.
cudaError_t cudaSetDevice(int device) {
  context_stack.resize(std::max<size_t>(context_stack.size(), 1));
  context_stack.back() = device;
  return on_current_device([](auto&, int) {});
}

cudaError_t cudaHostAlloc(void** data, size_t size, unsigned /*flags*/) {
  return allocate(fake::Type::pinned, data, size);
}
cudaError_t cudaMemcpy(void* to, const void* from, size_t size, cudaMemcpyKind kind) {
  const cudaError_t status = cudaMemcpyAsync(to, from, size, kind, nullptr);
  return status == cudaSuccess ? cudaStreamSynchronize(nullptr) : status;
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  return on_current_device([&](auto& machine, int device) {
    return flags == cudaEventRecordExternal ? machine.record_replays(device, event, stream)
                                            : machine.record(device, event, stream);
  });
}

cudaError_t cudaFreeHost(void* data) { return release(data, true); }

CUresult cuDeviceGet(CUdevice* handle, int device) {
  *handle = device;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  fake::enter()->set_up(device);
  *context = reinterpret_cast<CUcontext>(&contexts.at(static_cast<size_t>(device)));
  return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
  context_stack.push_back(*reinterpret_cast<int*>(context));
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  *context = reinterpret_cast<CUcontext>(&contexts.at(static_cast<size_t>(context_stack.at(context_stack.size() - 1))));
  context_stack.pop_back();
  return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule* /*module*/, const void* image) {
  return static_cast<CUresult>(fake::Machine::load_kernel(image, ".entry tenon_gather("));
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule /*module*/, const char* /*name*/) {
  *function = static_cast<CUfunction>(current_function());
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned /*y*/, unsigned /*z*/, unsigned threads,
                        unsigned /*y*/, unsigned /*z*/, unsigned /*shared*/, CUstream stream, void** arguments,
                        void** /*extra*/) {
  return static_cast<CUresult>(launch(function, size_t{blocks} * threads, stream, arguments));
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** answers, CUdeviceptr pointer) {
  const auto machine = fake::enter();
  const fake::Block* const found = machine->find(reinterpret_cast<void*>(pointer));
  const fake::Block block = found == nullptr ? fake::Block{} : *found;
  const bool on_host = block.type == fake::Type::pinned || block.type == fake::Type::registered;
  for (unsigned i = 0; i < count; ++i) {
    switch (attributes[i]) {
      case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        *static_cast<unsigned*>(answers[i]) = found == nullptr ? 0
                                              : on_host        ? CU_MEMORYTYPE_HOST
                                                               : CU_MEMORYTYPE_DEVICE;
        break;
      case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        *static_cast<unsigned*>(answers[i]) = block.type == fake::Type::managed ? 1 : 0;
        break;
      case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        *static_cast<int*>(answers[i]) = found == nullptr ? CU_DEVICE_INVALID : block.device;
        break;
      case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        *static_cast<void**>(answers[i]) = block.start;
        break;
      case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        *static_cast<size_t*>(answers[i]) = block.size;
        break;
      default:
        return CUDA_ERROR_INVALID_VALUE;
    }
  }
  return CUDA_SUCCESS;
}
}
