// AMD GPUs, through HIP.
#include <fcntl.h>
#include <link.h>

#include <atomic>
#include <cerrno>

#include <fmt/core.h>
#include <hip/hip_runtime_api.h>

#define GPU(name) hip##name
#include <tenon/sdk/gpu_component.hpp>

namespace {

using namespace tenon::accelerator;

// A code object for each GPU that the compiler knew.
alignas(4096) constexpr unsigned char code_objects[] = {
#include <ROCM_kernel.inc>
    0};

/// PyTorch's wheels bring a HIP runtime of their own, and neither knows the other's memory or streams.
void refuse_second_runtime() {
  static std::atomic<unsigned long long> loads_when_checked = 0;
  struct Search {
    unsigned long long loads = 0;
    std::vector<std::string> runtimes{};
  } search;
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t /*size*/, void* data) {
        auto& it = *static_cast<Search*>(data);
        if (std::string_view(library->dlpi_name).find("/libamdhip64") != std::string_view::npos) {
          it.runtimes.push_back(tenon::sdk::printable(library->dlpi_name));
        }
        it.loads = library->dlpi_adds;
        return it.loads == loads_when_checked ? 1 : 0;
      },
      &search);
  if (search.runtimes.size() > 1) {
    throw tenon::Error(
        tenon::Code::unavailable,
        fmt::format("this process has loaded two HIP runtimes, which cannot use each other's memory: {}. "
                    "Build Tenon against the one that the application uses",
                    tenon::sdk::join(search.runtimes, " and ")),
        0, "accelerator/rocm");
  }
  loads_when_checked = search.loads;
}

struct Rocm {
  using Properties = hipDeviceProp_t;

  static constexpr gpu::Footprint footprint{
      .vendor = "AMD",
      .variables = "ROCR_VISIBLE_DEVICES,HIP_VISIBLE_DEVICES,CUDA_VISIBLE_DEVICES,GPU_DEVICE_ORDINAL",
      .kernel_part = "/sys/class/kfd",
      .control_node = "/dev/kfd",
      .gpu_nodes = "/dev/dri/renderD",
      .first_gpu_node = 128};

  class Scope {
   public:
    Scope(Rocm& /*vendor*/, int device) : status_(hipGetDevice(&previous_)) {
      switched_ = status_ == hipSuccess && previous_ != device;
      status_ = switched_ ? hipSetDevice(device) : status_;
    }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() {
      if (switched_) {
        (void)hipSetDevice(previous_);
      }
    }

    [[nodiscard]] hipError_t status() const { return status_; }

   private:
    int previous_ = 0;
    hipError_t status_;
    bool switched_ = false;
  };

  static void start(int /*device_count*/) {}

  static hipError_t allocate_pinned(void** data, std::size_t bytes) {
    return hipHostMalloc(data, bytes, hipHostMallocPortable);
  }
  static hipError_t release_pinned(void* data) { return hipHostFree(data); }

#ifdef hipHostRegisterReadOnly
  static constexpr unsigned read_only = hipHostRegisterReadOnly;
#else
  static constexpr unsigned read_only = 0;
#endif

  static hipError_t call_in_stream(hipStream_t stream, void (*function)(void*), void* data) {
#if HIP_VERSION >= 50400000
    return hipLaunchHostFunc(stream, function, data);
#else
    // Such a callback cannot be captured in a graph.
    using Call = std::pair<void (*)(void*), void*>;
    const auto run = [](hipStream_t /*stream*/, hipError_t /*status*/, void* given) {
      const std::unique_ptr<Call> call(static_cast<Call*>(given));
      call->first(call->second);
    };
    auto* const call = new Call(function, data);
    const hipError_t status = hipStreamAddCallback(stream, run, call, 0);
    if (status != hipSuccess) {
      delete call;
    }
    return status;
#endif
  }

  static bool has_kernel() { return code_objects[0] != 0; }

  static hipError_t load_kernel(void** function) {
    hipModule_t module = nullptr;
    hipFunction_t found = nullptr;
    hipError_t status = hipModuleLoadData(&module, code_objects);
    status = status == hipSuccess ? hipModuleGetFunction(&found, module, "tenon_gather") : status;
    *function = found;
    return status;
  }

  static hipError_t launch(void* function, unsigned blocks, hipStream_t stream, void** arguments) {
    return hipModuleLaunchKernel(static_cast<hipFunction_t>(function), blocks, 1, 1, kernel::block_threads, 1, 1, 0,
                                 stream, arguments, nullptr);
  }

  static Allocation locate(const void* pointer) {
    refuse_second_runtime();
    hipPointerAttribute_t found{};
    // Before ROCm 6 memory that HIP does not know is an error; since then it has a type of its own.
    if (const hipError_t status = hipPointerGetAttributes(&found, pointer); status != hipSuccess) {
      const std::string cause = gpu::describe(status);
      return status == hipErrorInvalidValue
                 ? Allocation()
                 : throw tenon::Error(tenon::Code::io, "cannot ask HIP about a pointer: " + cause, status,
                                      "accelerator/rocm");
    }
#if HIP_VERSION_MAJOR >= 6
    const hipMemoryType type = found.type;
    if (type == hipMemoryTypeUnregistered) {
      return {};
    }
#else
    const hipMemoryType type = found.memoryType;
#endif
    const Kind kind = found.isManaged != 0 ? Kind::managed : type == hipMemoryTypeHost ? Kind::pinned : Kind::device;
    Allocation allocation{.kind = kind, .device = found.device};
    void* const address = const_cast<void*>(pointer);
    // For registered memory the first call gives the size but no start.
    if (hipMemGetAddressRange(&allocation.base, &allocation.size, address) != hipSuccess ||
        (allocation.base == nullptr &&
         hipPointerGetAttribute(static_cast<void*>(&allocation.base), HIP_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                address) != hipSuccess)) {
      (void)hipGetLastError();
      return {.kind = kind, .device = found.device};
    }
    return allocation;
  }

  /// HIP answers "no device" whatever the cause.
  static gpu::Symptoms symptoms(hipError_t status) {
    gpu::Symptoms symptoms{.status = gpu::describe(status),
                           .no_device = status == hipErrorNoDevice,
                           .no_driver = gpu::open_error(footprint.control_node, O_PATH) == ENOENT};
    if (status == hipErrorInsufficientDriver) {
      symptoms.known_fault = gpu::fault("the AMD driver is too old for this HIP runtime", "Upgrade the amdgpu driver.");
    }
    return symptoms;
  }
};

}  // namespace

TENON_COMPONENT(
    gpu::GpuComponent<Rocm>,
    {.name = "rocm", .priority = 70, .summary = "AMD GPUs", .version = TENON_VERSION, .hardware = gpu::amd_gpu});
