// The virtual memory API: addresses that are reserved, memory that is created, and mappings of one
// to the other.
#include <utility>

#include "device/emulator/addresses.hpp"
#include "device/substitutes/base/gpu.hpp"
#include "device/substitutes/memory/pools.hpp"
#include "device/substitutes/memory/sharing.hpp"

namespace adjudge::substitutes {
namespace {

constexpr uint64_t kGranularity = uint64_t{2} << 20;
/// What lies after the start of a buffer's window.
constexpr uint64_t kLargestReservation = emulator::window_base(0);

/// A buffer of no bytes, whose window the mappings lie in.
struct Reservation : Object {
  ~Reservation() override { machine().release(base); }
  std::string leak() const override { return "a range of addresses"; }

  uint64_t base = machine().allocate(0, this_call() + ", where nothing is mapped with access");
  uint64_t bytes = 0;
};

struct Reservations {
  std::map<uint64_t, Reservation*> by_window;
};

/// Its handle stays good for as long as it is mapped.
struct Physical : Object {
  ~Physical() override { return_device_memory(taken); }
  std::string leak() const override { return handles > 0 ? "memory from cuMemCreate" : ""; }

  std::shared_ptr<SharedPages> pages;
  CUmemAllocationProp properties{};
  uint64_t taken = 0;
  int handles = 1;
  int mappings = 0;
};

Physical& physical_of(CUmemGenericAllocationHandle handle) {
  auto& found = object<Physical>(pointer_to(handle), CUDA_ERROR_INVALID_VALUE);
  require(found.handles > 0);
  return found;
}

Physical& new_physical(std::shared_ptr<SharedPages> pages, const CUmemAllocationProp& properties) {
  auto& made = create<Physical>();
  made.context = nullptr;
  made.pages = std::move(pages);
  made.properties = properties;
  return made;
}

void drop_if_unused(Physical& memory) {
  if (memory.handles == 0 && memory.mappings == 0) destroy(memory);
}

Reservation& reservation_around(uint64_t address, uint64_t bytes) {
  const auto& all = the<Reservations>().by_window;
  const auto found = all.find(emulator::window_of(address));
  require(found != all.end());
  Reservation& range = *found->second;
  require(address - range.base < range.bytes && bytes <= range.bytes - (address - range.base));
  return range;
}

bool has_mappings(uint64_t address, uint64_t bytes) {
  const auto next = allocations().lower_bound(address);
  return allocation_at(address) || (next != allocations().end() && next->first - address < bytes);
}

Allocation& mapping_at(uint64_t address) {
  Allocation* const found = allocation_at(address);
  if (!found || found->kind != MemoryKind::mapping) throw Refusal{};
  return *found;
}

/// Refuses a range that is not made of whole mappings.
std::vector<Allocation*> mappings_in(uint64_t address, uint64_t bytes) {
  require(bytes != 0);
  std::vector<Allocation*> all;
  for (uint64_t done = 0; done < bytes; done += all.back()->bytes) {
    all.push_back(&mapping_at(address + done));
    require(all.back()->base == address + done && all.back()->bytes <= bytes - done);
  }
  return all;
}

void set_access(Allocation& mapping, CUmemAccess_flags flags) {
  require(flags == CU_MEM_ACCESS_FLAGS_PROT_NONE || flags == CU_MEM_ACCESS_FLAGS_PROT_READ ||
          flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
  if (mapping.buffer != 0) machine().release(std::exchange(mapping.buffer, 0));
  mapping.flags = flags;
  if (flags == CU_MEM_ACCESS_FLAGS_PROT_NONE) return;
  emulator::Borrowed memory = mapping.shared->memory();
  memory.read_only = mapping.read_only = flags == CU_MEM_ACCESS_FLAGS_PROT_READ;
  mapping.buffer = machine().adopt(mapping.base, mapping.bytes, memory, mapping.label);
}

void check_properties(const CUmemAllocationProp* properties) {
  if (properties == nullptr) throw Refusal{};
  require(properties->type == CU_MEM_ALLOCATION_TYPE_PINNED);
  require_on_device(properties->location);
  require(properties->requestedHandleTypes <= CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
          CUDA_ERROR_NOT_SUPPORTED);
}

}  // namespace
}  // namespace adjudge::substitutes

using namespace adjudge::substitutes;

CUresult cuMemGetAllocationGranularity(size_t* granularity, const CUmemAllocationProp* properties,
                                       CUmemAllocationGranularity_flags option) {
  return driver_call(__func__, Needs::device, [&] {
    check_properties(properties);
    require(option <= CU_MEM_ALLOC_GRANULARITY_RECOMMENDED);
    give(granularity, kGranularity);
  });
}

/// The address that the program would like is only a hint.
CUresult cuMemAddressReserve(CUdeviceptr* address, size_t bytes, size_t alignment,
                             CUdeviceptr /*wanted*/, unsigned long long flags) {
  return driver_call(__func__, Needs::device, [&] {
    require(address && flags == 0 && bytes != 0 && bytes % 4096 == 0 &&
            (alignment & (alignment - 1)) == 0);
    if (std::max(bytes, alignment) > kLargestReservation)
      not_implemented("reserving more than 512 GiB of addresses");
    auto& made = create<Reservation>();
    made.context = nullptr;
    made.bytes = bytes;
    the<Reservations>().by_window[adjudge::emulator::window_of(made.base)] = &made;
    *address = made.base;
  });
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t bytes) {
  return driver_call(__func__, Needs::device, [&] {
    Reservation& range = reservation_around(address, bytes);
    require(bytes == range.bytes && !has_mappings(address, bytes));
    machine().free(address, this_call());
    the<Reservations>().by_window.erase(adjudge::emulator::window_of(address));
    destroy(range);
  });
}

CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, size_t bytes,
                     const CUmemAllocationProp* properties, unsigned long long flags) {
  return driver_call(__func__, Needs::device, [&] {
    check_properties(properties);
    require(handle && flags == 0 && bytes != 0 && bytes % kGranularity == 0);
    require(bytes <= free_device_memory(), CUDA_ERROR_OUT_OF_MEMORY);
    Physical& made = new_physical(std::make_shared<SharedPages>(bytes), *properties);
    take_device_memory(made.taken = bytes);
    if (properties->requestedHandleTypes == CU_MEM_HANDLE_TYPE_NONE) made.pages->close_descriptor();
    *handle = made.number;
  });
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
  return driver_call(__func__, Needs::device, [&] {
    Physical& memory = physical_of(handle);
    --memory.handles;
    drop_if_unused(memory);
  });
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle* handle, void* pointer) {
  return driver_call(__func__, Needs::device, [&] {
    auto& memory = static_cast<Physical&>(*mapping_at(address_of(pointer)).details);
    give(handle, memory.number);
    ++memory.handles;
  });
}

