// Allocating and freeing device, pinned, registered and managed memory.
#include <sys/mman.h>
#include <unistd.h>

#include "device/emulator/addresses.hpp"
#include "device/substitutes/base/gpu.hpp"
#include "device/substitutes/memory/allocations.hpp"
#include "device/substitutes/streams/work.hpp"

namespace adjudge::substitutes {
namespace {

constexpr uint64_t kPitchStep = 512;

Allocation& allocate_into(CUdeviceptr* address, MemoryKind kind, size_t bytes) {
  require(address != nullptr && bytes != 0);
  refuse_during_capture();
  Allocation& made = allocate(kind, bytes);
  *address = made.base;
  return made;
}

Allocation& pinned_at(const void* pointer) {
  Allocation* const found = allocation_at(address_of(pointer));
  if (!found || !found->is_on_host()) throw Refusal{};
  return *found;
}

}  // namespace
}  // namespace adjudge::substitutes

using namespace adjudge::substitutes;

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  return driver_call(__func__, [&] {
    if (free) *free = free_device_memory();
    if (total) *total = total_memory();
  });
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  return driver_call(__func__, [&] { allocate_into(address, MemoryKind::device, bytes); });
}

CUresult cuMemAllocPitch(CUdeviceptr* address, size_t* pitch, size_t width, size_t height,
                         unsigned element_bytes) {
  return driver_call(__func__, [&] {
    require(element_bytes == 4 || element_bytes == 8 || element_bytes == 16);
    require(width <= total_memory(), CUDA_ERROR_OUT_OF_MEMORY);
    give(pitch, adjudge::emulator::round_up(width, kPitchStep));
    size_t bytes = 0;
    require(!__builtin_mul_overflow(*pitch, height, &bytes), CUDA_ERROR_OUT_OF_MEMORY);
    Allocation& made = allocate_into(address, MemoryKind::device, bytes);
    made.pitch = *pitch;
    made.row_bytes = width;
  });
}

CUresult cuMemAllocManaged(CUdeviceptr* address, size_t bytes, unsigned flags) {
  return driver_call(__func__, [&] {
    require(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST);
    allocate_into(address, MemoryKind::managed, bytes);
  });
}

CUresult cuMemFree(CUdeviceptr address) {
  return driver_call(__func__, [&] {
    using enum MemoryKind;
    if (address != 0) wait_and_free(address, {device, managed, pooled, graph});
  });
}

CUresult cuMemHostAlloc(void** pointer, size_t bytes, unsigned flags) {
  return driver_call(__func__, [&] {
    constexpr unsigned kAll =
        CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_WRITECOMBINED;
    require((flags & ~kAll) == 0);
    give(pointer, nullptr);
    if (bytes == 0) return;
    // With unified addresses all pinned memory is mapped.
    allocate_into(as_address(pointer), MemoryKind::pinned, bytes).flags =
        flags | CU_MEMHOSTALLOC_DEVICEMAP;
  });
}

CUresult cuMemAllocHost(void** pointer, size_t bytes) {
  return driver_call(__func__, [&] { cuMemHostAlloc(pointer, bytes, 0); });
}

CUresult cuMemFreeHost(void* pointer) {
  return driver_call(__func__, [&] {
    if (pointer) wait_and_free(address_of(pointer), {MemoryKind::pinned});
  });
}

