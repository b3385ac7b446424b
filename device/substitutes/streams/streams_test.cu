// Streams and events, and races between streams and with the host.
#include <cuda.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "testing/scenarios.cuh"

// clang-format off
__global__ void fill(int* out, int value, int step = 1) {
  out[threadIdx.x * step] = value + threadIdx.x;  // <- streams_race a_late_event_orders_nothing the_host_reads_too_soon
}
// clang-format on

__global__ void copy(int* out, const int* in) {
  const int value = in[threadIdx.x];  // <- streams_race the_host_writes_too_soon
  out[threadIdx.x] = value;
}

__global__ void count(int* total) { atomicAdd(total, 1); }
__global__ void raise_flag(int* flag) { *flag = 1; }

__global__ void publish(volatile int* flag, int* data) {
  *data = 42;
  __threadfence_system();
  *flag = 1;
}

/// Says that it is ready, and waits to be told to go on.
__global__ void shake_hands(volatile int* flags, int* data) {
  flags[0] = 1;
  while (flags[1] == 0) {  // <- a_kernel_waits_in_vain
  }
  __threadfence_system();
  data[1] += data[0];
}

static cudaStream_t new_stream(unsigned flags = cudaStreamNonBlocking) {
  cudaStream_t stream;
  OK(cudaStreamCreateWithFlags(&stream, flags));
  return stream;
}

static cudaEvent_t recorded_in(cudaStream_t stream) {
  cudaEvent_t event;
  OK(cudaEventCreate(&event));
  OK(cudaEventRecord(event, stream));
  return event;
}

static int* on_device(size_t count = 64) {
  int* memory;
  OK(cudaMalloc(&memory, count * sizeof(int)));
  OK(cudaMemset(memory, 0, count * sizeof(int)));
  OK(cudaDeviceSynchronize());
  return memory;
}

static int* pinned(size_t count = 64) {
  int* memory;
  OK(cudaMallocHost(&memory, count * sizeof(int)));
  return static_cast<int*>(std::memset(memory, 0, count * sizeof(int)));
}

static int* managed(size_t count = 64) {
  int* memory;
  OK(cudaMallocManaged(&memory, count * sizeof(int)));
  return static_cast<int*>(std::memset(memory, 0, count * sizeof(int)));
}

static int fetch(const int* from) {
  int value;
  OK(cudaMemcpy(&value, from, sizeof value, cudaMemcpyDefault));
  return value;
}

RIGHT(streams_and_events_describe_themselves) {
  cudaStream_t stream;
  int least, greatest, priority;
  unsigned flags;
  OK(cudaDeviceGetStreamPriorityRange(&least, &greatest));
  OK(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, -100));
  OK(cudaStreamGetPriority(stream, &priority));
  OK(cudaStreamGetFlags(stream, &flags));
  EXPECT(least == 0 && greatest < 0 && priority == greatest && flags == cudaStreamNonBlocking);
  const cudaEvent_t start = recorded_in(stream), end = recorded_in(stream);
  cudaEvent_t untimed;
  float elapsed;
  OK(cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming));
  OK(cudaEventQuery(untimed));
  OK(cudaEventRecord(untimed));
  OK(cudaEventElapsedTime(&elapsed, start, end));
  EXPECT(elapsed > 0);
  EXPECT(cudaEventElapsedTime(&elapsed, start, untimed) == cudaErrorInvalidResourceHandle);
  OK(cudaStreamDestroy(stream));
  EXPECT(cudaStreamSynchronize(stream) == cudaErrorInvalidResourceHandle);
}

WRONG(streams_race, "race", "bytes 124 to 127 of", "the kernel fill", "the kernel copy") {
  int *a = on_device(), *b = on_device();
  fill<<<1, 32, 0, new_stream()>>>(a, 1);       // <- streams_race
  copy<<<1, 32, 0, new_stream()>>>(b, a + 31);  // <- streams_race
}

RIGHT(streams_share_what_cannot_race) {
  int *a = on_device(), *b = on_device(), *total = on_device();
  for (int i = 0; i < 2; ++i) {
    const cudaStream_t stream = new_stream();
    fill<<<1, 32, 0, stream>>>(a + i, 1, 2);
    copy<<<1, 31, 0, stream>>>(b + 31 * i, total + 1);
    count<<<1, 32, 0, stream>>>(total);
  }
  OK(cudaDeviceSynchronize());
  EXPECT(fetch(total) == 64);
}

