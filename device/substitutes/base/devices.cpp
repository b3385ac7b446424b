// What a program may ask of the device, and the settings that it may give it.
#include <algorithm>
#include <cstdio>
#include <map>

#include "device/substitutes/base/gpu.hpp"
#include "device/substitutes/base/objects.hpp"

namespace adjudge::substitutes {
namespace {

constexpr const char* kBusId = "0000:00:00.0";

struct Settings {
  std::map<CUlimit, size_t> limits{{CU_LIMIT_STACK_SIZE, 1024},
                                   {CU_LIMIT_PRINTF_FIFO_SIZE, 1 << 20},
                                   {CU_LIMIT_MALLOC_HEAP_SIZE, 8 << 20},
                                   {CU_LIMIT_DEV_RUNTIME_SYNC_DEPTH, 2},
                                   {CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT, 2048},
                                   {CU_LIMIT_MAX_L2_FETCH_GRANULARITY, 64},
                                   {CU_LIMIT_PERSISTING_L2_CACHE_SIZE, 0}};
  CUfunc_cache cache = CU_FUNC_CACHE_PREFER_NONE;
};

}  // namespace

size_t limit_of(CUlimit limit) {
  const auto& limits = the<Settings>().limits;
  require(limits.contains(limit), CUDA_ERROR_UNSUPPORTED_LIMIT);
  return limits.at(limit);
}

}  // namespace adjudge::substitutes

using namespace adjudge::substitutes;

CUresult cuDriverGetVersion(int* version) {
  return driver_call(__func__, Needs::nothing, [&] { give(version, CUDA_VERSION); });
}

CUresult cuDeviceGetCount(int* count) {
  return driver_call(__func__, Needs::device, [&] { give(count, 1); });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return driver_call(__func__, Needs::device, [&] {
    require_device(ordinal);
    give(device, ordinal);
  });
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  return driver_call(__func__, Needs::device, [&] {
    require_device(device);
    require(name != nullptr && length > 0);
    std::snprintf(name, length, "stand-in driver on the emulator, not a GPU");
  });
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device) {
  return driver_call(__func__, Needs::device, [&] {
    require_device(device);
    give(uuid, CUuuid{"adjudge"});
  });
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) {
  return driver_call(__func__, Needs::device, [&] {
    require_device(device);
    give(bytes, total_memory());
  });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return driver_call(__func__, Needs::device, [&] {
    require_device(device);
    give(value, attribute_of(attribute));
  });
}

