// The functions that launch a kernel.
#include <array>

#include "device/substitutes/launches/launch.hpp"
#include "device/substitutes/modules/modules.hpp"

namespace adjudge::substitutes {
namespace {

/// What stands between <<< and >>>. A kernel's arguments may launch others, so they nest. An
/// exception there leaves one behind, which later ones overwrite.
struct Configurations {
  std::array<cudaLaunchConfig_t, 32> ring;
  size_t depth = 0;
};
thread_local Configurations configurations;

CUlaunchAttribute cooperative_attribute() {
  return {.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value = {.cooperative = 1}};
}

}  // namespace

CUlaunchConfig driver_form(const cudaLaunchConfig_t& config) {
  static_assert(sizeof(cudaLaunchAttribute) == sizeof(CUlaunchAttribute));
  const auto shared_bytes = unsigned(std::min<size_t>(config.dynamicSmemBytes, UINT32_MAX));
  const dim3 grid = config.gridDim;
  const dim3 block = config.blockDim;
  return {grid.x,         grid.y,        grid.z,
          block.x,        block.y,       block.z,
          shared_bytes,   config.stream, reinterpret_cast<CUlaunchAttribute*>(config.attrs),
          config.numAttrs};
}

}  // namespace adjudge::substitutes

using namespace adjudge::substitutes;

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** arguments,
                          void** extra) {
  return driver_call(__func__, [&] {
    require(config != nullptr && (config->attrs != nullptr || config->numAttrs == 0));
    require(function_named_by(function).context == current_context(), CUDA_ERROR_INVALID_HANDLE);
    submit(config->hStream,
           make_launch(
               {function, config->gridDimX, config->gridDimY, config->gridDimZ, config->blockDimX,
                config->blockDimY, config->blockDimZ, config->sharedMemBytes, arguments, extra},
               {config->attrs, config->numAttrs}));
  });
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** arguments, void** extra) {
  const CUlaunchConfig config{grid_x,  grid_y,  grid_z,       block_x,
                              block_y, block_z, shared_bytes, stream};
  return driver_call(__func__, [&] { cuLaunchKernelEx(&config, function, arguments, extra); });
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y,
                                   unsigned grid_z, unsigned block_x, unsigned block_y,
                                   unsigned block_z, unsigned shared_bytes, CUstream stream,
                                   void** arguments) {
  CUlaunchAttribute cooperative = cooperative_attribute();
  const CUlaunchConfig config{grid_x,  grid_y,       grid_z, block_x,      block_y,
                              block_z, shared_bytes, stream, &cooperative, 1};
  return driver_call(__func__, [&] { cuLaunchKernelEx(&config, function, arguments, nullptr); });
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* kernel,
                                void** arguments) {
  return runtime_call(__func__, [&] {
    require(config != nullptr);
    const CUlaunchConfig drivers = driver_form(*config);
    cuLaunchKernelEx(&drivers, function_of(kernel), arguments, nullptr);
  });
}

cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                             size_t shared_bytes, cudaStream_t stream) {
  const cudaLaunchConfig_t config{grid, block, shared_bytes, stream};
  return runtime_call(__func__, [&] { cudaLaunchKernelExC(&config, kernel, arguments); });
}

cudaError_t cudaLaunchCooperativeKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                                        size_t shared_bytes, cudaStream_t stream) {
  CUlaunchAttribute cooperative = cooperative_attribute();
  const cudaLaunchConfig_t config{
      grid, block, shared_bytes, stream, reinterpret_cast<cudaLaunchAttribute*>(&cooperative), 1};
  return runtime_call(__func__, [&] { cudaLaunchKernelExC(&config, kernel, arguments); });
}

// NOLINTBEGIN(bugprone-reserved-identifier): the compilers call these for <<< >>>.
extern "C" {

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                     cudaStream_t stream) {
  auto& [ring, depth] = configurations;
  ring[depth++ % ring.size()] = {grid, block, shared_bytes, stream};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes,
                                       void* stream) {
  auto& [ring, depth] = configurations;
  if (depth == 0) {
    return runtime_call("a kernel that is called without <<< >>>", Needs::nothing,
                        [] { throw Refusal{cudaErrorMissingConfiguration}; });
  }
  const cudaLaunchConfig_t& config = ring[--depth % ring.size()];
  *grid = config.gridDim;
  *block = config.blockDim;
  *shared_bytes = config.dynamicSmemBytes;
  *static_cast<cudaStream_t*>(stream) = config.stream;
  return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void** arguments,
                               size_t shared_bytes, cudaStream_t stream) {
  const CUlaunchConfig config = driver_form({grid, block, shared_bytes, stream});
  return runtime_call("the launch", [&] {
    const Function& function = object<Kernel>(kernel, cudaErrorInvalidDeviceFunction).function();
    cuLaunchKernelEx(&config, function.handle<CUfunction>(), arguments, nullptr);
  });
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier)
