// Launches: their shapes, arguments and attributes, faults, printing and coverage.
#include <cooperative_groups.h>
#include <cuda.h>
#include <unistd.h>

#include <cassert>
#include <fstream>
#include <string>

#include "device/substitutes/log.hpp"
#include "testing/scenarios.cuh"

__managed__ int cells[64];

__global__ void __launch_bounds__(128) bounded() {
  __shared__ volatile char fixed[1024];
  fixed[threadIdx.x] = 0;
}

NOTED(a_bad_shape_is_refused, "0 x 1 x 1 needs between 1 and",
      "the 128 threads that the kernel bounded", "may have 48128 unless") {
  bounded<<<0, 1>>>();  // <- a_bad_shape_is_refused
  EXPECT(cudaGetLastError() == cudaErrorInvalidConfiguration);
  bounded<<<1, dim3(32, 33)>>>();
  EXPECT(cudaGetLastError() == cudaErrorInvalidConfiguration);
  bounded<<<1, 129>>>();
  EXPECT(cudaGetLastError() == cudaErrorInvalidValue);
  bounded<<<1, 1, 47 * 1024 + 1>>>();
  EXPECT(cudaGetLastError() == cudaErrorInvalidValue);
  EXPECT(cudaLaunchKernel(reinterpret_cast<void*>(&puts), 1, 1, nullptr) ==
         cudaErrorInvalidDeviceFunction);
  OK(cudaDeviceSynchronize());
}

RIGHT(attributes_and_occupancy_follow_shared_memory) {
  cudaFuncAttributes facts;
  OK(cudaFuncGetAttributes(&facts, bounded));
  EXPECT(facts.sharedSizeBytes == 1024 && facts.maxThreadsPerBlock == 128 &&
         facts.ptxVersion == 80);
  const auto blocks = [](int threads, size_t shared_bytes) {
    int count = -1;
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&count, bounded, threads, shared_bytes));
    return count;
  };
  EXPECT(blocks(32, 0) == 32 && blocks(128, 0) == 16 && blocks(32, 80 * 1024) == 0);
  const auto attribute = cudaFuncAttributeMaxDynamicSharedMemorySize;
  cudaFuncSetAttribute(bounded, attribute, 162 * 1024 + 1);
  EXPECT(cudaGetLastError() == cudaErrorInvalidValue);
  OK(cudaFuncSetAttribute(bounded, attribute, 162 * 1024));
  EXPECT(blocks(32, 80 * 1024) == 2 && blocks(32, 81 * 1024) == 1);
  bounded<<<1, 1, 162 * 1024>>>();
  OK(cudaGetLastError());
  int grid = 0;
  int block = 0;
  OK(cudaOccupancyMaxPotentialBlockSize(&grid, &block, bounded));
  EXPECT(grid == 108 * 16 && block == 128);
}

struct Large {
  int values[8000];
};
__global__ void pick(char index, const __grid_constant__ Large from) {
  cells[0] = from.values[7900 + index];
}

RIGHT(arguments_may_be_large_or_packed) {
  static struct {
    char index = 5;
    Large large;
  } packed;
  packed.large.values[7905] = 11;
  packed.large.values[7906] = 12;
  pick<<<1, 1>>>(6, packed.large);
  OK(cudaDeviceSynchronize());
  EXPECT(cells[0] == 12);

  CUfunction function;
  OK(cudaGetFuncBySymbol(&function, reinterpret_cast<void*>(pick)));
  size_t bytes = sizeof packed;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes,
                   CU_LAUNCH_PARAM_END};
  OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra));
  OK(cudaDeviceSynchronize());
  EXPECT(cells[0] == 11);
  --bytes;
  EXPECT(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra) ==
         CUDA_ERROR_INVALID_VALUE);
}

__global__ void rotate() {
  cells[blockIdx.x] = blockIdx.x;
  cooperative_groups::this_grid().sync();  // <- a_grid_sync_needs_a_cooperative_launch
  cells[32 + blockIdx.x] = cells[(blockIdx.x + 1) % gridDim.x];
}

// Blocks that synchronise are all followed, or the reads would seem to race.
// options: --checked-blocks 2
RIGHT(a_cooperative_launch_fits_on_the_gpu) {
  OK(cudaLaunchCooperativeKernel(rotate, 8, 1, nullptr));
  OK(cudaDeviceSynchronize());
  EXPECT(cells[32] == 1 && cells[39] == 0);
  EXPECT(cudaLaunchCooperativeKernel(rotate, 2 * 108 + 1, 1024, nullptr) ==
         cudaErrorCooperativeLaunchTooLarge);
}

