// Allocations of every kind, copies and sets, and what is found in them.
#include <cuda.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <vector>

#include "testing/scenarios.cuh"

namespace {

__global__ void count(int* to, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) to[i] = i;  // <- kernel_after_free kernel_on_pageable kernel_past_managed
}

__global__ void twice(int* data) { data[threadIdx.x] *= 2; }  // <- kernel_reads_a_copied_hole

template <class T = int>
T* on_device(size_t n) {
  T* made = nullptr;
  OK(cudaMalloc(&made, n * sizeof(T)));  // <- kernel_after_free copy_after_free freed_twice a_leak
  return made;
}

template <class T>
std::vector<T> fetch(const T* from, size_t n) {
  std::vector<T> values(n);
  OK(cudaMemcpy(values.data(), from, n * sizeof(T), cudaMemcpyDeviceToHost));
  return values;
}

long peak_megabytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss >> 10;
}

cudaMemoryType type_of(const void* pointer) {
  cudaPointerAttributes attributes;
  OK(cudaPointerGetAttributes(&attributes, pointer));
  return attributes.type;
}

}  // namespace

// Lifetimes.

RIGHT(kernels_reach_every_kind_of_memory) {
  int *pinned, *managed, *pooled;
  std::vector<int> own(9);
  int* const device = on_device(8);
  int* const registered = own.data() + 1;
  OK(cudaMallocHost(&pinned, 32));
  OK(cudaMallocManaged(&managed, 32));
  OK(cudaMallocAsync(&pooled, 32, 0));
  OK(cudaHostRegister(registered, 32, 0));
  EXPECT(cudaHostRegister(registered + 7, 4, 0) == cudaErrorHostMemoryAlreadyRegistered);
  for (int* each : {device, pinned, managed, pooled, registered}) {
    count<<<1, 8>>>(each, 8);
    twice<<<1, 8>>>(each);
    EXPECT(fetch(each + 7, 1)[0] == 14);
  }
  EXPECT(pinned[7] == 14 && managed[7] == 14 && own[8] == 14 && own[0] == 0);
  EXPECT(type_of(device + 7) == cudaMemoryTypeDevice && type_of(pinned) == cudaMemoryTypeHost);
  EXPECT(type_of(managed) == cudaMemoryTypeManaged && type_of(own.data()) == 0);
  OK(cudaFree(device));
  OK(cudaFreeHost(pinned));
  OK(cudaFree(managed));
  OK(cudaFreeAsync(pooled, 0));
  OK(cudaHostUnregister(registered));
  EXPECT(type_of(device) == 0 && type_of(registered) == 0);
}

RIGHT(an_allocation_costs_what_is_touched) {
  const size_t n = size_t{10} << 30;
  int* const huge = on_device(n);
  size_t free, total;
  OK(cudaMemGetInfo(&free, &total));
  EXPECT(total - free == n * 4);
  void* more;
  EXPECT(cudaMalloc(&more, free + 1) == cudaErrorMemoryAllocation);
  OK(cudaMemset(huge, 1, n * 4));
  twice<<<1, 8>>>(huge + n - 9);
  EXPECT((fetch(huge + n - 2, 2) == std::vector{0x02020202, 0x01010101}));
  EXPECT(peak_megabytes() < 1000);
}

WRONG(kernel_after_free, "use-after-free", "write of 4 bytes at offset 0 of 'cudaMalloc at") {
  int* const data = on_device(8);
  OK(cudaFree(data));  // <- kernel_after_free
  on_device(8);
  count<<<1, 8>>>(data, 8);
}

WRONG(copy_after_free, "use-after-free", "cudaMemset writes 4 bytes", "freed by cudaFreeAsync") {
  int* const data = on_device(8);
  OK(cudaFreeAsync(data, 0));                               // <- copy_after_free
  EXPECT(cudaMemset(data, 0, 4) == cudaErrorInvalidValue);  // <- copy_after_free
}

WRONG(copy_to_freed_pinned_memory, "use-after-free", "freed by cudaFreeHost") {
  int* pinned;
  OK(cudaMallocHost(&pinned, 4));
  OK(cudaFreeHost(pinned));
  cudaMemcpy(pinned, on_device(1), 4, cudaMemcpyDeviceToHost);
}

WRONG(host_after_free, "use-after-free", "the host writes at offset 4 of 'cudaMallocManaged") {
  int* managed;
  OK(cudaMallocManaged(&managed, 8));
  OK(cudaFree(managed));  // <- host_after_free
  managed[1] = 1;         // <- host_after_free
}

WRONG(freed_twice, "double-free", "already freed by cudaFree") {
  int* const data = on_device(8);
  OK(cudaFree(data));                               // <- freed_twice
  EXPECT(cudaFree(data) == cudaErrorInvalidValue);  // <- freed_twice
}

