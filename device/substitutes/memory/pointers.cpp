// What a program can ask about an address.
#include <cstring>

#include "device/substitutes/base/gpu.hpp"
#include "device/substitutes/memory/pools.hpp"
#include "device/substitutes/memory/ranges.hpp"
#include "device/substitutes/memory/sharing.hpp"

namespace adjudge::substitutes {
namespace {

struct Pointee {
  uint64_t base = 0;
  uint64_t bytes = 0;                      ///< 0 if CUDA does not know the address.
  const Allocation* allocation = nullptr;  ///< Null for a module's variable too.

  bool is(MemoryKind kind) const { return allocation && allocation->kind == kind; }
  bool is_on_host() const { return allocation && allocation->is_on_host(); }
  bool is_managed() const { return allocation && allocation->is_managed(); }
};

Pointee pointee_at(uint64_t address) {
  if (const Allocation* own = allocation_at(address)) {
    return own->freed_by.empty() ? Pointee{own->base, own->bytes, own} : Pointee{};
  }
  const auto facts = machine().find(address);
  if (!facts || !facts->freed_by.empty() || facts->on_heap || where_is(address) != Where::device ||
      address - facts->address >= facts->bytes) {
    return {};
  }
  return {facts->address, facts->bytes};
}

struct Answer {
  uint64_t value = 0;
  size_t bytes = sizeof(uint64_t);
};

Answer pointer_attribute(const Pointee& it, CUpointer_attribute attribute, uint64_t address) {
  const Allocation* const own = it.allocation;
  const bool known = it.bytes != 0;
  const auto word = [](uint64_t value) { return Answer{value, sizeof(int)}; };
  // The manual calls these booleans. Programs pass a bool, or an int that they have cleared.
  const auto flag = [](bool value) { return Answer{value, sizeof(bool)}; };
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT: {
      const Context* const context = own ? own->context : known ? current_context() : nullptr;
      return {context ? context->number : 0};
    }
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      if (!known) return word(0);
      return word(it.is_on_host() && !it.is_managed() ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
      return {known ? address : 0};
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
      return {it.is_on_host() ? address : 0};
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
      return flag(own && own->synchronous);
    case CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID:
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
      return {own ? own->number : it.base};
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
      return word(it.is_managed());
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
      return word(known ? 0 : CU_DEVICE_INVALID);
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
      return flag(it.is(MemoryKind::device));
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR:
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
      return {it.base};
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE:
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
      return {it.bytes};
    case CU_POINTER_ATTRIBUTE_MAPPED:
      return flag(known);
    case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES:
      if (it.is(MemoryKind::mapping)) return word(own->shared->descriptor() >= 0);
      return word(own && own->pool ? own->pool->properties.handleTypes : CU_MEM_HANDLE_TYPE_NONE);
    case CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE:
    case CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE:
      return flag(false);
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
      if (!known || (own && own->buffer == 0)) return word(CU_POINTER_ATTRIBUTE_ACCESS_FLAG_NONE);
      return word(own && own->read_only ? CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READ
                                        : CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE);
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
      return {own && own->pool ? own->pool->number : 0};
    case CU_POINTER_ATTRIBUTE_P2P_TOKENS:
      not_implemented("CU_POINTER_ATTRIBUTE_P2P_TOKENS");
  }
  throw Refusal{};
}

}  // namespace
}  // namespace adjudge::substitutes

using namespace adjudge::substitutes;

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** data,
                                CUdeviceptr address) {
  return driver_call(__func__, Needs::device, [&] {
    require(attributes && data);
    for (unsigned i = 0; i < count; ++i) {
      require(data[i] != nullptr);
      const Answer answer = pointer_attribute(pointee_at(address), attributes[i], address);
      std::memcpy(data[i], &answer.value, answer.bytes);
    }
  });
}

CUresult cuPointerGetAttribute(void* data, CUpointer_attribute attribute, CUdeviceptr address) {
  return driver_call(__func__, Needs::device, [&] {
    const Pointee it = pointee_at(address);
    require(it.bytes != 0 && (attribute != CU_POINTER_ATTRIBUTE_HOST_POINTER || it.is_on_host()));
    cuPointerGetAttributes(1, &attribute, &data, address);
  });
}

CUresult cuPointerSetAttribute(const void* value, CUpointer_attribute attribute,
                               CUdeviceptr address) {
  return driver_call(__func__, Needs::device, [&] {
    Allocation* const own = allocation_at(address);
    if (!own || !value || attribute != CU_POINTER_ATTRIBUTE_SYNC_MEMOPS) throw Refusal{};
    own->synchronous = *static_cast<const char*>(value) != 0;
  });
}

CUresult cuMemGetAddressRange(CUdeviceptr* base, size_t* bytes, CUdeviceptr address) {
  return driver_call(__func__, [&] {
    const Pointee it = pointee_at(address);
    require(it.bytes != 0, CUDA_ERROR_NOT_FOUND);
    if (base) *base = it.base;
    if (bytes) *bytes = it.bytes;
  });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  return runtime_call(__func__, [&] {
    if (attributes == nullptr) throw Refusal{};
    const Pointee it = pointee_at(address_of(pointer));
    const bool known = it.bytes != 0;
    void* const same = const_cast<void*>(pointer);
    // One by one, because CUDA 12's struct ends after these.
    attributes->type = !known            ? cudaMemoryTypeUnregistered
                       : it.is_managed() ? cudaMemoryTypeManaged
                       : it.is_on_host() ? cudaMemoryTypeHost
                                         : cudaMemoryTypeDevice;
    attributes->device = known ? 0 : cudaInvalidDeviceId;
    attributes->devicePointer = known ? same : nullptr;
    attributes->hostPointer = !known || it.is_on_host() ? same : nullptr;
  });
}
