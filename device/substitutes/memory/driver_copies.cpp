// The driver's functions that copy and set memory.
#include <bit>

#include "device/substitutes/memory/copies.hpp"
#include "device/substitutes/memory/ranges.hpp"
#include "device/substitutes/textures/array.hpp"

namespace adjudge::substitutes {
namespace {

void copy_row(uint64_t to, uint64_t from, size_t bytes, cudaMemcpyKind kind,
              std::optional<CUstream> stream) {
  submit_copy(driver_form(pointer_to(to), pointer_to(from), bytes, kind), stream);
}

void require_contexts(CUcontext first, CUcontext second) {
  for (const CUcontext context : {first, second}) {
    if (context) object<Context>(context, CUDA_ERROR_INVALID_CONTEXT);
  }
}

CUDA_MEMCPY3D in_three_dimensions(const CUDA_MEMCPY2D* copy) {
  if (copy == nullptr) throw Refusal{};
  return {.srcXInBytes = copy->srcXInBytes,
          .srcY = copy->srcY,
          .srcMemoryType = copy->srcMemoryType,
          .srcHost = copy->srcHost,
          .srcDevice = copy->srcDevice,
          .srcArray = copy->srcArray,
          .srcPitch = copy->srcPitch,
          .dstXInBytes = copy->dstXInBytes,
          .dstY = copy->dstY,
          .dstMemoryType = copy->dstMemoryType,
          .dstHost = copy->dstHost,
          .dstDevice = copy->dstDevice,
          .dstArray = copy->dstArray,
          .dstPitch = copy->dstPitch,
          .WidthInBytes = copy->WidthInBytes,
          .Height = copy->Height,
          .Depth = 1};
}

CUDA_MEMCPY3D without_contexts(const CUDA_MEMCPY3D_PEER* copy) {
  if (copy == nullptr) throw Refusal{};
  require_contexts(copy->srcContext, copy->dstContext);
  auto plain = std::bit_cast<CUDA_MEMCPY3D>(*copy);
  plain.reserved0 = plain.reserved1 = nullptr;
  return plain;
}

CUDA_MEMCPY3D batch_form(const CUDA_MEMCPY3D_BATCH_OP& copy) {
  const auto [width, height, depth] = copy.extent;
  require(width != 0 && height != 0 && depth != 0);
  uint64_t element = 1;
  for (const CUmemcpy3DOperand& side : {copy.src, copy.dst}) {
    if (side.type == CU_MEMCPY_OPERAND_TYPE_POINTER) continue;
    require(side.type == CU_MEMCPY_OPERAND_TYPE_ARRAY);
    element = array_of(side.op.array.array).element_bytes;
  }
  const auto fill = [&](const CUmemcpy3DOperand& side, cudaArray_t& array, cudaPos& position,
                        cudaPitchedPtr& rows) {
    if (side.type == CU_MEMCPY_OPERAND_TYPE_ARRAY) {
      array = reinterpret_cast<cudaArray_t>(side.op.array.array);
      position = {side.op.array.offset.x, side.op.array.offset.y, side.op.array.offset.z};
      return;
    }
    const auto& [address, row, layer, hint] = side.op.ptr;
    rows = {pointer_to(address), (row != 0 ? row : copy.extent.width) * element, 0,
            layer != 0 ? layer : copy.extent.height};
  };
  cudaMemcpy3DParms plain{.extent = {width, height, depth}, .kind = cudaMemcpyDefault};
  fill(copy.src, plain.srcArray, plain.srcPos, plain.srcPtr);
  fill(copy.dst, plain.dstArray, plain.dstPos, plain.dstPtr);
  return driver_form(plain);
}

void require_batch_stream(CUstream stream) {
  require(stream != CU_STREAM_LEGACY && (stream != nullptr || has_per_thread_stream()));
  require(!is_capturing(stream), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
}

void submit_in_batch(const CUDA_MEMCPY3D& copy, CUmemcpySrcAccessOrder order, CUstream stream) {
  require(order >= CU_MEMCPY_SRC_ACCESS_ORDER_STREAM && order <= CU_MEMCPY_SRC_ACCESS_ORDER_ANY);
  // The program may then change the source as soon as the call returns.
  if (order == CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL &&
      where_is(copy.srcDevice) != Where::pageable) {
    return submit(stream, make_copy(copy), Waiting::for_it);
  }
  submit_copy(copy, stream);
}

}  // namespace
}  // namespace adjudge::substitutes

using namespace adjudge::substitutes;

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  return driver_call(__func__, [&] { copy_row(to, from, bytes, cudaMemcpyDefault, kSynchronous); });
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return driver_call(__func__, [&] { copy_row(to, from, bytes, cudaMemcpyDefault, stream); });
}

