// The runtime's functions for stream-ordered memory. Its structs and enums are the driver's.
#include "device/substitutes/memory/allocations.hpp"

using namespace adjudge::substitutes;

cudaError_t cudaMallocAsync(void** pointer, size_t bytes, cudaStream_t stream) {
  return runtime_call(__func__, [&] { cuMemAllocAsync(as_address(pointer), bytes, stream); });
}

cudaError_t cudaMallocFromPoolAsync(void** pointer, size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t stream) {
  return runtime_call(__func__,
                      [&] { cuMemAllocFromPoolAsync(as_address(pointer), bytes, pool, stream); });
}

cudaError_t cudaFreeAsync(void* pointer, cudaStream_t stream) {
  return runtime_call(__func__, [&] { cuMemFreeAsync(address_of(pointer), stream); });
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  return runtime_call(__func__, [&] {
    cuMemPoolCreate(pool, reinterpret_cast<const CUmemPoolProps*>(properties));
  });
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool) {
  return runtime_call(__func__, [&] { cuMemPoolDestroy(pool); });
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int device) {
  return runtime_call(__func__, [&] { cuDeviceGetDefaultMemPool(pool, device); });
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t* pool, int device) {
  return runtime_call(__func__, [&] { cuDeviceGetMemPool(pool, device); });
}

cudaError_t cudaDeviceSetMemPool(int device, cudaMemPool_t pool) {
  return runtime_call(__func__, [&] { cuDeviceSetMemPool(device, pool); });
}

cudaError_t cudaMemGetDefaultMemPool(cudaMemPool_t* pool, cudaMemLocation* location,
                                     cudaMemAllocationType type) {
  return runtime_call(__func__, [&] {
    cuMemGetDefaultMemPool(pool, reinterpret_cast<CUmemLocation*>(location),
                           CUmemAllocationType(type));
  });
}

cudaError_t cudaMemGetMemPool(cudaMemPool_t* pool, cudaMemLocation* location,
                              cudaMemAllocationType type) {
  return runtime_call(__func__, [&] {
    cuMemGetMemPool(pool, reinterpret_cast<CUmemLocation*>(location), CUmemAllocationType(type));
  });
}

cudaError_t cudaMemSetMemPool(cudaMemLocation* location, cudaMemAllocationType type,
                              cudaMemPool_t pool) {
  return runtime_call(__func__, [&] {
    cuMemSetMemPool(reinterpret_cast<CUmemLocation*>(location), CUmemAllocationType(type), pool);
  });
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t kept) {
  return runtime_call(__func__, [&] { cuMemPoolTrimTo(pool, kept); });
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value) {
  return runtime_call(__func__,
                      [&] { cuMemPoolGetAttribute(pool, CUmemPool_attribute(attribute), value); });
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value) {
  return runtime_call(__func__,
                      [&] { cuMemPoolSetAttribute(pool, CUmemPool_attribute(attribute), value); });
}

cudaError_t cudaMemPoolSetAccess(cudaMemPool_t pool, const cudaMemAccessDesc* access,
                                 size_t count) {
  return runtime_call(__func__, [&] {
    cuMemPoolSetAccess(pool, reinterpret_cast<const CUmemAccessDesc*>(access), count);
  });
}

cudaError_t cudaMemPoolGetAccess(cudaMemAccessFlags* flags, cudaMemPool_t pool,
                                 cudaMemLocation* location) {
  return runtime_call(__func__, [&] {
    cuMemPoolGetAccess(reinterpret_cast<CUmemAccess_flags*>(flags), pool,
                       reinterpret_cast<CUmemLocation*>(location));
  });
}

cudaError_t cudaMemPoolExportToShareableHandle(void* descriptor, cudaMemPool_t pool,
                                               cudaMemAllocationHandleType type, unsigned flags) {
  return runtime_call(__func__, [&] {
    cuMemPoolExportToShareableHandle(descriptor, pool, CUmemAllocationHandleType(type), flags);
  });
}

cudaError_t cudaMemPoolImportFromShareableHandle(cudaMemPool_t* pool, void* descriptor,
                                                 cudaMemAllocationHandleType type, unsigned flags) {
  return runtime_call(__func__, [&] {
    cuMemPoolImportFromShareableHandle(pool, descriptor, CUmemAllocationHandleType(type), flags);
  });
}

cudaError_t cudaMemPoolExportPointer(cudaMemPoolPtrExportData* data, void* pointer) {
  return runtime_call(__func__, [&] {
    cuMemPoolExportPointer(reinterpret_cast<CUmemPoolPtrExportData*>(data), address_of(pointer));
  });
}

cudaError_t cudaMemPoolImportPointer(void** pointer, cudaMemPool_t pool,
                                     cudaMemPoolPtrExportData* data) {
  return runtime_call(__func__, [&] {
    cuMemPoolImportPointer(as_address(pointer), pool,
                           reinterpret_cast<CUmemPoolPtrExportData*>(data));
  });
}
