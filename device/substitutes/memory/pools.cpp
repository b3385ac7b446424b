#include "device/substitutes/memory/pools.hpp"

#include <fmt/format.h>

#include <bit>

#include "device/emulator/addresses.hpp"
#include "device/substitutes/base/gpu.hpp"
#include "device/substitutes/memory/ranges.hpp"
#include "device/substitutes/memory/sharing.hpp"

namespace adjudge::substitutes {
namespace {

/// A pool takes memory from the device in steps of this.
constexpr uint64_t kPoolStep = uint64_t{32} << 20;
constexpr CUmemPoolProps kPlainPool{.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                    .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};

class Allocating : public Work {
 public:
  explicit Allocating(Allocation& made) : made_(share(made)) {}

  void run(Footprint& footprint) const override {
    if (made_->kind == MemoryKind::graph) bring_to_life(*made_);
    footprint.allocates(made_->base, made_->bytes);
  }
  std::string name() const override { return caller_.name; }
  CUgraphNodeType node_type() const override { return CU_GRAPH_NODE_TYPE_MEM_ALLOC; }
  void describe(CUgraphNodeParams& node) const override {
    node.alloc = {.poolProps = kPlainPool, .bytesize = made_->bytes, .dptr = made_->base};
  }

 private:
  static void bring_to_life(Allocation& memory) {
    machine().renew(memory.buffer);
    if (memory.freed_by.empty()) return;
    take_device_memory(memory.bytes);
    memory.freed_by.clear();
    const auto origin = std::pair(memory.made_at, memory.context);
    enrol(memory.shared_from_this());
    std::tie(memory.made_at, memory.context) = origin;
  }

  Caller caller_;
  std::shared_ptr<Allocation> made_;
};

class Freeing : public Work {
 public:
  explicit Freeing(Allocation& doomed) : doomed_(share(doomed)) {}

  void run(Footprint& footprint) const override {
    Allocation& memory = *doomed_;
    if (memory.kind == MemoryKind::graph) {
      if (!memory.freed_by.empty()) {
        return report(
            caller_.finding("double-free", "double free",
                            fmt::format("of '{}' ({} bytes), which was already freed by {}",
                                        memory.label, memory.bytes, memory.freed_by)));
      }
      retire(memory, by_);
    }
    footprint.frees(memory.base, memory.bytes);
    machine().free(memory.buffer, by_);
  }
  std::string name() const override { return caller_.name; }
  CUgraphNodeType node_type() const override { return CU_GRAPH_NODE_TYPE_MEM_FREE; }
  void describe(CUgraphNodeParams& node) const override { node.free.dptr = doomed_->base; }

 private:
  Caller caller_;
  std::string by_ = this_call();
  std::shared_ptr<Allocation> doomed_;
};

Pool& new_pool(const CUmemPoolProps& properties) {
  auto& made = create<Pool>();
  made.context = nullptr;
  made.properties = properties;
  return made;
}

struct Pools {
  Pools() { usual.is_default = true; }
  Pool& usual = new_pool(kPlainPool);
  Pool* current = &usual;
};

Pool& pool_of(CUmemoryPool handle) { return object<Pool>(handle, CUDA_ERROR_INVALID_VALUE); }

void require_device_pool(const CUmemLocation* location, CUmemAllocationType type) {
  if (location == nullptr) throw Refusal{};
  require_on_device(*location);
  if (type == CU_MEM_ALLOCATION_TYPE_MANAGED) not_implemented("pools of managed memory");
  require(type == CU_MEM_ALLOCATION_TYPE_PINNED);
}

void trim(Pool& pool, uint64_t kept) {
  if (pool.reserved > kept)
    pool.reserved = emulator::round_up(std::max(kept, pool.used), kPoolStep);
}

void count_in(Allocation& made, Pool& pool) {
  made.pool = share(pool);
  made.context = nullptr;
  pool.used += made.bytes;
  pool.most_used = std::max(pool.most_used, pool.used);
  pool.reserved = std::max(pool.reserved, emulator::round_up(pool.used, kPoolStep));
  pool.most_reserved = std::max(pool.most_reserved, pool.reserved);
}

/// Null for those that are ints.
uint64_t* wide_attribute(Pool& pool, CUmemPool_attribute attribute) {
  switch (attribute) {
    case CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES:
    case CU_MEMPOOL_ATTR_REUSE_ALLOW_OPPORTUNISTIC:
    case CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES:
      return nullptr;
    case CU_MEMPOOL_ATTR_RELEASE_THRESHOLD:
      return &pool.release_threshold;
    case CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT:
      return &pool.reserved;
    case CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH:
      return &pool.most_reserved;
    case CU_MEMPOOL_ATTR_USED_MEM_CURRENT:
      return &pool.used;
    case CU_MEMPOOL_ATTR_USED_MEM_HIGH:
      return &pool.most_used;
  }
  throw Refusal{};
}

}  // namespace

std::shared_ptr<const Work> make_allocating(Allocation& made) {
  const auto work = std::make_shared<Allocating>(made);
  if (made.kind == MemoryKind::graph) {
    retire(made, "its graph, which has not run yet");
    machine().free(made.buffer, made.freed_by);
  }
  return work;
}

std::shared_ptr<const Work> make_freeing(Allocation& doomed) {
  const auto work = std::make_shared<Freeing>(doomed);
  if (doomed.kind != MemoryKind::graph) retire(doomed, this_call());
  return work;
}

void require_on_device(const CUmemLocation& location) {
  if (location.type > CU_MEM_LOCATION_TYPE_DEVICE &&
      location.type <= CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT) {
    not_implemented(fmt::format("{} for the host's memory", call_name()));
  }
  require(location.type == CU_MEM_LOCATION_TYPE_DEVICE && location.id == 0);
}

}  // namespace adjudge::substitutes

