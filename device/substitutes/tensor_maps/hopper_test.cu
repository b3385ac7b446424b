// nvcc: -gencode arch=compute_90a,code=compute_90a
// Tensor maps and clusters, from the host's side.
#include <cuda.h>

#include "testing/scenarios.cuh"

namespace {

constexpr int kSide = 32;

__device__ unsigned shared_address(const void* pointer) {
  return unsigned(__cvta_generic_to_shared(pointer));
}

/// Each block of a pair fetches half of a tile for both, and writes out all of it.
template <bool kWaits>
__global__ void __cluster_dims__(2)
    fetch_together(const __grid_constant__ CUtensorMap map, int* out) {
  __shared__ alignas(128) int tile[kSide][kSide];
  __shared__ uint64_t full;
  const unsigned barrier = shared_address(&full);
  const int row = int(__clusterRelativeBlockRank()) * kSide / 2;
  if (threadIdx.x == 0) asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(barrier) : "memory");
  __cluster_barrier_arrive();
  __cluster_barrier_wait();
  if (threadIdx.x == 0) {
    asm volatile(
        "mbarrier.arrive.expect_tx.shared.b64 _, [%2], 4096;"
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
        ".multicast::cluster [%0], [%1, {0, %3}], [%2], 3;" ::"r"(shared_address(tile[row])),
        "l"(&map), "r"(barrier), "r"(row)
        : "memory");
  }
  for (int done = 0; kWaits && done == 0;) {
    asm volatile(
        "{.reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.s32 %0, 1, 0, p;}"
        : "=r"(done)
        : "r"(barrier)
        : "memory");
  }
  __cluster_barrier_arrive();
  __cluster_barrier_wait();
  out[blockIdx.x * kSide + threadIdx.x] = tile[threadIdx.x][1];  // <- tile_read_early
}

__global__ void count_blocks(int* out) {
  if (blockIdx.x == 0) *out = int(__clusterSizeInBlocks());
}

CUresult encode(CUtensorMap* map, void* address, cuuint64_t stride = 4 * kSide) {
  const cuuint64_t sizes[] = {kSide, kSide - 1};
  const cuuint32_t box[] = {kSide, kSide / 2}, steps[] = {1, 1};
  return cuTensorMapEncodeTiled(map, CU_TENSOR_MAP_DATA_TYPE_INT32, 2, address, sizes, &stride, box,
                                steps, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE,
                                CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

int* counting(int count) {
  int* values = nullptr;
  OK(cudaMallocManaged(&values, count * sizeof(int)));
  for (int i = 0; i < count; ++i) values[i] = i;
  return values;
}

template <bool kWaits>
int* fetch() {
  int* const out = counting(2 * kSide);
  CUtensorMap map;
  OK(encode(&map, out));
  OK(cuTensorMapReplaceAddress(&map, counting(kSide * kSide)));
  fetch_together<kWaits><<<2, kSide>>>(map, out);
  OK(cudaDeviceSynchronize());
  return out;
}

}  // namespace

RIGHT(tile_for_a_cluster) {
  const int* const out = fetch<true>();
  for (int i = 0; i < 2 * kSide; ++i)
    EXPECT(out[i] == (i % kSide == kSide - 1 ? 0 : i % kSide * kSide + 1));
}

WRONG(tile_read_early, "race", "before the wait for the asynchronous copy") { fetch<false>(); }

NOTED(map_with_a_bad_stride, "the stride of axis 1, 132, must be a multiple of 16") {
  CUtensorMap map;
  EXPECT(encode(&map, counting(1), 132) == CUDA_ERROR_INVALID_VALUE);
}

NOTED(cluster_sizes, "does not divide into clusters", "NonPortableClusterSizeAllowed") {
  int* const out = counting(1);
  cudaLaunchAttribute attribute{cudaLaunchAttributeClusterDimension};
  const cudaLaunchConfig_t config{32, 1024, 0, nullptr, &attribute, 1};
  attribute.val.clusterDim = {3, 1, 1};
  EXPECT(cudaLaunchKernelEx(&config, count_blocks, out) == cudaErrorInvalidClusterSize);
  attribute.val.clusterDim = {16, 1, 1};
  EXPECT(cudaLaunchKernelEx(&config, count_blocks, out) == cudaErrorInvalidClusterSize);
  cudaGetLastError();
  int most = 0, clusters = 0;
  OK(cudaOccupancyMaxPotentialClusterSize(&most, count_blocks, &config));
  OK(cudaFuncSetAttribute(count_blocks, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
  OK(cudaOccupancyMaxActiveClusters(&clusters, count_blocks, &config));
  EXPECT(most == 8 && clusters == 2 * 132 / 16);
  cudaLaunchConfig_t small = config;
  small.blockDim = 1;
  OK(cudaLaunchKernelEx(&small, count_blocks, out));
  OK(cudaDeviceSynchronize());
  EXPECT(*out == 16);
}
