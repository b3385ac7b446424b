// Sums 64 numbers. With an argument it leaves out a barrier, and still gets the right sum here.
#include <cstdio>
#include <vector>

__global__ void sum(const int* in, int* out, bool hasty) {
  __shared__ int part[64];
  part[threadIdx.x] = in[threadIdx.x];
  if (!hasty) __syncthreads();
  if (threadIdx.x != 63) return;
  int total = 0;
  for (int i = 0; i < 64; ++i) total += part[i];
  *out = total;
}

int main(int argc, char**) {
  const std::vector<int> twos(64, 2);
  int* numbers = nullptr;
  cudaMalloc(&numbers, 65 * sizeof(int));
  cudaMemcpy(numbers, twos.data(), 64 * sizeof(int), cudaMemcpyHostToDevice);
  sum<<<1, 64>>>(numbers, numbers + 64, argc > 1);
  int total = 0;
  cudaMemcpy(&total, numbers + 64, sizeof total, cudaMemcpyDeviceToHost);
  cudaFree(numbers);
  std::printf("sum %d\n", total);
  return total == 128 ? 0 : 1;
}
