// The runtime's functions that copy and set memory.
#include "device/substitutes/base/gpu.hpp"
#include "device/substitutes/memory/allocations.hpp"
#include "device/substitutes/memory/copies.hpp"
#include "device/substitutes/textures/array.hpp"

namespace adjudge::substitutes {
namespace {

void* in_symbol(const void* symbol, size_t offset, cudaMemcpyKind kind, cudaMemcpyKind usual) {
  require(kind == usual || kind == cudaMemcpyDeviceToDevice || kind == cudaMemcpyDefault,
          cudaErrorInvalidMemcpyDirection);
  void* start = nullptr;
  cudaGetSymbolAddress(&start, symbol);
  return pointer_to(address_of(start) + offset);
}

/// For the copies that run on from one row of an array into the next.
void* texel_pointer(cudaArray_const_t handle, size_t x, size_t y) {
  const Array& array = array_of(handle);
  return pointer_to(array.address + y * array.row_bytes() + x);
}

/// One side of a 2D copy.
struct Plane {
  const void* pointer = nullptr;
  size_t pitch = 0;
  cudaArray_t array = nullptr;
  size_t x = 0;  ///< In bytes.
  size_t y = 0;
};

Plane in_array(cudaArray_const_t array, size_t x, size_t y) {
  array_of(array);
  return {.array = const_cast<cudaArray_t>(array), .x = x, .y = y};
}

void copy_plane(const Plane& to, const Plane& from, size_t width, size_t height,
                cudaMemcpyKind kind, std::optional<CUstream> stream) {
  CUDA_MEMCPY3D copy = driver_form({.srcArray = from.array,
                                    .srcPos = {0, from.y, 0},
                                    .srcPtr = {const_cast<void*>(from.pointer), from.pitch},
                                    .dstArray = to.array,
                                    .dstPos = {0, to.y, 0},
                                    .dstPtr = {const_cast<void*>(to.pointer), to.pitch},
                                    .extent = {0, height, 1},
                                    .kind = kind});
  copy.srcXInBytes = from.x;
  copy.dstXInBytes = to.x;
  copy.WidthInBytes = width;
  submit_copy(copy, stream);
}

CUDA_MEMCPY3D without_devices(const cudaMemcpy3DPeerParms* copy) {
  if (copy == nullptr) throw Refusal{};
  require_device(copy->srcDevice);
  require_device(copy->dstDevice);
  return driver_form({copy->srcArray, copy->srcPos, copy->srcPtr, copy->dstArray, copy->dstPos,
                      copy->dstPtr, copy->extent, cudaMemcpyDeviceToDevice});
}

void set_volume(const cudaPitchedPtr& to, int value, cudaExtent extent,
                std::optional<CUstream> stream) {
  for (const auto& slice : driver_form(to, value, extent)) submit_fill(slice, stream);
}

}  // namespace

std::vector<CUDA_MEMSET_NODE_PARAMS> driver_form(const cudaPitchedPtr& to, int value,
                                                 cudaExtent extent) {
  require(extent.depth <= 1 || extent.height <= to.ysize);
  if (extent.height == to.ysize) extent = {extent.width, extent.height * extent.depth, 1};
  std::vector<CUDA_MEMSET_NODE_PARAMS> slices;
  for (size_t z = 0; z < extent.depth; ++z) {
    const uint64_t slice = address_of(to.ptr) + z * to.pitch * to.ysize;
    slices.push_back({slice, to.pitch, uint8_t(value), 1, extent.width, extent.height});
  }
  return slices;
}

}  // namespace adjudge::substitutes

using namespace adjudge::substitutes;

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  return runtime_call(__func__,
                      [&] { submit_copy(driver_form(to, from, bytes, kind), kSynchronous); });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return runtime_call(__func__, [&] { submit_copy(driver_form(to, from, bytes, kind), stream); });
}

cudaError_t cudaMemcpyPeer(void* to, int to_device, const void* from, int from_device,
                           size_t bytes) {
  return runtime_call(__func__, [&] {
    require_device(to_device);
    require_device(from_device);
    submit_copy(driver_form(to, from, bytes, cudaMemcpyDeviceToDevice), kSynchronous);
  });
}

cudaError_t cudaMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device,
                                size_t bytes, cudaStream_t stream) {
  return runtime_call(__func__, [&] {
    require_device(to_device);
    require_device(from_device);
    submit_copy(driver_form(to, from, bytes, cudaMemcpyDeviceToDevice), stream);
  });
}

cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* from, size_t bytes, size_t offset,
                               cudaMemcpyKind kind) {
  return runtime_call(__func__, [&] {
    submit_copy(
        driver_form(in_symbol(symbol, offset, kind, cudaMemcpyHostToDevice), from, bytes, kind),
        kSynchronous);
  });
}

cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* from, size_t bytes,
                                    size_t offset, cudaMemcpyKind kind, cudaStream_t stream) {
  return runtime_call(__func__, [&] {
    submit_copy(
        driver_form(in_symbol(symbol, offset, kind, cudaMemcpyHostToDevice), from, bytes, kind),
        stream);
  });
}

cudaError_t cudaMemcpyFromSymbol(void* to, const void* symbol, size_t bytes, size_t offset,
                                 cudaMemcpyKind kind) {
  return runtime_call(__func__, [&] {
    submit_copy(
        driver_form(to, in_symbol(symbol, offset, kind, cudaMemcpyDeviceToHost), bytes, kind),
        kSynchronous);
  });
}

cudaError_t cudaMemcpyFromSymbolAsync(void* to, const void* symbol, size_t bytes, size_t offset,
                                      cudaMemcpyKind kind, cudaStream_t stream) {
  return runtime_call(__func__, [&] {
    submit_copy(
        driver_form(to, in_symbol(symbol, offset, kind, cudaMemcpyDeviceToHost), bytes, kind),
        stream);
  });
}

cudaError_t cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                         size_t width, size_t height, cudaMemcpyKind kind) {
  return runtime_call(__func__, [&] {
    copy_plane({to, to_pitch}, {from, from_pitch}, width, height, kind, kSynchronous);
  });
}

cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                              size_t width, size_t height, cudaMemcpyKind kind,
                              cudaStream_t stream) {
  return runtime_call(__func__, [&] {
    copy_plane({to, to_pitch}, {from, from_pitch}, width, height, kind, stream);
  });
}

cudaError_t cudaMemcpy2DToArray(cudaArray_t to, size_t x, size_t y, const void* from, size_t pitch,
                                size_t width, size_t height, cudaMemcpyKind kind) {
  return runtime_call(__func__, [&] {
    copy_plane(in_array(to, x, y), {from, pitch}, width, height, kind, kSynchronous);
  });
}

cudaError_t cudaMemcpy2DToArrayAsync(cudaArray_t to, size_t x, size_t y, const void* from,
                                     size_t pitch, size_t width, size_t height, cudaMemcpyKind kind,
                                     cudaStream_t stream) {
  return runtime_call(__func__, [&] {
    copy_plane(in_array(to, x, y), {from, pitch}, width, height, kind, stream);
  });
}

cudaError_t cudaMemcpy2DFromArray(void* to, size_t pitch, cudaArray_const_t from, size_t x,
                                  size_t y, size_t width, size_t height, cudaMemcpyKind kind) {
  return runtime_call(__func__, [&] {
    copy_plane({to, pitch}, in_array(from, x, y), width, height, kind, kSynchronous);
  });
}

cudaError_t cudaMemcpy2DFromArrayAsync(void* to, size_t pitch, cudaArray_const_t from, size_t x,
                                       size_t y, size_t width, size_t height, cudaMemcpyKind kind,
                                       cudaStream_t stream) {
  return runtime_call(__func__, [&] {
    copy_plane({to, pitch}, in_array(from, x, y), width, height, kind, stream);
  });
}

cudaError_t cudaMemcpy2DArrayToArray(cudaArray_t to, size_t to_x, size_t to_y,
                                     cudaArray_const_t from, size_t from_x, size_t from_y,
                                     size_t width, size_t height, cudaMemcpyKind kind) {
  return runtime_call(__func__, [&] {
    copy_plane(in_array(to, to_x, to_y), in_array(from, from_x, from_y), width, height, kind,
               kSynchronous);
  });
}

cudaError_t cudaMemcpyToArray(cudaArray_t to, size_t x, size_t y, const void* from, size_t bytes,
                              cudaMemcpyKind kind) {
  return runtime_call(__func__, [&] {
    submit_copy(driver_form(texel_pointer(to, x, y), from, bytes, kind), kSynchronous);
  });
}