WRONG(a_grid_sync_needs_a_cooperative_launch, "fault", "needs cudaLaunchCooperativeKernel") {
  rotate<<<8, 1>>>();  // <- a_grid_sync_needs_a_cooperative_launch
  EXPECT(cudaDeviceSynchronize() == cudaErrorLaunchFailure);
}

__global__ void store(char* to) { *reinterpret_cast<int*>(to) = 1; }  // <- a_fault_sticks

WRONG(a_fault_sticks, "out-of-bounds", "a fault stopped the kernel store") {
  store<<<1, 1>>>(nullptr);  // <- a_fault_sticks
  OK(cudaGetLastError());
  EXPECT(cudaDeviceSynchronize() == cudaErrorIllegalAddress);
  EXPECT(cudaFree(nullptr) == cudaErrorIllegalAddress);
}

WRONG(a_misaligned_store_has_its_own_error, "misaligned") {
  store<<<1, 1>>>(reinterpret_cast<char*>(cells) + 1);
  EXPECT(cudaDeviceSynchronize() == cudaErrorMisalignedAddress);
}

__global__ void insist() { assert(threadIdx.x < 2); }

WRONG(an_assertion_prints_as_in_cuda, "fault",
      "void insist(): block: [0,0,0], thread: [3,0,0] Assertion `threadIdx.x < 2` failed.") {
  insist<<<1, 4>>>();
  EXPECT(cudaDeviceSynchronize() == cudaErrorAssert);
}

__global__ void greet(int turn) { printf("<%d.%d>", turn, blockIdx.x); }

NOTED(printing_shows_in_order_at_the_next_wait, "host<1.0><1.1><2.0>waited<3.0>") {
  dup2(STDERR_FILENO, STDOUT_FILENO);
  greet<<<2, 1>>>(1);
  greet<<<1, 1>>>(2);
  printf("host");
  OK(cudaDeviceSynchronize());
  printf("waited");
  greet<<<1, 1>>>(3);
}

__global__ void unknown() { asm volatile("frobnicate;"); }  // <- an_unknown_instruction

UNJUDGED(an_unknown_instruction, "cannot run the kernel unknown", "frobnicate") {
  unknown<<<1, 1>>>();  // <- an_unknown_instruction
}

__global__ void count_to(int end) {
  for (int i = 0; i < end; ++i) atomicAdd(cells, i);
}

// options: --budget 5000
UNJUDGED(the_budget_runs_out, "gave up on the kernel count_to", "budget of 5000") {
  count_to<<<1, 1>>>(1000);
}

__global__ void race_in(int block, int* out) {
  __shared__ int cell;
  if (blockIdx.x == block || threadIdx.x == 0) cell = threadIdx.x;  // <- the_last_block_is_checked
  __syncthreads();
  if (threadIdx.x == 0) out[blockIdx.x] = blockIdx.x;
  if (threadIdx.x == 1) cells[blockIdx.x] = cell;
}

static void race_in_block(int block) {
  int* out = nullptr;
  int seen[16];
  OK(cudaMalloc(&out, sizeof seen));
  race_in<<<16, 2>>>(block, out);
  OK(cudaMemcpy(seen, out, sizeof seen, cudaMemcpyDeviceToHost));
  for (int i = 0; i < 16; ++i) EXPECT(seen[i] == i);
  OK(cudaFree(out));
}

// options: --checked-blocks 3
NOTED(other_blocks_run_but_are_not_checked, "only 3 blocks") { race_in_block(3); }

// options: --checked-blocks 3
WRONG(the_last_block_is_checked, "race") { race_in_block(15); }

constexpr int kLineOfChoose = __LINE__ + 1;
__global__ void choose(bool rarely) {
  if (rarely) {
    atomicAdd(cells, 1);
  }
}

/// How many messages of a topic name a line of `choose`.
static int told(adjudge::substitutes::Topic topic, int line) {
  using namespace adjudge::substitutes;
  std::ifstream log(std::getenv(kLogVariable));
  const std::string number = kEndOfField + std::to_string(kLineOfChoose + line) + kEndOfField;
  int count = 0;
  for (std::string message; std::getline(log, message, kEndOfMessage);) {
    if (message[0] != char(topic) || message.find("choose") == message.npos) continue;
    EXPECT(message.find("/launches_test.cu") != message.npos);
    count += message.find(number) != message.npos;
  }
  return count;
}

RIGHT(a_line_is_told_when_it_first_runs) {
  using adjudge::substitutes::Topic;
  for (const bool rarely : {false, false, true, true}) {
    choose<<<1, 1>>>(rarely);
    OK(cudaDeviceSynchronize());
    EXPECT(told(Topic::lines, 2) == 1 && told(Topic::reached, 1) == 1);
    EXPECT(told(Topic::reached, 2) == rarely);
  }
}
