#include <array>

#include <tenon/accelerator/component.hpp>
#include <tenon/accelerator/params.hpp>
#include <tenon/sdk/gpu_diagnosis.hpp>

namespace tenon::accelerator {

const Framework& framework() {
  static constexpr std::array declared{params::staging.info(), params::uncached_batch.info(),
                                       params::bus_threads.info()};
  static constexpr std::array<ServedHardware, 2> gpus{
      {{gpu::nvidia_gpu, "Install tenon_accelerator_cuda.so, or set accelerator = null if it is not to be used."},
       {gpu::amd_gpu, "Install tenon_accelerator_rocm.so, or set accelerator = null if it is not to be used."}}};
  static constexpr Framework accelerator{.name = Component::framework_name,
                                         .abi = Component::framework_abi,
                                         .summary = "device memory",
                                         .params = declared,
                                         .home = tenon_installation,
                                         .hardware = gpus,
                                         .siblings = tenon_application};
  return accelerator;
}

}  // namespace tenon::accelerator