cudaError_t cudaMemcpyToArrayAsync(cudaArray_t to, size_t x, size_t y, const void* from,
                                   size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
  return runtime_call(__func__, [&] {
    submit_copy(driver_form(texel_pointer(to, x, y), from, bytes, kind), stream);
  });
}

cudaError_t cudaMemcpyFromArray(void* to, cudaArray_const_t from, size_t x, size_t y, size_t bytes,
                                cudaMemcpyKind kind) {
  return runtime_call(__func__, [&] {
    submit_copy(driver_form(to, texel_pointer(from, x, y), bytes, kind), kSynchronous);
  });
}

cudaError_t cudaMemcpyFromArrayAsync(void* to, cudaArray_const_t from, size_t x, size_t y,
                                     size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
  return runtime_call(__func__, [&] {
    submit_copy(driver_form(to, texel_pointer(from, x, y), bytes, kind), stream);
  });
}

cudaError_t cudaMemcpyArrayToArray(cudaArray_t to, size_t to_x, size_t to_y, cudaArray_const_t from,
                                   size_t from_x, size_t from_y, size_t bytes,
                                   cudaMemcpyKind kind) {
  return runtime_call(__func__, [&] {
    cudaMemcpyToArray(to, to_x, to_y, texel_pointer(from, from_x, from_y), bytes, kind);
  });
}

cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms* copy) {
  return runtime_call(__func__, [&] {
    require(copy != nullptr);
    submit_copy(driver_form(*copy), kSynchronous);
  });
}

cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms* copy, cudaStream_t stream) {
  return runtime_call(__func__, [&] {
    require(copy != nullptr);
    submit_copy(driver_form(*copy), stream);
  });
}

cudaError_t cudaMemcpy3DPeer(const cudaMemcpy3DPeerParms* copy) {
  return runtime_call(__func__, [&] { submit_copy(without_devices(copy), kSynchronous); });
}

cudaError_t cudaMemcpy3DPeerAsync(const cudaMemcpy3DPeerParms* copy, cudaStream_t stream) {
  return runtime_call(__func__, [&] { submit_copy(without_devices(copy), stream); });
}

cudaError_t cudaMemcpyBatchAsync(void* const* to, const void* const* from, const size_t* sizes,
                                 size_t count, cudaMemcpyAttributes* attributes, size_t* firsts,
                                 size_t attribute_count, cudaStream_t stream) {
  return runtime_call(__func__, [&] {
    cuMemcpyBatchAsync(as_address(const_cast<void**>(to)), as_address(const_cast<void**>(from)),
                       const_cast<size_t*>(sizes), count,
                       reinterpret_cast<CUmemcpyAttributes*>(attributes), firsts, attribute_count,
                       stream);
  });
}

cudaError_t cudaMemcpy3DBatchAsync(size_t count, cudaMemcpy3DBatchOp* copies,
                                   unsigned long long flags, cudaStream_t stream) {
  return runtime_call(__func__, [&] {
    cuMemcpy3DBatchAsync(count, reinterpret_cast<CUDA_MEMCPY3D_BATCH_OP*>(copies), flags, stream);
  });
}

cudaError_t cudaMemset(void* to, int value, size_t bytes) {
  return runtime_call(__func__, [&] { set_volume({to}, value, {bytes, 1, 1}, kSynchronous); });
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t stream) {
  return runtime_call(__func__, [&] { set_volume({to}, value, {bytes, 1, 1}, stream); });
}

cudaError_t cudaMemset2D(void* to, size_t pitch, int value, size_t width, size_t height) {
  return runtime_call(__func__,
                      [&] { set_volume({to, pitch}, value, {width, height, 1}, kSynchronous); });
}

cudaError_t cudaMemset2DAsync(void* to, size_t pitch, int value, size_t width, size_t height,
                              cudaStream_t stream) {
  return runtime_call(__func__,
                      [&] { set_volume({to, pitch}, value, {width, height, 1}, stream); });
}

cudaError_t cudaMemset3D(cudaPitchedPtr to, int value, cudaExtent extent) {
  return runtime_call(__func__, [&] { set_volume(to, value, extent, kSynchronous); });
}

cudaError_t cudaMemset3DAsync(cudaPitchedPtr to, int value, cudaExtent extent,
                              cudaStream_t stream) {
  return runtime_call(__func__, [&] { set_volume(to, value, extent, stream); });
}
