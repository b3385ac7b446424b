// How many blocks fit on the GPU at once, by the toolkit's own calculator.
#include <cuda_occupancy.h>

#include "device/substitutes/base/gpu.hpp"
#include "device/substitutes/launches/attributes.hpp"
#include "device/substitutes/launches/launch.hpp"

namespace adjudge::substitutes {
namespace {

struct Calculator {
  explicit Calculator(Function& function) {
    kernel.maxThreadsPerBlock = attribute_of(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    kernel.numRegs = attribute_of(function, CU_FUNC_ATTRIBUTE_NUM_REGS);
    kernel.sharedSizeBytes = attribute_of(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
    kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
    kernel.maxDynamicSharedSizeBytes =
        attribute_of(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
    kernel.numBlockBarriers = 1;
    state.carveoutConfig =
        attribute_of(function, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT);
  }

  static const cudaOccDeviceProp* device() {
    static const cudaOccDeviceProp properties = [] {
      cudaDeviceProp all{};
      cudaGetDeviceProperties(&all, 0);
      return cudaOccDeviceProp(all);
    }();
    return &properties;
  }

  cudaOccFuncAttributes kernel;
  cudaOccDeviceState state;
};

}  // namespace

int blocks_per_processor(Function& function, int threads, size_t dynamic_shared_bytes) {
  const Calculator of(function);
  cudaOccResult result{};
  require(cudaOccMaxActiveBlocksPerMultiprocessor(&result, Calculator::device(), &of.kernel,
                                                  &of.state, threads,
                                                  dynamic_shared_bytes) == CUDA_OCC_SUCCESS);
  return threads > of.kernel.maxThreadsPerBlock ? 0 : result.activeBlocksPerMultiprocessor;
}

}  // namespace adjudge::substitutes

using namespace adjudge::substitutes;

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, CUfunction function,
                                                              int threads, size_t shared_bytes,
                                                              unsigned flags) {
  return driver_call(__func__, [&] {
    require(flags <= CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE);
    give(blocks, blocks_per_processor(function_named_by(function), threads, shared_bytes));
  });
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction function, int threads,
                                                     size_t shared_bytes) {
  return driver_call(__func__, [&] {
    cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, function, threads, shared_bytes,
                                                         0);
  });
}

CUresult cuOccupancyMaxPotentialBlockSizeWithFlags(int* blocks, int* threads, CUfunction function,
                                                   CUoccupancyB2DSize shared_bytes_for,
                                                   size_t shared_bytes, int most_threads,
                                                   unsigned flags) {
  return driver_call(__func__, [&] {
    require(flags <= CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE && most_threads >= 0);
    Calculator of(function_named_by(function));
    int& limit = of.kernel.maxThreadsPerBlock;
    if (most_threads > 0) limit = std::min(limit, most_threads);
    const cudaOccDeviceProp* const device = Calculator::device();
    cudaOccError error = CUDA_OCC_SUCCESS;
    unlocked([&] {
      error = cudaOccMaxPotentialOccupancyBlockSize(blocks, threads, device, &of.kernel, &of.state,
                                                    shared_bytes_for, shared_bytes);
    });
    require(error == CUDA_OCC_SUCCESS);
  });
}

CUresult cuOccupancyMaxPotentialBlockSize(int* blocks, int* threads, CUfunction function,
                                          CUoccupancyB2DSize shared_bytes_for, size_t shared_bytes,
                                          int most_threads) {
  return driver_call(__func__, [&] {
    cuOccupancyMaxPotentialBlockSizeWithFlags(blocks, threads, function, shared_bytes_for,
                                              shared_bytes, most_threads, 0);
  });
}

CUresult cuOccupancyAvailableDynamicSMemPerBlock(size_t* bytes, CUfunction function, int blocks,
                                                 int threads) {
  return driver_call(__func__, [&] {
    require(bytes != nullptr);
    const Calculator of(function_named_by(function));
    require(cudaOccAvailableDynamicSMemPerBlock(bytes, Calculator::device(), &of.kernel, &of.state,
                                                blocks, threads) == CUDA_OCC_SUCCESS);
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* kernel,
                                                                   int threads, size_t shared_bytes,
                                                                   unsigned flags) {
  return runtime_call(__func__, [&] {
    cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, function_of(kernel), threads,
                                                         shared_bytes, flags);
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* kernel,
                                                          int threads, size_t shared_bytes) {
  return runtime_call(__func__, [&] {
    cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function_of(kernel), threads, shared_bytes);
  });
}

cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t* bytes, const void* kernel, int blocks,
                                                      int threads) {
  return runtime_call(__func__, [&] {
    cuOccupancyAvailableDynamicSMemPerBlock(bytes, function_of(kernel), blocks, threads);
  });
}