CUresult cuMemHostRegister(void* pointer, size_t bytes, unsigned flags) {
  return driver_call(__func__, [&] {
    constexpr unsigned kAll = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP |
                              CU_MEMHOSTREGISTER_IOMEMORY | CU_MEMHOSTREGISTER_READ_ONLY;
    require(pointer && bytes != 0 && bytes <= adjudge::emulator::kMaxBufferBytes &&
            (flags & ~kAll) == 0);
    if ((flags & CU_MEMHOSTREGISTER_IOMEMORY) != 0) not_implemented("registering I/O memory");
    refuse_during_capture();
    const uint64_t base = address_of(pointer);
    const auto next = allocations().lower_bound(base);
    const Allocation* other = allocation_at(base);
    if (!other && next != allocations().end() && next->first - base < bytes) other = next->second;
    if (other) {
      throw Refusal{other->kind == MemoryKind::registered
                        ? CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED
                        : CUDA_ERROR_INVALID_VALUE};
    }
    // The emulator's buffers start at multiples of 16, and two cannot start at the same one.
    const uint64_t start = base & -uint64_t{16};
    const auto neighbour = machine().find(start);
    require(!neighbour || neighbour->address != start, CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
    const uint64_t page = base & -uint64_t(::getpagesize());
    require(::msync(pointer_to(page), base - page + bytes, MS_ASYNC) == 0);  // Is it all mapped?
    Allocation& made = enter_allocation(MemoryKind::registered, base, bytes);
    made.flags = (flags & CU_MEMHOSTREGISTER_PORTABLE) | CU_MEMHOSTREGISTER_DEVICEMAP;
    made.read_only = (flags & CU_MEMHOSTREGISTER_READ_ONLY) != 0;
    made.buffer =
        machine().adopt(start, base - start + bytes,
                        {.data = pointer_to(start), .read_only = made.read_only}, made.label);
  });
}

CUresult cuMemHostUnregister(void* pointer) {
  return driver_call(__func__, [&] {
    require(pointer != nullptr);
    require(allocation_at(address_of(pointer)), CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
    wait_and_free(address_of(pointer), {MemoryKind::registered});
  });
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* address, void* pointer, unsigned flags) {
  return driver_call(__func__, [&] {
    require(flags == 0);
    pinned_at(pointer);
    give(address, address_of(pointer));
  });
}

CUresult cuMemHostGetFlags(unsigned* flags, void* pointer) {
  return driver_call(__func__, [&] {
    require(!pinned_at(pointer).is_managed());
    give(flags, pinned_at(pointer).flags);
  });
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  return runtime_call(__func__, [&] { cuMemGetInfo(free, total); });
}

cudaError_t cudaMalloc(void** pointer, size_t bytes) {
  return runtime_call(__func__, [&] {
    give(pointer, nullptr);
    if (bytes != 0) cuMemAlloc(as_address(pointer), bytes);
  });
}

cudaError_t cudaMallocPitch(void** pointer, size_t* pitch, size_t width, size_t height) {
  return runtime_call(__func__, [&] {
    give(pointer, nullptr);
    give(pitch, 0);
    if (width != 0 && height != 0) cuMemAllocPitch(as_address(pointer), pitch, width, height, 16);
  });
}

cudaError_t cudaMalloc3D(cudaPitchedPtr* made, cudaExtent extent) {
  return runtime_call(__func__, [&] {
    give(made, cudaPitchedPtr{nullptr, 0, extent.width, extent.height});
    size_t rows = 0;
    require(!__builtin_mul_overflow(extent.height, extent.depth, &rows), CUDA_ERROR_OUT_OF_MEMORY);
    cudaMallocPitch(&made->ptr, &made->pitch, extent.width, rows);
  });
}

cudaError_t cudaMallocManaged(void** pointer, size_t bytes, unsigned flags) {
  return runtime_call(__func__, [&] {
    give(pointer, nullptr);
    cuMemAllocManaged(as_address(pointer), bytes, flags);
  });
}

cudaError_t cudaFree(void* pointer) {
  return runtime_call(__func__, [&] { cuMemFree(address_of(pointer)); });
}

cudaError_t cudaHostAlloc(void** pointer, size_t bytes, unsigned flags) {
  return runtime_call(__func__, [&] { cuMemHostAlloc(pointer, bytes, flags); });
}

cudaError_t cudaMallocHost(void** pointer, size_t bytes) {
  return runtime_call(__func__, [&] { cuMemAllocHost(pointer, bytes); });
}

cudaError_t cudaFreeHost(void* pointer) {
  return runtime_call(__func__, [&] { cuMemFreeHost(pointer); });
}

cudaError_t cudaHostRegister(void* pointer, size_t bytes, unsigned flags) {
  return runtime_call(__func__, [&] { cuMemHostRegister(pointer, bytes, flags); });
}

cudaError_t cudaHostUnregister(void* pointer) {
  return runtime_call(__func__, [&] { cuMemHostUnregister(pointer); });
}

cudaError_t cudaHostGetDevicePointer(void** on_device, void* pointer, unsigned flags) {
  return runtime_call(__func__,
                      [&] { cuMemHostGetDevicePointer(as_address(on_device), pointer, flags); });
}

cudaError_t cudaHostGetFlags(unsigned* flags, void* pointer) {
  return runtime_call(__func__, [&] { cuMemHostGetFlags(flags, pointer); });
}