CUresult cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp* properties,
                                                CUmemGenericAllocationHandle handle) {
  return driver_call(__func__, Needs::device,
                     [&] { give(properties, physical_of(handle).properties); });
}

CUresult cuMemMap(CUdeviceptr address, size_t bytes, size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags) {
  return driver_call(__func__, Needs::device, [&] {
    Physical& memory = physical_of(handle);
    reservation_around(address, bytes);
    require(flags == 0 && address % kGranularity == 0 && !has_mappings(address, bytes));
    require(offset == 0 && bytes == memory.pages->bytes(), CUDA_ERROR_NOT_SUPPORTED);
    Allocation& made = enter_allocation(MemoryKind::mapping, address, bytes);
    made.context = nullptr;
    made.shared = memory.pages;
    made.details = share(memory);
    ++memory.mappings;
  });
}

CUresult cuMemUnmap(CUdeviceptr address, size_t bytes) {
  return driver_call(__func__, Needs::device, [&] {
    if (current_context()) wait_for_device();
    for (Allocation* mapping : mappings_in(address, bytes)) {
      auto& memory = static_cast<Physical&>(*mapping->details);
      --memory.mappings;
      drop_if_unused(memory);
      free_allocation(*mapping);
    }
  });
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t bytes, const CUmemAccessDesc* access,
                        size_t count) {
  return driver_call(__func__, Needs::device, [&] {
    require(access != nullptr && count != 0);
    for (const CUmemAccessDesc& each : std::span(access, count)) {
      require_on_device(each.location);
      for (Allocation* mapping : mappings_in(address, bytes)) set_access(*mapping, each.flags);
    }
  });
}

CUresult cuMemGetAccess(unsigned long long* flags, const CUmemLocation* location,
                        CUdeviceptr address) {
  return driver_call(__func__, Needs::device, [&] {
    if (location == nullptr) throw Refusal{};
    require_on_device(*location);
    give(flags, mapping_at(address).flags);
  });
}

CUresult cuMemExportToShareableHandle(void* descriptor, CUmemGenericAllocationHandle handle,
                                      CUmemAllocationHandleType type, unsigned long long flags) {
  return driver_call(__func__, Needs::device, [&] {
    const Physical& memory = physical_of(handle);
    require(descriptor && flags == 0 && type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR &&
            type == memory.properties.requestedHandleTypes);
    give(static_cast<int*>(descriptor), memory.pages->duplicate_descriptor());
  });
}

CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle* handle, void* descriptor,
                                        CUmemAllocationHandleType type) {
  return driver_call(__func__, Needs::device, [&] {
    require(handle != nullptr);
    require(type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, CUDA_ERROR_NOT_SUPPORTED);
    *handle = new_physical(std::make_shared<SharedPages>(int(address_of(descriptor))),
                           {CU_MEM_ALLOCATION_TYPE_PINNED, type, {CU_MEM_LOCATION_TYPE_DEVICE, 0}})
                  .number;
  });
}
