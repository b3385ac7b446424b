#include "device/substitutes/launches/clusters.hpp"

#include <fmt/format.h>

#include "device/substitutes/base/gpu.hpp"
#include "device/substitutes/launches/kernel_run.hpp"
#include "device/substitutes/launches/launch.hpp"

namespace adjudge::substitutes {
namespace {

constexpr uint32_t kPortableClusterBlocks = 8;

emulator::Extent required_cluster(Function& function) {
  return {unsigned(attribute_of(function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH)),
          unsigned(attribute_of(function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT)),
          unsigned(attribute_of(function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH))};
}

uint32_t most_cluster_blocks(Function& function) {
  return attribute_of(function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) != 0
             ? emulator::kMaxClusterBlocks
             : kPortableClusterBlocks;
}

int resident_blocks(Function& function, const CUlaunchConfig& config) {
  const auto threads = int(volume_of({config.blockDimX, config.blockDimY, config.blockDimZ}));
  return blocks_per_processor(function, threads, config.sharedMemBytes) *
         attribute_of(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
}

}  // namespace

emulator::Extent cluster_in(const CUlaunchAttribute& attribute) {
  const auto& [x, y, z] = attribute.value.clusterDim;
  return {x, y, z};
}

emulator::Extent checked_cluster(Function& function, emulator::Launch shape) {
  if (shape.cluster == emulator::Extent{}) shape.cluster = required_cluster(function);
  shape.architecture = architecture();
  try {
    emulator::cluster_shape(function.decoded().entry, shape);
  } catch (const emulator::Error& error) {
    refuse(CUDA_ERROR_INVALID_CLUSTER_SIZE, error.what());
  }
  if (volume_of(shape.cluster) > most_cluster_blocks(function)) {
    refuse(
        CUDA_ERROR_INVALID_CLUSTER_SIZE,
        fmt::format("a cluster of {} blocks needs cudaFuncAttributeNonPortableClusterSizeAllowed",
                    volume_of(shape.cluster)));
  }
  return shape.cluster;
}

}  // namespace adjudge::substitutes

using namespace adjudge::substitutes;

CUresult cuOccupancyMaxPotentialClusterSize(int* blocks, CUfunction handle,
                                            const CUlaunchConfig* config) {
  return driver_call(__func__, [&] {
    Function& function = function_named_by(handle);
    require(config != nullptr);
    const uint64_t required = volume_of(required_cluster(function));
    const uint32_t most =
        std::min(most_cluster_blocks(function),
                 function.decoded().entry.cluster.most_blocks.value_or(UINT32_MAX));
    const bool fits = architecture() >= 90 && resident_blocks(function, *config) > 0;
    give(blocks, !fits ? 0 : required != 0 ? required : most);
  });
}

CUresult cuOccupancyMaxActiveClusters(int* clusters, CUfunction handle,
                                      const CUlaunchConfig* config) {
  return driver_call(__func__, [&] {
    Function& function = function_named_by(handle);
    require(config != nullptr && (config->attrs != nullptr || config->numAttrs == 0));
    adjudge::emulator::Launch shape{.grid = {config->gridDimX, config->gridDimY, config->gridDimZ}};
    for (const CUlaunchAttribute& attribute : std::span(config->attrs, config->numAttrs)) {
      if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
        shape.cluster = cluster_in(attribute);
    }
    const uint64_t blocks = volume_of(checked_cluster(function, shape));
    require(blocks != 0, CUDA_ERROR_INVALID_CLUSTER_SIZE);
    give(clusters, resident_blocks(function, *config) / blocks);
  });
}

cudaError_t cudaOccupancyMaxPotentialClusterSize(int* blocks, const void* kernel,
                                                 const cudaLaunchConfig_t* config) {
  return runtime_call(__func__, [&] {
    require(config != nullptr);
    const CUlaunchConfig converted = driver_form(*config);
    cuOccupancyMaxPotentialClusterSize(blocks, function_of(kernel), &converted);
  });
}

cudaError_t cudaOccupancyMaxActiveClusters(int* clusters, const void* kernel,
                                           const cudaLaunchConfig_t* config) {
  return runtime_call(__func__, [&] {
    require(config != nullptr);
    const CUlaunchConfig converted = driver_form(*config);
    cuOccupancyMaxActiveClusters(clusters, function_of(kernel), &converted);
  });
}
