// Row sums and a scatter. `fault` is 0 for the right twin.

enum Fault { kNone, kNoBarrier, kWholeVectorsOnly, kPlainAdd };

// One block of 128 threads a row.
extern "C" __global__ void row_sum(const float* x, float* sums, int n, int fault) {
  __shared__ float of_warp[4];
  const int end = fault == kWholeVectorsOnly ? n / 4 * 4 : n;
  float sum = 0;
  for (int i = threadIdx.x; i < end; i += blockDim.x) sum += x[blockIdx.x * n + i];
  for (int lanes = 16; lanes > 0; lanes /= 2) sum += __shfl_down_sync(~0U, sum, lanes);
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = sum;
  if (fault != kNoBarrier) __syncthreads();
  if (threadIdx.x == blockDim.x - 1) {
    sums[blockIdx.x] = (of_warp[0] + of_warp[1]) + (of_warp[2] + of_warp[3]);
  }
}

// One block a row of x.
extern "C" __global__ void add_rows(float* table, const long long* index, const float* x, int n,
                                    int fault) {
  float* row = table + index[blockIdx.x] * n;
  for (int i = threadIdx.x; i < n; i += blockDim.x) {
    if (fault == kPlainAdd) {
      row[i] += x[blockIdx.x * n + i];
    } else {
      atomicAdd(row + i, x[blockIdx.x * n + i]);
    }
  }
}
