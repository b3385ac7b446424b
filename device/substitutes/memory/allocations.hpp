// The memory that a program holds. Each allocation is a buffer of the emulator.
#pragma once

#include <initializer_list>
#include <map>

#include "device/substitutes/base/objects.hpp"

namespace adjudge::substitutes {

enum class MemoryKind : uint8_t {
  device,
  array,
  pooled,    ///< Stream-ordered.
  graph,     ///< It comes back to life, at the same address, each time that its graph runs.
  imported,  ///< Another process's, by an IPC handle.
  mapping,   ///< By cuMemMap.
  variable,
  // The host has these at the same address.
  pinned,
  managed,
  managed_variable,
  registered,  ///< The one kind that shares its pages with other data.
};

class SharedPages;
struct Pool;

struct Allocation : Object {
  ~Allocation() override;
  std::string leak() const override;

  bool is_on_host() const { return kind >= MemoryKind::pinned; }
  bool is_managed() const {
    return kind == MemoryKind::managed || kind == MemoryKind::managed_variable;
  }

  MemoryKind kind = MemoryKind::device;
  uint64_t base = 0;
  uint64_t bytes = 0;
  std::string label;         ///< "cudaMalloc at main.cu:12"
  uint64_t buffer = 0;       ///< Where the emulator's starts; 0 for a mapping with no access.
  std::string freed_by;      ///< Set by the call, though a stream may free it later.
  unsigned flags = 0;        ///< As the program gave them.
  bool read_only = false;    ///< For the device.
  bool synchronous = false;  ///< CU_POINTER_ATTRIBUTE_SYNC_MEMOPS
  uint64_t pitch = 0;        ///< If it has rows, of which `row_bytes` are data.
  uint64_t row_bytes = 0;
  uint64_t inode = 0;  ///< Of what was imported, which has one address however often it is opened.
  int times_opened = 1;
  std::shared_ptr<Pool> pool;
  std::shared_ptr<SharedPages> shared;  ///< Where it lies, if other processes may see it.
  std::shared_ptr<Object> details;      ///< A mapping's handle, or the advice on managed memory.
};

/// "cudaFree at main.cu:20"
std::string this_call();

/// Of any kind but imported, mapping, variable and registered. It is unwritten, unless it is on the
/// host. Refuses more than the GPU has left.
Allocation& allocate(MemoryKind kind, uint64_t bytes, const std::string& label = this_call());
/// One whose `buffer` the caller sees to.
Allocation& enter_allocation(MemoryKind kind, uint64_t base, uint64_t bytes);
/// At once, and without waiting for work that uses it.
void free_allocation(Allocation& doomed);
/// What cudaFree does: `allocation_to_free`, once the device is idle.
void wait_and_free(uint64_t address, std::initializer_list<MemoryKind> kinds);
/// The part of freeing that the program can see at once. Its buffer lasts as long as the object.
void retire(Allocation& doomed, std::string by);

/// The one that holds `address`, or null.
Allocation* allocation_at(uint64_t address);
const std::map<uint64_t, Allocation*>& allocations();
/// The one that starts at `address`. Reports and refuses one that was freed, one of another kind,
/// and any other address.
Allocation& allocation_to_free(uint64_t address, std::initializer_list<MemoryKind> kinds);

/// For an instruction of the host's that has faulted.
bool report_if_freed(uint64_t address, bool writes, const void* instruction);

/// Refuses more than the GPU has left.
void take_device_memory(uint64_t bytes);
void return_device_memory(uint64_t bytes);
uint64_t free_device_memory();

inline uint64_t address_of(const void* pointer) { return reinterpret_cast<uint64_t>(pointer); }
inline CUdeviceptr* as_address(void** pointer) { return reinterpret_cast<CUdeviceptr*>(pointer); }
inline std::byte* pointer_to(uint64_t address) {
  return reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace adjudge::substitutes
