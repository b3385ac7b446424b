// Kernels that launch kernels, and the rest of the device runtime.
// nvcc: -gencode arch=compute_80,code=compute_80 -gencode arch=compute_80,code=sm_80 -rdc=true
#include "testing/scenarios.cuh"

__managed__ int cells[64];

struct Step {
  char digit;
  int* cell;
};

__global__ void append(Step step) {
  int* cell = step.cell;
  *cell = 10 * *cell + step.digit;  // <- siblings_share_a_cell a_child_overruns
}

__global__ void total(int count) {
  int sum = 0;
  for (int i = 1; i <= count; ++i) sum += cells[i];  // <- a_barrier_is_missing
  cells[0] = sum;                                    // <- the_parent_reads_the_result
}

static int result(int cell = 0) {
  OK(cudaDeviceSynchronize());
  return cells[cell];
}

__global__ void append_with_tail(char digit) {
  append<<<1, 1, 0, cudaStreamTailLaunch>>>({char(digit + 1), cells});
  append<<<1, 1, 0, cudaStreamFireAndForget>>>({digit, cells});
}

__global__ void append_in_turn(bool waits) {
  cudaStream_t stream;
  cudaEvent_t event;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
  append_with_tail<<<1, 1, 0, cudaStreamTailLaunch>>>(5);
  append<<<1, 1, 0, cudaStreamTailLaunch>>>({7, cells});
  append_with_tail<<<1, 1>>>(1);
  append<<<1, 1>>>({3, cells});
  cudaEventRecord(event);
  if (waits) cudaStreamWaitEvent(stream, event, 0);
  append<<<1, 1, 0, stream>>>({4, cells});
  cudaStreamDestroy(stream);
}

RIGHT(streams_events_and_tails_order_children) {
  append_in_turn<<<1, 1>>>(true);
  EXPECT(result() == 1234567);
}

WRONG(siblings_share_a_cell, "race", "different streams") { append_in_turn<<<1, 1>>>(false); }

__global__ void write_then_total(bool barrier, bool reads) {
  cells[1 + threadIdx.x] = threadIdx.x;  // <- a_barrier_is_missing
  if (barrier) __syncthreads();
  if (threadIdx.x != 7) return;
  total<<<1, 1>>>(blockDim.x);
  if (reads) cells[63] = cells[0];  // <- the_parent_reads_the_result
}

RIGHT(a_child_sees_what_its_launch_follows) {
  write_then_total<<<1, 8>>>(true, false);
  EXPECT(result() == 28);
}

WRONG(a_barrier_is_missing, "race", "__syncthreads") { write_then_total<<<1, 8>>>(false, false); }

WRONG(the_parent_reads_the_result, "race", "cudaStreamTailLaunch") {
  write_then_total<<<1, 8>>>(true, true);
}

__global__ void flag(int depth) {
  for (int i = 0; i < 2 && depth > 0; ++i) flag<<<1, 1, 0, cudaStreamFireAndForget>>>(depth - 1);
  cells[0] = 1;
}

NOTED(all_store_one_constant, "harmless") { flag<<<1, 1>>>(2); }

__global__ void count_to_three(cudaGraphConditionalHandle again) {
  cudaGraphSetConditional(again, ++cells[0] < 3);
}

RIGHT(a_kernel_ends_a_loop_of_its_graph) {
  cudaGraph_t graph;
  cudaGraphNode_t node;
  cudaGraphExec_t executable;
  cudaGraphNodeParams loop{cudaGraphNodeTypeConditional};
  OK(cudaGraphCreate(&graph, 0));
  OK(cudaGraphConditionalHandleCreate(&loop.conditional.handle, graph, 1,
                                      cudaGraphCondAssignDefault));
  loop.conditional.type = cudaGraphCondTypeWhile;
  loop.conditional.size = 1;
  OK(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop));
  void* argument = &loop.conditional.handle;
  const cudaKernelNodeParams body{reinterpret_cast<void*>(count_to_three), 1, 1, 0, &argument};
  OK(cudaGraphAddKernelNode(&node, loop.conditional.phGraph_out[0], nullptr, 0, &body));
  OK(cudaGraphInstantiate(&executable, graph));
  OK(cudaGraphLaunch(executable, nullptr));
  EXPECT(result() == 3);
}

/// The emulator runs it again, in another order, because blocks compete for a ticket.
__global__ void last_block_launches() {
  cells[1 + blockIdx.x] = 1;
  __threadfence();
  if (atomicAdd(&cells[63], 1) == gridDim.x - 1) append<<<1, 1>>>({2, &cells[1]});
}

RIGHT(a_run_that_is_taken_back_launches_nothing) {
  last_block_launches<<<3, 1>>>();
  EXPECT(result(1) == 12);
}

__global__ void count_down(int left, cudaStream_t stream) {
  ++cells[0];
  if (left > 1) count_down<<<1, 1, 0, stream>>>(left - 1, stream);
}

RIGHT(tail_launches_do_not_nest) {
  OK(cudaDeviceSetLimit(cudaLimitDevRuntimePendingLaunchCount, 40));
  count_down<<<1, 1>>>(100, cudaStreamTailLaunch);
  EXPECT(result() == 100);
}

NOTED(nesting_ends_at_the_limit, "cudaErrorLaunchPendingCountExceeded") {
  OK(cudaDeviceSetLimit(cudaLimitDevRuntimePendingLaunchCount, 40));
  count_down<<<1, 1>>>(100, nullptr);
  EXPECT(result() == 41);
}

WRONG(a_stream_is_the_hosts, "fault", "this grid has not created") {
  cudaStream_t stream;
  OK(cudaStreamCreate(&stream));
  count_down<<<1, 1>>>(2, stream);
}

__global__ void release(int* memory) { cudaFree(memory); }

__global__ void use_memory(int offset, size_t bytes) {
  int* memory = nullptr;
  cudaMalloc(&memory, 8);
  cudaMemsetAsync(memory, 0, 8);
  append<<<1, 1>>>({9, memory + offset});                           // <- a_child_overruns
  cudaMemcpyAsync(cells, memory, bytes, cudaMemcpyDeviceToDevice);  // <- a_copy_overruns
  release<<<1, 1, 0, cudaStreamTailLaunch>>>(memory);
}

RIGHT(a_kernel_allocates_fills_and_copies) {
  use_memory<<<1, 1>>>(1, 8);
  EXPECT(result(1) == 9);
}

WRONG(a_child_overruns, "out-of-bounds", "cudaMalloc at") { use_memory<<<1, 1>>>(2, 8); }
WRONG(a_copy_overruns, "out-of-bounds") { use_memory<<<1, 1>>>(0, 12); }

__global__ void ask() {
  cudaDeviceGetAttribute(&cells[0], cudaDevAttrWarpSize, 0);
  total<<<1, 2000>>>(0);  // <- errors_come_back
  cells[1] = cudaGetErrorName(cudaPeekAtLastError())[9];
  cells[2] = cudaGetLastError();
  cells[3] = cudaGetLastError();
  cudaFuncAttributes attributes;
  cudaFuncGetAttributes(&attributes, total);
  cells[4] = attributes.maxThreadsPerBlock;
}

NOTED(errors_come_back, "a launch returns cudaErrorInvalidConfiguration") {
  ask<<<1, 1>>>();
  EXPECT(result() == 32 && cells[1] == 'I' && cells[4] == 1024);
  EXPECT(cells[2] == cudaErrorInvalidConfiguration && cells[3] == cudaSuccess);
}