CUresult cuMemcpyPeer(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                      CUcontext from_context, size_t bytes) {
  return driver_call(__func__, [&] {
    require_contexts(to_context, from_context);
    copy_row(to, from, bytes, cudaMemcpyDeviceToDevice, kSynchronous);
  });
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                           CUcontext from_context, size_t bytes, CUstream stream) {
  return driver_call(__func__, [&] {
    require_contexts(to_context, from_context);
    copy_row(to, from, bytes, cudaMemcpyDeviceToDevice, stream);
  });
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t bytes) {
  return driver_call(__func__, [&] {
    copy_row(to, address_of(from), bytes, cudaMemcpyHostToDevice, kSynchronous);
  });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  return driver_call(
      __func__, [&] { copy_row(to, address_of(from), bytes, cudaMemcpyHostToDevice, stream); });
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t bytes) {
  return driver_call(__func__, [&] {
    copy_row(address_of(to), from, bytes, cudaMemcpyDeviceToHost, kSynchronous);
  });
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return driver_call(
      __func__, [&] { copy_row(address_of(to), from, bytes, cudaMemcpyDeviceToHost, stream); });
}

CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  return driver_call(__func__,
                     [&] { copy_row(to, from, bytes, cudaMemcpyDeviceToDevice, kSynchronous); });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return driver_call(__func__,
                     [&] { copy_row(to, from, bytes, cudaMemcpyDeviceToDevice, stream); });
}

CUresult cuMemcpyHtoA(CUarray to, size_t offset, const void* from, size_t bytes) {
  return driver_call(__func__, [&] {
    copy_row(array_of(to).address + offset, address_of(from), bytes, cudaMemcpyHostToDevice,
             kSynchronous);
  });
}

CUresult cuMemcpyHtoAAsync(CUarray to, size_t offset, const void* from, size_t bytes,
                           CUstream stream) {
  return driver_call(__func__, [&] {
    copy_row(array_of(to).address + offset, address_of(from), bytes, cudaMemcpyHostToDevice,
             stream);
  });
}

CUresult cuMemcpyAtoH(void* to, CUarray from, size_t offset, size_t bytes) {
  return driver_call(__func__, [&] {
    copy_row(address_of(to), array_of(from).address + offset, bytes, cudaMemcpyDeviceToHost,
             kSynchronous);
  });
}

CUresult cuMemcpyAtoHAsync(void* to, CUarray from, size_t offset, size_t bytes, CUstream stream) {
  return driver_call(__func__, [&] {
    copy_row(address_of(to), array_of(from).address + offset, bytes, cudaMemcpyDeviceToHost,
             stream);
  });
}

CUresult cuMemcpyDtoA(CUarray to, size_t offset, CUdeviceptr from, size_t bytes) {
  return driver_call(__func__, [&] { cuMemcpyDtoD(array_of(to).address + offset, from, bytes); });
}

CUresult cuMemcpyAtoD(CUdeviceptr to, CUarray from, size_t offset, size_t bytes) {
  return driver_call(__func__, [&] { cuMemcpyDtoD(to, array_of(from).address + offset, bytes); });
}

CUresult cuMemcpyAtoA(CUarray to, size_t to_offset, CUarray from, size_t from_offset,
                      size_t bytes) {
  return driver_call(
      __func__, [&] { cuMemcpyAtoD(array_of(to).address + to_offset, from, from_offset, bytes); });
}

CUresult cuMemcpy2D(const CUDA_MEMCPY2D* copy) {
  return driver_call(__func__, [&] { submit_copy(in_three_dimensions(copy), kSynchronous); });
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* copy, CUstream stream) {
  return driver_call(__func__, [&] { submit_copy(in_three_dimensions(copy), stream); });
}

CUresult cuMemcpy2DUnaligned(const CUDA_MEMCPY2D* copy) {
  return driver_call(__func__, [&] { cuMemcpy2D(copy); });
}

CUresult cuMemcpy3D(const CUDA_MEMCPY3D* copy) {
  return driver_call(__func__, [&] {
    require(copy != nullptr);
    submit_copy(*copy, kSynchronous);
  });
}

CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D* copy, CUstream stream) {
  return driver_call(__func__, [&] {
    require(copy != nullptr);
    submit_copy(*copy, stream);
  });
}