WRONG(freed_wrongly, "invalid-free", "at offset 4 of", "freed by cudaFreeHost", "not allocated") {
  int* pinned;
  OK(cudaMallocHost(&pinned, 4));
  cudaFree(on_device(8) + 1);  // <- freed_wrongly
  cudaFree(pinned);            // <- freed_wrongly
  cudaFree(&pinned);           // <- freed_wrongly
}

RIGHT(a_free_after_a_reset_is_only_an_error) {
  int* const data = on_device(8);
  OK(cudaDeviceReset());
  EXPECT(cudaFree(data) == cudaErrorInvalidValue);
}

NOTED(a_leak, "device memory is never freed") { on_device(8); }

// Bounds and directions.

WRONG(kernel_on_pageable, "out-of-bounds", "the host's pageable memory") {
  int own[8];
  count<<<1, 8>>>(own, 8);
}

WRONG(kernel_past_managed, "out-of-bounds", "offset 28 of 'cudaMallocManaged at") {
  int* managed;
  OK(cudaMallocManaged(&managed, 28));
  count<<<1, 8>>>(managed, 8);
}

WRONG(past_the_end, "out-of-bounds", "reads 36 bytes", "writes 32 bytes", "writes 33 bytes") {
  int* const data = on_device(8);
  int own[9], *pinned;
  OK(cudaMallocHost(&pinned, 28));
  EXPECT(cudaMemcpy(own, data, 36, cudaMemcpyDefault) != 0);     // <- past_the_end
  EXPECT(cudaMemcpy(pinned, data, 32, cudaMemcpyDefault) != 0);  // <- past_the_end
  EXPECT(cudaMemset2D(data, 16, 0, 1, 3) != 0);                  // <- past_the_end
}

WRONG(the_wrong_way, "direction", "its destination is on the device") {
  int own[8];
  EXPECT(cudaMemcpy(own, on_device(8), 32, cudaMemcpyHostToDevice) != 0);  // <- the_wrong_way
}

WRONG(onto_itself, "overlap") {
  int* const data = on_device(8);
  OK(cudaMemcpy(data + 1, data, 8, cudaMemcpyDeviceToDevice));  // <- onto_itself
}

RIGHT(rows_may_interleave) {
  int* const data = on_device(8);
  count<<<1, 8>>>(data, 8);
  OK(cudaMemcpy2D(data + 2, 16, data, 16, 8, 2, cudaMemcpyDeviceToDevice));
  OK(cuMemsetD2D16(CUdeviceptr(data + 1), 16, 9, 1, 2));
  EXPECT((fetch(data, 8) == std::vector{0, 9, 0, 1, 4, 9, 4, 5}));
  EXPECT(cudaMemcpy2D(data, 4, data, 16, 8, 2, cudaMemcpyDefault) == cudaErrorInvalidPitchValue);
}

RIGHT(copies_come_in_batches) {
  int* const data = on_device(8);
  const int values[] = {1, 2, 3, 4};
  cudaStream_t stream;
  OK(cudaStreamCreate(&stream));
  void* const to[] = {data, data + 1};
  const void* const from[] = {values + 3, values};
  size_t sizes[] = {4, 12}, first = 0;
  cudaMemcpyAttributes order{cudaMemcpySrcAccessOrderStream};
  OK(cudaMemcpyBatchAsync(to, from, sizes, 2, &order, &first, 1, stream));
  cudaMemcpy3DBatchOp column{.extent = {4, 4, 1}, .srcAccessOrder = order.srcAccessOrder};
  column.src.type = column.dst.type = cudaMemcpyOperandTypePointer;
  column.src.op.ptr = {data};
  column.dst.op.ptr = {data + 4};
  OK(cudaMemcpy3DBatchAsync(1, &column, 0, stream));
  EXPECT((fetch(data, 8) == std::vector{4, 1, 2, 3, 4, 1, 2, 3}));
}

__device__ int table[4];

RIGHT(volumes_and_symbols) {
  cudaPitchedPtr volume;
  OK(cudaMalloc3D(&volume, {3, 3, 3}));
  OK(cudaMemset3D(volume, '.', {3, 3, 3}));
  char in[] = "abcdefgh", out[28] = {};
  cudaMemcpy3DParms up{.srcPtr = {in, 2, 2, 2}, .dstPos = {1, 0, 1}, .dstPtr = volume};
  up.extent = {2, 2, 2};
  up.kind = cudaMemcpyHostToDevice;
  OK(cudaMemcpy3D(&up));
  OK(cudaMemcpy2D(out, 3, volume.ptr, volume.pitch, 3, 9, cudaMemcpyDeviceToHost));
  EXPECT(std::strcmp(out, "..........ab.cd....ef.gh...") == 0);
  fetch(static_cast<char*>(volume.ptr), 9 * volume.pitch);  // With the gaps.

  OK(cudaMemcpyToSymbol(table, in, 4, 12));
  OK(cudaMemcpyFromSymbol(out, table, 8, 8));
  EXPECT(std::memcmp(out, "\0\0\0\0abcd", 8) == 0);
}

