// Every header here comes from one of NVIDIA's wheels.
#include <cooperative_groups.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <mma.h>

#include <cstdint>
#include <cub/block/block_reduce.cuh>

__global__ void scale(const __nv_bfloat16* x, __nv_bfloat16* y, int32_t n) {
  const int32_t i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = __float2bfloat16(3 * __bfloat162float(x[i]));
}