CUresult cuMemcpy3DPeer(const CUDA_MEMCPY3D_PEER* copy) {
  return driver_call(__func__, [&] { submit_copy(without_contexts(copy), kSynchronous); });
}

CUresult cuMemcpy3DPeerAsync(const CUDA_MEMCPY3D_PEER* copy, CUstream stream) {
  return driver_call(__func__, [&] { submit_copy(without_contexts(copy), stream); });
}

CUresult cuMemcpyBatchAsync(CUdeviceptr* to, CUdeviceptr* from, size_t* sizes, size_t count,
                            CUmemcpyAttributes* attributes, size_t* firsts, size_t attribute_count,
                            CUstream stream) {
  return driver_call(__func__, [&] {
    require(to && from && sizes && count != 0 && attributes && firsts);
    require(attribute_count != 0 && attribute_count <= count && firsts[0] == 0);
    require_batch_stream(stream);
    for (size_t i = 0, own = 0; i < count; ++i) {
      if (own + 1 < attribute_count && firsts[own + 1] == i) ++own;
      submit_in_batch(
          driver_form(pointer_to(to[i]), pointer_to(from[i]), sizes[i], cudaMemcpyDefault),
          attributes[own].srcAccessOrder, stream);
    }
  });
}

CUresult cuMemcpy3DBatchAsync(size_t count, CUDA_MEMCPY3D_BATCH_OP* copies,
                              unsigned long long flags, CUstream stream) {
  return driver_call(__func__, [&] {
    require(copies && count != 0 && flags == 0);
    require_batch_stream(stream);
    for (const CUDA_MEMCPY3D_BATCH_OP& copy : std::span(copies, count)) {
      submit_in_batch(batch_form(copy), copy.srcAccessOrder, stream);
    }
  });
}

CUresult cuMemsetD8(CUdeviceptr to, unsigned char value, size_t count) {
  return driver_call(__func__, [&] { submit_fill({to, 0, value, 1, count, 1}, kSynchronous); });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) {
  return driver_call(__func__, [&] { submit_fill({to, 0, value, 1, count, 1}, stream); });
}

CUresult cuMemsetD2D8(CUdeviceptr to, size_t pitch, unsigned char value, size_t width,
                      size_t height) {
  return driver_call(__func__,
                     [&] { submit_fill({to, pitch, value, 1, width, height}, kSynchronous); });
}

CUresult cuMemsetD2D8Async(CUdeviceptr to, size_t pitch, unsigned char value, size_t width,
                           size_t height, CUstream stream) {
  return driver_call(__func__, [&] { submit_fill({to, pitch, value, 1, width, height}, stream); });
}

CUresult cuMemsetD16(CUdeviceptr to, unsigned short value, size_t count) {
  return driver_call(__func__, [&] { submit_fill({to, 0, value, 2, count, 1}, kSynchronous); });
}

CUresult cuMemsetD16Async(CUdeviceptr to, unsigned short value, size_t count, CUstream stream) {
  return driver_call(__func__, [&] { submit_fill({to, 0, value, 2, count, 1}, stream); });
}

CUresult cuMemsetD2D16(CUdeviceptr to, size_t pitch, unsigned short value, size_t width,
                       size_t height) {
  return driver_call(__func__,
                     [&] { submit_fill({to, pitch, value, 2, width, height}, kSynchronous); });
}

CUresult cuMemsetD2D16Async(CUdeviceptr to, size_t pitch, unsigned short value, size_t width,
                            size_t height, CUstream stream) {
  return driver_call(__func__, [&] { submit_fill({to, pitch, value, 2, width, height}, stream); });
}

CUresult cuMemsetD32(CUdeviceptr to, unsigned value, size_t count) {
  return driver_call(__func__, [&] { submit_fill({to, 0, value, 4, count, 1}, kSynchronous); });
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) {
  return driver_call(__func__, [&] { submit_fill({to, 0, value, 4, count, 1}, stream); });
}

CUresult cuMemsetD2D32(CUdeviceptr to, size_t pitch, unsigned value, size_t width, size_t height) {
  return driver_call(__func__,
                     [&] { submit_fill({to, pitch, value, 4, width, height}, kSynchronous); });
}

CUresult cuMemsetD2D32Async(CUdeviceptr to, size_t pitch, unsigned value, size_t width,
                            size_t height, CUstream stream) {
  return driver_call(__func__, [&] { submit_fill({to, pitch, value, 4, width, height}, stream); });
}