CUresult cuDeviceComputeCapability(int* major, int* minor, CUdevice device) {
  return driver_call(__func__, Needs::device, [&] {
    cuDeviceGetAttribute(major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
    cuDeviceGetAttribute(minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
  });
}

CUresult cuDeviceGetPCIBusId(char* id, int length, CUdevice device) {
  return driver_call(__func__, Needs::device, [&] {
    require_device(device);
    require(id != nullptr && length > 0);
    std::snprintf(id, length, "%s", kBusId);
  });
}

CUresult cuDeviceGetByPCIBusId(CUdevice* device, const char* id) {
  return driver_call(__func__, Needs::device, [&] {
    require(id != nullptr);
    cuDeviceGet(device, std::string_view(id) == kBusId ? 0 : -1);
  });
}

/// A device is not its own peer.
CUresult cuDeviceCanAccessPeer(int* can, CUdevice device, CUdevice peer) {
  return driver_call(__func__, Needs::device, [&] {
    require_device(device);
    require_device(peer);
    give(can, 0);
  });
}

CUresult cuCtxGetLimit(size_t* value, CUlimit limit) {
  return driver_call(__func__, [&] { give(value, limit_of(limit)); });
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value) {
  return driver_call(__func__, [&] {
    limit_of(limit);
    the<Settings>().limits[limit] = value;
    if (limit == CU_LIMIT_MALLOC_HEAP_SIZE) machine().limit_heap(value);
  });
}

CUresult cuCtxGetCacheConfig(CUfunc_cache* cache) {
  return driver_call(__func__, [&] { give(cache, the<Settings>().cache); });
}

CUresult cuCtxSetCacheConfig(CUfunc_cache cache) {
  return driver_call(__func__, [&] {
    require(cache <= CU_FUNC_CACHE_PREFER_EQUAL);
    the<Settings>().cache = cache;
  });
}

// Banks have one width on these GPUs, and the emulator has no cache.
CUresult cuCtxGetSharedMemConfig(CUsharedconfig* width) {
  return driver_call(__func__, [&] { give(width, CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE); });
}
CUresult cuCtxSetSharedMemConfig(CUsharedconfig) {
  return driver_call(__func__, [] {});
}
CUresult cuCtxResetPersistingL2Cache() {
  return driver_call(__func__, [] {});
}
cudaError_t cudaDeviceGetSharedMemConfig(cudaSharedMemConfig* width) {
  return runtime_call(__func__, [&] { give(width, cudaSharedMemBankSizeFourByte); });
}
cudaError_t cudaDeviceSetSharedMemConfig(cudaSharedMemConfig) {
  return runtime_call(__func__, [] {});
}
cudaError_t cudaCtxResetPersistingL2Cache() {
  return runtime_call(__func__, [] {});
}

cudaError_t cudaDriverGetVersion(int* version) {
  return runtime_call(__func__, Needs::nothing, [&] { cuDriverGetVersion(version); });
}

cudaError_t cudaRuntimeGetVersion(int* version) {
  return runtime_call(__func__, Needs::nothing, [&] { give(version, CUDART_VERSION); });
}

cudaError_t cudaGetDeviceCount(int* count) {
  if (count != nullptr) *count = 0;
  return runtime_call(__func__, Needs::device, [&] { cuDeviceGetCount(count); });
}

cudaError_t cudaGetDevice(int* device) {
  return runtime_call(__func__, Needs::device, [&] { give(device, 0); });
}

cudaError_t cudaChooseDevice(int* device, const cudaDeviceProp* wanted) {
  return runtime_call(__func__, Needs::device, [&] {
    require(wanted != nullptr);
    give(device, 0);
  });
}

cudaError_t cudaSetValidDevices(int* devices, int count) {
  return runtime_call(__func__, Needs::device,
                      [&] { std::for_each_n(devices, count, require_device); });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return runtime_call(__func__, Needs::device, [&] {
    cuDeviceGetAttribute(value, static_cast<CUdevice_attribute>(attribute), device);
  });
}

cudaError_t cudaDeviceGetPCIBusId(char* id, int length, int device) {
  return runtime_call(__func__, Needs::device, [&] { cuDeviceGetPCIBusId(id, length, device); });
}

cudaError_t cudaDeviceGetByPCIBusId(int* device, const char* id) {
  return runtime_call(__func__, Needs::device, [&] { cuDeviceGetByPCIBusId(device, id); });
}

cudaError_t cudaDeviceCanAccessPeer(int* can, int device, int peer) {
  return runtime_call(__func__, Needs::device, [&] { cuDeviceCanAccessPeer(can, device, peer); });
}

cudaError_t cudaDeviceEnablePeerAccess(int /*peer*/, unsigned /*flags*/) {
  return runtime_call(__func__, [] { throw Refusal{cudaErrorInvalidDevice}; });
}

cudaError_t cudaDeviceDisablePeerAccess(int /*peer*/) {
  return runtime_call(__func__, [] { throw Refusal{cudaErrorInvalidDevice}; });
}

cudaError_t cudaDeviceGetLimit(size_t* value, cudaLimit limit) {
  return runtime_call(__func__, [&] { cuCtxGetLimit(value, static_cast<CUlimit>(limit)); });
}

cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value) {
  return runtime_call(__func__, [&] { cuCtxSetLimit(static_cast<CUlimit>(limit), value); });
}

cudaError_t cudaDeviceGetCacheConfig(cudaFuncCache* cache) {
  return runtime_call(__func__, [&] { give(cache, the<Settings>().cache); });
}

cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache cache) {
  return runtime_call(__func__, [&] { cuCtxSetCacheConfig(static_cast<CUfunc_cache>(cache)); });
}