NOTED(streams_store_one_constant, "both store the same constant") {
  int* flag = on_device();
  for (int i = 0; i < 2; ++i) raise_flag<<<1, 1, 0, new_stream()>>>(flag);
}

WRONG(a_fill_races_with_atomics, "race", "cudaMemsetAsync") {
  int* total = on_device();
  OK(cudaMemsetAsync(total, 0, 4, new_stream()));  // <- a_fill_races_with_atomics
  count<<<1, 32>>>(total);
}

RIGHT(events_waits_and_the_default_stream_order_work) {
  int* a = on_device();
  const cudaStream_t one = new_stream(), other = new_stream(), blocking = new_stream(0);
  fill<<<1, 32, 0, one>>>(a, 1);
  OK(cudaStreamWaitEvent(blocking, recorded_in(one)));
  fill<<<1, 32, 0, blocking>>>(a, 2);
  OK(cudaStreamDestroy(blocking));
  fill<<<1, 32>>>(a, 3);
  fill<<<1, 32, 0, cudaStreamPerThread>>>(a, 4);
  OK(cudaStreamQuery(cudaStreamPerThread));
  fill<<<1, 32, 0, other>>>(a, 5);
  std::thread([&] { OK(cudaEventSynchronize(recorded_in(other))); }).join();
  EXPECT(fetch(a) == 5);
}

WRONG(a_late_event_orders_nothing, "race") {
  int* a = on_device();
  const cudaStream_t one = new_stream(0), other = new_stream(0);
  const cudaEvent_t too_early = recorded_in(one);
  fill<<<1, 32, 0, one>>>(a, 1);
  OK(cudaStreamWaitEvent(other, too_early));
  OK(cudaEventRecord(too_early, one));
  fill<<<1, 32, 0, other>>>(a, 2);
}

WRONG(threads_have_streams_of_their_own, "race", "a thread's default stream") {
  int* a = on_device();
  fill<<<1, 32, 0, cudaStreamPerThread>>>(a, 1);
  std::thread([&] { fill<<<1, 32, 0, cudaStreamPerThread>>>(a, 2); }).join();
}

__constant__ int scale;
__global__ void read_scale(int* out) { *out = scale; }  // <- a_symbol_is_changed_under_a_kernel

WRONG(a_symbol_is_changed_under_a_kernel, "race", "'scale'") {
  const int value = 2;
  read_scale<<<1, 1, 0, new_stream()>>>(on_device());
  OK(cudaMemcpyToSymbol(scale, &value, sizeof value));
}

WRONG(memory_is_used_outside_its_life, "race", "may come before the allocation", "the freeing by") {
  int* a;
  const cudaStream_t owner = new_stream();
  OK(cudaMallocAsync(&a, 128, owner));  // <- memory_is_used_outside_its_life
  fill<<<1, 32, 0, new_stream()>>>(a, 1);
  OK(cudaFreeAsync(a, owner));  // <- memory_is_used_outside_its_life
}

WRONG(the_host_reads_too_soon, "race", "the host's read", "at byte 124 of") {
  int* a = managed();
  fill<<<1, 32>>>(a, 1);
  volatile int sum = 0;
  for (int i = 63; i >= 0; --i) sum = sum + ((volatile int*)a)[i];  // <- the_host_reads_too_soon
}

WRONG(the_host_writes_too_soon, "race", "the host's write") {
  int* a = managed();
  copy<<<1, 32>>>(on_device(), a);
  a[5] = 1;  // <- the_host_writes_too_soon
}

WRONG(the_host_refills_a_buffer_in_flight, "race", "the read by cudaMemcpyAsync") {
  int *staged = pinned(4096), *a = on_device(4096);
  OK(cudaMemcpyAsync(a, staged, 16384, cudaMemcpyDefault));
  OK(cudaStreamSynchronize(new_stream()));
  std::memset(staged, 1, 16384);  // <- the_host_refills_a_buffer_in_flight
}