// Unwritten memory.

WRONG(the_last_is_unwritten, "uninitialised", "4 unwritten bytes", "offset 28") {
  int* const data = on_device(8);
  count<<<1, 8>>>(data, 7);
  int own[8];
  OK(cudaMemcpy(own, data, 32, cudaMemcpyDeviceToHost));  // <- the_last_is_unwritten
}

WRONG(every_other_is_unwritten, "uninitialised", "16 unwritten bytes", "offset 4") {
  int* const data = on_device(8);
  for (int i = 0; i < 8; i += 2) count<<<1, 1>>>(data + i, 1);
  fetch(data, 8);
}

WRONG(kernel_reads_a_copied_hole, "uninitialised", "offset 16") {
  int *const data = on_device(8), *const copy = on_device(8);
  count<<<1, 8>>>(data, 4);
  OK(cudaMemset(copy, 0, 32));
  OK(cudaMemcpy(copy, data, 32, cudaMemcpyDeviceToDevice));
  twice<<<1, 8>>>(copy);
}

struct Padded {
  char tag;
  double value;
  int index;
};

__global__ void fill_members(Padded* structs, float4* points) {
  structs[threadIdx.x].tag = 1;
  structs[threadIdx.x].value = 2;
  structs[threadIdx.x].index = 3;
  for (int i = 0; i < 3; ++i) (&points[threadIdx.x].x)[i] = 4;
}

RIGHT(padding_may_reach_the_host) {
  auto* const structs = on_device<Padded>(8);
  auto* const points = on_device<float4>(8);
  fill_members<<<1, 8>>>(structs, points);
  EXPECT(fetch(structs, 8)[7].index == 3 && fetch(structs + 1, 1)[0].tag == 1);
  EXPECT(fetch(points, 8)[7].z == 4);
}

__global__ void keep_odd(int* list, int* length) {
  if (threadIdx.x % 2 != 0) list[atomicAdd(length, 1)] = threadIdx.x;
}

NOTED(a_list_may_have_a_spare_end, "a count of 16") {
  int *const list = on_device(32), *const length = on_device(1);
  OK(cudaMemset(length, 0, 4));
  keep_odd<<<1, 32>>>(list, length);
  fetch(list, 32);
}

NOTED(each_thread_may_count_its_part, "a count of 28") {
  int *const list = on_device(64), *const counts = on_device(8);
  count<<<1, 8>>>(counts, 8);
  count<<<1, 32>>>(list, 28);
  fetch(list, 64);
}

/// 16 x 16, where row `y` has its first `width + slope * y` written.
void fetch_partial_rows(int width, int slope) {
  int* const matrix = on_device(256);
  for (int y = 0; y < 16; ++y) count<<<1, 16>>>(matrix + 16 * y, width + slope * y);
  fetch(matrix, 256);
}

NOTED(a_triangle_may_be_unused, "triangles of 16 x 16") { fetch_partial_rows(1, 1); }

WRONG(a_triangle_lacks_its_diagonal, "uninitialised") { fetch_partial_rows(0, 1); }

NOTED(rows_may_be_padded, "the ends of rows") { fetch_partial_rows(13, 0); }

WRONG(the_last_column_is_unwritten, "uninitialised") { fetch_partial_rows(15, 0); }

WRONG(half_of_each_row_is_unwritten, "uninitialised") { fetch_partial_rows(8, 0); }

// Pools, advice, virtual memory and other processes.

RIGHT(a_pool_keeps_accounts) {
  const cudaMemPoolProps properties{.allocType = cudaMemAllocationTypePinned,
                                    .location = {cudaMemLocationTypeDevice, 0},
                                    .maxSize = 1000};
  cudaMemPool_t pool;
  OK(cudaMemPoolCreate(&pool, &properties));
  const auto attribute = [&](cudaMemPoolAttr which) {
    uint64_t value = 1;
    OK(cudaMemPoolGetAttribute(pool, which, &value));
    return value;
  };
  void *first, *second;
  OK(cudaMallocFromPoolAsync(&first, 600, pool, 0));
  EXPECT(cudaMallocFromPoolAsync(&second, 600, pool, 0) == cudaErrorMemoryAllocation);
  EXPECT(attribute(cudaMemPoolAttrReservedMemCurrent) >= 600);
  OK(cudaFreeAsync(first, 0));
  OK(cudaDeviceSynchronize());
  EXPECT(attribute(cudaMemPoolAttrUsedMemCurrent) == 0 &&
         attribute(cudaMemPoolAttrUsedMemHigh) == 600 &&
         attribute(cudaMemPoolAttrReservedMemCurrent) == 0);
}