using namespace adjudge::substitutes;

CUresult cuMemAllocFromPoolAsync(CUdeviceptr* address, size_t bytes, CUmemoryPool handle,
                                 CUstream stream) {
  return driver_call(__func__, [&] {
    Pool& pool = pool_of(handle);
    require(!pool.is_imported);
    check_stream(stream);
    give(address, 0);
    if (bytes == 0) return;
    const uint64_t most = pool.properties.maxSize;
    require(most == 0 || (bytes <= most && pool.used <= most - bytes), CUDA_ERROR_OUT_OF_MEMORY);
    Allocation& made =
        allocate(is_capturing(stream) ? MemoryKind::graph : MemoryKind::pooled, bytes);
    if (made.kind == MemoryKind::pooled) count_in(made, pool);
    *address = made.base;
    submit(stream, make_allocating(made));
  });
}

CUresult cuMemAllocAsync(CUdeviceptr* address, size_t bytes, CUstream stream) {
  return driver_call(__func__, [&] {
    cuMemAllocFromPoolAsync(address, bytes, the<Pools>().current->handle<CUmemoryPool>(), stream);
  });
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  return driver_call(__func__, [&] {
    check_stream(stream);
    if (address == 0) return;
    Allocation* doomed = allocation_at(address);
    // Whether a graph's memory is alive is known only when the stream gets there.
    if (!doomed || doomed->kind != MemoryKind::graph || doomed->base != address) {
      doomed = &allocation_to_free(address, {MemoryKind::pooled, MemoryKind::device});
      require(!is_capturing(stream));
    }
    submit(stream, make_freeing(*doomed));
  });
}

CUresult cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* properties) {
  return driver_call(__func__, Needs::device, [&] {
    if (!pool || !properties) throw Refusal{};
    require_device_pool(&properties->location, properties->allocType);
    require(properties->handleTypes <= CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
            CUDA_ERROR_NOT_SUPPORTED);
    *pool = new_pool(*properties).handle<CUmemoryPool>();
  });
}

CUresult cuMemPoolDestroy(CUmemoryPool handle) {
  return driver_call(__func__, Needs::device, [&] {
    Pool& pool = pool_of(handle);
    require(!pool.is_default);
    if (Pools& pools = the<Pools>(); pools.current == &pool) pools.current = &pools.usual;
    destroy(pool);
  });
}

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool* pool, CUdevice device) {
  return driver_call(__func__, Needs::device, [&] {
    require_device(device);
    give(pool, the<Pools>().usual.handle<CUmemoryPool>());
  });
}

CUresult cuDeviceGetMemPool(CUmemoryPool* pool, CUdevice device) {
  return driver_call(__func__, Needs::device, [&] {
    require_device(device);
    give(pool, the<Pools>().current->handle<CUmemoryPool>());
  });
}

CUresult cuDeviceSetMemPool(CUdevice device, CUmemoryPool pool) {
  return driver_call(__func__, Needs::device, [&] {
    require_device(device);
    require(!pool_of(pool).is_imported);
    the<Pools>().current = &pool_of(pool);
  });
}

CUresult cuMemGetDefaultMemPool(CUmemoryPool* pool, CUmemLocation* location,
                                CUmemAllocationType type) {
  return driver_call(__func__, Needs::device, [&] {
    require_device_pool(location, type);
    cuDeviceGetDefaultMemPool(pool, 0);
  });
}