WRONG(the_host_prints_a_result_too_soon, "race", "the host's read") {
  int* result = pinned();
  OK(cudaMemcpyAsync(result, on_device(), 256, cudaMemcpyDefault));
  EXPECT(write(memfd_create("", 0), result, 256) == 256);  // <- the_host_prints_a_result_too_soon
}

WRONG(the_host_changes_registered_memory, "race", "a write by the host, some time before") {
  static int few[8];
  OK(cudaHostRegister(few, sizeof few, 0));
  OK(cudaMemcpyAsync(on_device(), few, sizeof few, cudaMemcpyDefault));
  few[3] = 1;
  OK(cudaDeviceSynchronize());  // <- the_host_changes_registered_memory
}

WRONG(the_host_frees_registered_memory, "race", "the freeing of registered memory") {
  int* a = on_device(4096);
  std::thread([] {}).join();  // From now on malloc takes a lock.
  // The first is unmapped, and the second given out again.
  void *big = malloc(64 << 20), *few = malloc(16384);
  OK(cudaHostRegister(big, 16384, 0));
  OK(cudaHostRegister(few, 16384, 0));
  OK(cudaMemcpyAsync(a, big, 16384, cudaMemcpyDefault));  // <- the_host_frees_registered_memory
  OK(cudaMemcpyAsync(a, few, 16384, cudaMemcpyDefault));  // <- the_host_frees_registered_memory
  free(big);
  free(few);
  for (int i = 0; i < 1000; ++i) EXPECT(memalign(64, 1000) != a);
  OK(cudaDeviceSynchronize());
}

RIGHT(the_host_uses_what_is_not_in_flight) {
  int *both = pinned(), *a = on_device(), pageable[32] = {7}, ends[2];
  const cudaStream_t stream = new_stream();
  OK(cudaMemcpyAsync(a, pageable, 128, cudaMemcpyDefault, stream));
  pageable[0] = 8;
  OK(cudaMemcpyAsync(both, a, 100, cudaMemcpyDefault, stream));
  OK(cudaMemcpyAsync(a, both + 25, 4, cudaMemcpyDefault, stream));
  for (int i = 0; i < 100000; ++i) ((volatile int*)both)[26 + i % 38] = both[25] + 1;
  OK(pipe(ends));
  EXPECT(write(ends[1], both + 25, 8) == 8 && read(ends[0], both + 30, 8) == 8);
  EXPECT(both[30] == 0 && both[31] == 1);
  std::thread([&] { OK(cudaStreamSynchronize(stream)); }).join();
  EXPECT(both[0] == 7);
}

RIGHT(the_host_polls_a_flag) {
  int *flag = pinned(), *data = managed();
  publish<<<1, 1>>>(flag, data);
  while (*(volatile int*)flag == 0) {
  }
  EXPECT(*data == 42);
}

RIGHT(the_programs_own_faults_reach_its_handler) {
  std::signal(SIGSEGV, [](int) { _exit(0); });
  int* a = managed();
  fill<<<1, 32>>>(a, 1);
  a[40] = 1;
  *static_cast<volatile int*>(mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) =
      1;
  EXPECT(false);
}

RIGHT(a_host_function_may_wait_for_the_program) {
  static std::atomic<bool> go = false;
  int *a = managed(), *b = on_device(), pageable = 5;
  const cudaStream_t stream = new_stream();
  fill<<<1, 32, 0, stream>>>(a, 1);
  const auto add_ten = [](void* data) {
    while (!go) usleep(100);
    EXPECT(cudaDeviceSynchronize() == cudaErrorNotPermitted);
    *static_cast<int*>(data) += 10;
  };
  OK(cudaLaunchHostFunc(stream, add_ten, a));
  copy<<<1, 32, 0, stream>>>(b, a);
  OK(cudaMemcpyAsync(b + 1, &pageable, 4, cudaMemcpyDefault, stream));
  *(volatile int*)&pageable = 6;
  EXPECT(cudaStreamQuery(stream) == cudaErrorNotReady && fetch(b) == 0);
  go = true;
  OK(cudaStreamSynchronize(stream));
  EXPECT(fetch(b) == 11 && fetch(b + 1) == 5);
}

