// NVIDIA GPUs, through the CUDA runtime.
#include <cuda_runtime_api.h>
#include <fmt/core.h>

#define GPU(name) cuda##name
#include <tenon/sdk/gpu_component.hpp>

#include "cuda_driver.hpp"

namespace {

using namespace tenon::accelerator;

constexpr unsigned char ptx[] = {
#include <CUDA_kernel.inc>
    0};

std::string version_text(int version) { return fmt::format("{}.{}", version / 1000, version % 1000 / 10); }

struct Cuda : cuda::Driver {
  using Properties = cudaDeviceProp;

  static constexpr gpu::Footprint footprint{.vendor = "NVIDIA",
                                            .variables = "CUDA_VISIBLE_DEVICES",
                                            .kernel_part = "/sys/module/nvidia",
                                            .control_node = "/dev/nvidiactl",
                                            .gpu_nodes = "/dev/nvidia",
                                            .first_gpu_node = 0};

  /// Not cudaSetDevice: going back with it would create a context on GPU 0 in a thread that had none.
  class Scope {
   public:
    Scope(Cuda& vendor, int device) : vendor_(&vendor), result_(vendor.push(device)) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() {
      if (result_ == CUDA_SUCCESS) {
        vendor_->pop();
      }
    }

    /// The two APIs number their errors alike.
    [[nodiscard]] cudaError_t status() const { return static_cast<cudaError_t>(result_); }

   private:
    Cuda* vendor_;
    CUresult result_;
  };

  static cudaError_t allocate_pinned(void** data, std::size_t bytes) {
    return cudaHostAlloc(data, bytes, cudaHostAllocPortable);
  }
  static cudaError_t release_pinned(void* data) { return cudaFreeHost(data); }

  static constexpr unsigned read_only = cudaHostRegisterReadOnly;
  static cudaError_t call_in_stream(cudaStream_t stream, void (*function)(void*), void* data) {
    return cudaLaunchHostFunc(stream, function, data);
  }

  static cudaError_t record_replays(cudaEvent_t event, cudaStream_t stream) {
    return cudaEventRecordWithFlags(event, stream, cudaEventRecordExternal);
  }

  static bool has_kernel() { return ptx[0] != 0; }
  cudaError_t load_kernel(void** function) const {
    return static_cast<cudaError_t>(load(ptx, "tenon_gather", function));
  }
  cudaError_t launch(void* function, unsigned blocks, cudaStream_t stream, void** arguments) const {
    return static_cast<cudaError_t>(Driver::launch(function, blocks, kernel::block_threads, stream, arguments));
  }

  static gpu::Symptoms symptoms(cudaError_t status) {
    int driver = 0;  // Stays 0 where there is none, which otherwise has the status of one that is too old.
    cudaDriverGetVersion(&driver);
    gpu::Symptoms symptoms{.status = gpu::describe(status),
                           .no_device = status == cudaErrorNoDevice,
                           .no_driver = status == cudaErrorInsufficientDriver && driver == 0};
    if (status == cudaErrorStubLibrary) {
      symptoms.known_fault = gpu::fault("libcuda.so.1 is the toolkit's stub, not a driver",
                                        "Take the toolkit's stubs directory out of LD_LIBRARY_PATH.");
    } else if (status == cudaErrorInsufficientDriver && driver != 0) {
      symptoms.known_fault = gpu::fault(
          fmt::format("the NVIDIA driver is too old: it is for CUDA {}, and this component was built with {}",
                      version_text(driver), version_text(CUDART_VERSION)),
          "Upgrade the driver, or build the component with an older toolkit.");
    } else if (status == cudaErrorSystemDriverMismatch) {
      symptoms.known_fault = gpu::fault("the NVIDIA kernel module and libcuda.so.1 are of different versions",
                                        "After a driver upgrade, reboot or reload the module.");
    } else if (status == cudaErrorInitializationError) {
      symptoms.known_fault = gpu::fault("CUDA cannot initialise, probably since this process was forked after it had",
                                        "Fork before the first use of a GPU, or start workers with spawn.");
    }
    return symptoms;
  }
};

}  // namespace

TENON_COMPONENT(
    gpu::GpuComponent<Cuda>,
    {.name = "cuda", .priority = 80, .summary = "NVIDIA GPUs", .version = TENON_VERSION, .hardware = gpu::nvidia_gpu});