CUresult cuMemGetMemPool(CUmemoryPool* pool, CUmemLocation* location, CUmemAllocationType type) {
  return driver_call(__func__, Needs::device, [&] {
    require_device_pool(location, type);
    cuDeviceGetMemPool(pool, 0);
  });
}

CUresult cuMemSetMemPool(CUmemLocation* location, CUmemAllocationType type, CUmemoryPool pool) {
  return driver_call(__func__, Needs::device, [&] {
    require_device_pool(location, type);
    cuDeviceSetMemPool(0, pool);
  });
}

CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t kept) {
  return driver_call(__func__, Needs::device, [&] { trim(pool_of(pool), kept); });
}

CUresult cuMemPoolGetAttribute(CUmemoryPool handle, CUmemPool_attribute attribute, void* value) {
  return driver_call(__func__, Needs::device, [&] {
    Pool& pool = pool_of(handle);
    trim(pool, pool.release_threshold);  // As the program's last wait would have.
    if (const uint64_t* wide = wide_attribute(pool, attribute))
      return give(static_cast<uint64_t*>(value), *wide);
    give(static_cast<int*>(value), pool.reuse[attribute - 1]);
  });
}

CUresult cuMemPoolSetAttribute(CUmemoryPool handle, CUmemPool_attribute attribute, void* value) {
  return driver_call(__func__, Needs::device, [&] {
    Pool& pool = pool_of(handle);
    uint64_t* const wide = wide_attribute(pool, attribute);
    require(value != nullptr && wide != &pool.used && wide != &pool.reserved);
    if (wide == nullptr) {
      pool.reuse[attribute - 1] = *static_cast<int*>(value) != 0;
    } else if (wide == &pool.release_threshold) {
      *wide = *static_cast<uint64_t*>(value);
    } else {
      require(*static_cast<uint64_t*>(value) == 0);
      *wide = wide == &pool.most_used ? pool.used : pool.reserved;
    }
  });
}

CUresult cuMemPoolSetAccess(CUmemoryPool pool, const CUmemAccessDesc* access, size_t count) {
  return driver_call(__func__, Needs::device, [&] {
    pool_of(pool);
    require(access != nullptr || count == 0);
    for (const CUmemAccessDesc& each : std::span(access, count)) {
      require_on_device(each.location);
      // A pool's own device cannot lose its access.
      require(each.flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE, CUDA_ERROR_INVALID_DEVICE);
    }
  });
}

CUresult cuMemPoolGetAccess(CUmemAccess_flags* flags, CUmemoryPool pool, CUmemLocation* location) {
  return driver_call(__func__, Needs::device, [&] {
    require_device_pool(location, pool_of(pool).properties.allocType);
    give(flags, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
  });
}

/// The descriptor is only a token, since each allocation is shared by itself.
CUresult cuMemPoolExportToShareableHandle(void* descriptor, CUmemoryPool pool,
                                          CUmemAllocationHandleType type,
                                          unsigned long long flags) {
  return driver_call(__func__, Needs::device, [&] {
    require(descriptor && flags == 0 && type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR &&
            type == pool_of(pool).properties.handleTypes);
    give(static_cast<int*>(descriptor), SharedPages(uint64_t{0}).duplicate_descriptor());
  });
}

CUresult cuMemPoolImportFromShareableHandle(CUmemoryPool* pool, void* descriptor,
                                            CUmemAllocationHandleType type,
                                            unsigned long long flags) {
  return driver_call(__func__, Needs::device, [&] {
    require(pool && flags == 0 && type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
    require(SharedPages(int(address_of(descriptor))).bytes() == 0);
    Pool& made = new_pool(kPlainPool);
    made.is_imported = true;
    *pool = made.handle<CUmemoryPool>();
  });
}

CUresult cuMemPoolExportPointer(CUmemPoolPtrExportData* data, CUdeviceptr address) {
  return driver_call(__func__, Needs::device, [&] {
    Allocation* const found = allocation_at(address);
    if (!found || !found->pool || !found->freed_by.empty()) throw Refusal{};
    require(found->pool->properties.handleTypes != CU_MEM_HANDLE_TYPE_NONE);
    give(data, std::bit_cast<CUmemPoolPtrExportData>(export_allocation(*found)));
  });
}

CUresult cuMemPoolImportPointer(CUdeviceptr* address, CUmemoryPool pool,
                                CUmemPoolPtrExportData* data) {
  return driver_call(__func__, Needs::device, [&] {
    if (!address || !data || !pool_of(pool).is_imported) throw Refusal{};
    Allocation& made = import_allocation(std::bit_cast<Ticket>(*data), MemoryKind::pooled);
    count_in(made, pool_of(pool));
    *address = made.base;
  });
}