WRONG(a_host_function_reads_another_streams_data, "race", "the host's read") {
  int* a = managed();
  fill<<<1, 32, 0, new_stream()>>>(a, 1);
  const auto look = [](cudaStream_t, cudaError_t error, void* data) {
    EXPECT(!error && *(int*)data == 1);  // <- a_host_function_reads_another_streams_data
  };
  OK(cudaStreamAddCallback(new_stream(), look, a, 0));
  OK(cudaDeviceSynchronize());
}

RIGHT(streams_wait_for_values) {
  int *flags = pinned(), *a = on_device(), *b = on_device();
  const cudaStream_t one = new_stream(), other = new_stream();
  OK(cuStreamWaitValue32(other, CUdeviceptr(b + 40), 3, CU_STREAM_WAIT_VALUE_GEQ));
  copy<<<1, 32, 0, other>>>(b, a);
  OK(cuStreamWaitValue64(one, CUdeviceptr(flags), 1, CU_STREAM_WAIT_VALUE_EQ));
  fill<<<1, 32, 0, one>>>(a, 9);
  OK(cuStreamWriteValue32(one, CUdeviceptr(b + 40), 4, 0));
  EXPECT(cudaStreamQuery(other) == cudaErrorNotReady);
  *(volatile int*)flags = 1;
  OK(cudaStreamSynchronize(other));
  EXPECT(fetch(b) == 9);
}

WRONG(a_value_never_comes, "deadlock", "nothing is left to write") {
  OK(cuStreamWaitValue32(0, CUdeviceptr(on_device()), 1, 0));  // <- a_value_never_comes
  EXPECT(cudaDeviceSynchronize() == cudaErrorLaunchTimeout);
}

RIGHT(a_kernel_waits_for_the_host) {
  volatile int* flags = pinned();
  int* data = managed();
  shake_hands<<<1, 1, 0, new_stream()>>>(flags, data);
  while (flags[0] == 0) {
  }
  data[0] = 3;
  flags[1] = 1;
  OK(cudaDeviceSynchronize());
  EXPECT(data[1] == 3);
}

__global__ void wait_a_while(volatile int* flag) {
  for (const long long end = clock64() + 5000000000; clock64() < end;) {
  }
  for (const long long end = clock64() + 100000000000; *flag == 0 && clock64() < end;) {
  }
  flag[1] = *flag;
}

RIGHT(a_kernel_waits_for_time_and_then_for_the_host) {
  volatile int* flag = pinned();
  wait_a_while<<<1, 1>>>(flag);
  *flag = 7;
  OK(cudaDeviceSynchronize());
  EXPECT(flag[1] == 7);
}

RIGHT(a_kernel_waits_for_another) {
  int *flags = on_device(), *data = on_device();
  shake_hands<<<1, 1, 0, new_stream()>>>(flags, data);
  publish<<<1, 1, 0, new_stream()>>>(flags + 1, data);
  OK(cudaDeviceSynchronize());
  EXPECT(fetch(data + 1) == 42);
}

WRONG(a_kernel_waits_in_vain, "deadlock") {
  shake_hands<<<1, 1>>>(pinned(), on_device());
  EXPECT(cudaDeviceSynchronize() == cudaErrorLaunchTimeout);
}

WRONG(a_fault_shows_at_the_next_wait, "out-of-bounds") {
  static cudaError_t told;
  fill<<<1, 32>>>(on_device(8), 1);
  OK(cudaGetLastError());
  OK(cudaLaunchHostFunc(0, [](void*) { std::abort(); }, nullptr));
  OK(cudaStreamAddCallback(0, [](cudaStream_t, cudaError_t error, void*) { told = error; }, 0, 0));
  EXPECT(cudaStreamSynchronize(0) == cudaErrorIllegalAddress && told == cudaErrorIllegalAddress);
}

RIGHT(history_stays_flat) {
  int* a = on_device(8192);
  const cudaStream_t lasting = new_stream();
  for (int i = 0, early = 0; i < 3000; ++i) {
    const cudaStream_t passing = new_stream();
    OK(cudaMemsetAsync(a + i, 0, 4, lasting));
    count<<<1, 1, 0, passing>>>(a + 8191);
    OK(cudaEventDestroy(recorded_in(passing)));
    OK(cudaStreamDestroy(passing));
    if (i <= 1000) early = mallinfo().uordblks;
    EXPECT(mallinfo().uordblks < early + 32768);
  }
}