RIGHT(advice_is_kept_by_the_page) {
  char* managed;
  const int page = getpagesize();
  OK(cudaMallocManaged(&managed, 3 * page));
  OK(cudaMemPrefetchAsync(managed + page + 1, 1, {cudaMemLocationTypeHost}, 0));
  const auto prefetched = [&](int first, int pages) {
    int place = 7;
    OK(cudaMemRangeGetAttribute(&place, 4, cudaMemRangeAttributeLastPrefetchLocation,
                                managed + first * page, pages * page));
    return place;
  };
  EXPECT(prefetched(1, 1) == cudaCpuDeviceId && prefetched(1, 2) == cudaInvalidDeviceId);
}

constexpr size_t kChunk = 2 << 20;

/// Two chunks, one after the other, and then the first again.
int* map_chunks() {
  const CUmemAllocationProp properties{.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                       .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  CUdeviceptr start;
  CUmemGenericAllocationHandle chunks[2];
  OK(cuMemAddressReserve(&start, 4 * kChunk, 0, 0, 0));
  for (auto& chunk : chunks) OK(cuMemCreate(&chunk, kChunk, &properties, 0));
  for (int i = 0; i < 3; ++i) OK(cuMemMap(start + i * kChunk, kChunk, 0, chunks[i % 2], 0));
  for (auto& chunk : chunks) OK(cuMemRelease(chunk));
  const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  OK(cuMemSetAccess(start, 3 * kChunk, &access, 1));
  return reinterpret_cast<int*>(start);
}

RIGHT(mappings_join_and_alias) {
  int* const start = map_chunks();
  int* const seam = start + kChunk / 4 - 2;
  count<<<1, 4>>>(seam, 4);
  EXPECT((fetch(seam, 4) == std::vector{0, 1, 2, 3}) && fetch(seam + kChunk / 2, 2)[1] == 1);
  EXPECT(cuMemAddressFree(CUdeviceptr(start), 4 * kChunk) == CUDA_ERROR_INVALID_VALUE);
  OK(cuMemUnmap(CUdeviceptr(start), 3 * kChunk));
  OK(cuMemAddressFree(CUdeviceptr(start), 4 * kChunk));
}

WRONG(kernel_after_unmap, "out-of-bounds", "where nothing is mapped") {
  int* const start = map_chunks();
  OK(cuMemUnmap(CUdeviceptr(start), kChunk));
  count<<<1, 4>>>(start, 4);
}

// The child is this scenario again, with the handle on its standard input.
RIGHT(another_process_opens_memory) {
  cudaIpcMemHandle_t handle;
  int* data;
  if (std::getenv("IS_CHILD")) {
    EXPECT(read(0, &handle, sizeof handle) == sizeof handle);
    OK(cudaIpcOpenMemHandle(reinterpret_cast<void**>(&data), handle, 1));
    twice<<<1, 4>>>(data);
    count<<<1, 4>>>(data + 4, 4);
    OK(cudaIpcCloseMemHandle(data));
    return;
  }
  data = on_device(8);
  count<<<1, 4>>>(data, 4);
  OK(cudaDeviceSynchronize());
  OK(cudaIpcGetMemHandle(&handle, data));
  int ends[2], status = 1;
  EXPECT(pipe(ends) == 0 && write(ends[1], &handle, sizeof handle) == sizeof handle);
  setenv("IS_CHILD", "1", 1);
  if (fork() == 0) {
    dup2(ends[0], 0);
    execl("/proc/self/exe", "child", "another_process_opens_memory", nullptr);
  }
  wait(&status);
  EXPECT(status == 0 && (fetch(data, 8) == std::vector{0, 2, 4, 6, 0, 1, 2, 3}));
}

// The heap.

__global__ void take(int** blocks, size_t bytes) {
  blocks[threadIdx.x] = static_cast<int*>(malloc(bytes));  // <- heap_after_free
}

__global__ void give_back(int** blocks) { free(blocks[threadIdx.x]); }  // <- heap_after_free

__global__ void use(int** blocks) { *blocks[threadIdx.x] = 1; }  // <- heap_after_free

RIGHT(the_heap_has_a_limit) {
  OK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 3 << 20));
  int** const blocks = on_device<int*>(4);
  for (int round = 0; round < 2; ++round) {
    take<<<1, 4>>>(blocks, 1 << 20);
    use<<<1, 3>>>(blocks);
    EXPECT(fetch(blocks, 4)[3] == nullptr);
    give_back<<<1, 4>>>(blocks);
  }
}

WRONG(heap_after_free, "use-after-free", "of 'malloc at") {
  int** const blocks = on_device<int*>(1);
  take<<<1, 1>>>(blocks, 4);
  give_back<<<1, 1>>>(blocks);
  use<<<1, 1>>>(blocks);
}
