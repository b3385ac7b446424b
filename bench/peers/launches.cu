// As many small launches as its argument says, each with an allocation of its own, beside a vast
// buffer that is hardly touched. It prints its CPU seconds and its peak MiB.
#include <sys/resource.h>

#include <cstdio>
#include <cstdlib>
#include <ctime>

__global__ void count(int* own, int* far) { far[threadIdx.x] = own[threadIdx.x] = threadIdx.x; }

int main(int, char** argv) {
  constexpr size_t kVast = size_t{10} << 30;
  int* vast = nullptr;
  cudaMalloc(&vast, kVast * sizeof(int));
  for (int i = std::atoi(argv[1]); i > 0; --i) {
    int* own = nullptr;
    cudaMalloc(&own, 32 * sizeof(int));
    count<<<1, 32>>>(own, vast + i % 64 * (kVast / 64));
    cudaFree(own);
  }
  rusage used{};
  getrusage(RUSAGE_SELF, &used);
  std::printf("%f %f\n", double(std::clock()) / CLOCKS_PER_SEC, used.ru_maxrss / 1024.0);
  return cudaFree(vast);
}
