#include "device/substitutes/memory/allocations.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <deque>

#include "device/emulator/addresses.hpp"
#include "device/substitutes/base/gpu.hpp"
#include "device/substitutes/memory/pools.hpp"
#include "device/substitutes/streams/guards.hpp"
#include "device/substitutes/streams/work.hpp"

namespace adjudge::substitutes {
namespace {

/// Lies before and after host memory of ours, so that an overrun does not land in the next.
constexpr uint64_t kHostMargin = uint64_t{64} << 10;
/// Freed host memory keeps its addresses for this long. Each may cost two of a process's mappings.
constexpr size_t kHostQuarantine = 4096;
constexpr uint64_t kHostQuarantineBytes = uint64_t{1} << 40;
constexpr std::string_view kEndOfContext = "the end of its context";

struct Allocations {
  std::map<uint64_t, Allocation*> by_base;
  uint64_t device_bytes = 0;
  std::deque<emulator::Interval> freed_on_host;
  uint64_t freed_host_bytes = 0;
};

struct KindWords {
  const char* leak;
  const char* freed_with;
};

KindWords words_for(MemoryKind kind) {
  switch (kind) {
    case MemoryKind::device:
      return {"device memory", "cudaFree"};
    case MemoryKind::array:
      return {"", "cudaFreeArray"};
    case MemoryKind::pooled:
      return {"stream-ordered memory", "cudaFreeAsync"};
    case MemoryKind::graph:
      return {"a graph's memory", "cudaFreeAsync"};
    case MemoryKind::imported:
      return {"another process's memory", "cudaIpcCloseMemHandle"};
    case MemoryKind::mapping:
      return {"a mapping", "cuMemUnmap"};
    case MemoryKind::pinned:
      return {"pinned memory", "cudaFreeHost"};
    case MemoryKind::managed:
      return {"managed memory", "cudaFree"};
    case MemoryKind::variable:
    case MemoryKind::managed_variable:
      return {"", "the unloading of its module"};
    case MemoryKind::registered:
      return {"registered memory", "cudaHostUnregister"};
  }
  std::abort();
}

bool takes_device_memory(MemoryKind kind) { return kind <= MemoryKind::graph; }

void give_back(const Allocation& freed) {
  if (takes_device_memory(freed.kind)) return_device_memory(freed.bytes);
  if (freed.pool) freed.pool->used -= freed.bytes;
}

uint64_t with_margins(uint64_t bytes) {
  return emulator::round_up(bytes, ::getpagesize()) + 2 * kHostMargin;
}

uint64_t map_host_pages(uint64_t bytes) {
  void* const pages = ::mmap(nullptr, with_margins(bytes), PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  require(pages != MAP_FAILED, CUDA_ERROR_OUT_OF_MEMORY);
  return address_of(pages) + kHostMargin;
}

/// The pages go at once, so the host faults on them.
void quarantine_host_pages(uint64_t base, uint64_t bytes) {
  Allocations& all = the<Allocations>();
  const uint64_t begin = base - kHostMargin;
  ::madvise(pointer_to(begin), with_margins(bytes), MADV_DONTNEED);
  ::mprotect(pointer_to(begin), with_margins(bytes), PROT_NONE);
  catch_stale_accesses();
  all.freed_on_host.push_back({begin, begin + with_margins(bytes)});
  all.freed_host_bytes += with_margins(bytes);
  while (all.freed_on_host.size() > kHostQuarantine ||
         all.freed_host_bytes > kHostQuarantineBytes) {
    const emulator::Interval oldest = all.freed_on_host.front();
    all.freed_on_host.pop_front();
    all.freed_host_bytes -= oldest.end - oldest.begin;
    machine().release(oldest.begin + kHostMargin);
    ::munmap(pointer_to(oldest.begin), oldest.end - oldest.begin);
  }
}

[[noreturn]] void refuse_free(const std::string& kind, const std::string& what) {
  const std::string place = call_site().text();
  report({.kind = kind, .place = place, .text = place + ": " + what});
  throw Refusal{};
}

}  // namespace

Allocation::~Allocation() {
  the<Allocations>().by_base.erase(base);
  forget_memory(base, bytes);
  if (freed_by.empty()) give_back(*this);
  if (buffer == 0) return;
  machine().free(buffer, freed_by.empty() ? std::string(kEndOfContext) : freed_by);
  if (is_on_host() && kind != MemoryKind::registered) {
    quarantine_host_pages(base, bytes);
  } else {
    machine().release(buffer);
  }
}

std::string Allocation::leak() const { return words_for(kind).leak; }

Allocation& enter_allocation(MemoryKind kind, uint64_t base, uint64_t bytes) {
  auto& made = create<Allocation>();
  made.kind = kind;
  made.base = base;
  made.bytes = bytes;
  made.label = this_call();
  the<Allocations>().by_base.emplace(base, &made);
  if (made.is_on_host()) share_with_host(base, bytes);
  return made;
}

Allocation& allocate(MemoryKind kind, uint64_t bytes, const std::string& label) {
  require(bytes <= emulator::kMaxBufferBytes, CUDA_ERROR_OUT_OF_MEMORY);
  uint64_t base = 0;
  if (takes_device_memory(kind)) {
    take_device_memory(bytes);
    base = machine().allocate(bytes, label);
  } else {
    base = map_host_pages(bytes);
    machine().adopt(base, bytes, {pointer_to(base)}, label, kHostMargin);
  }
  Allocation& made = enter_allocation(kind, base, bytes);
  made.buffer = base;
  made.label = label;
  return made;
}

void retire(Allocation& doomed, std::string by) {
  doomed.freed_by = std::move(by);
  give_back(doomed);
  destroy(doomed);
}

void free_allocation(Allocation& doomed) {
  // Work may hold on to the object.
  if (takes_device_memory(doomed.kind)) machine().free(doomed.buffer, this_call());
  retire(doomed, this_call());
}

void wait_and_free(uint64_t address, std::initializer_list<MemoryKind> kinds) {
  refuse_during_capture();
  const Allocation* const found = allocation_at(address);
  // The program must itself have waited for the work that uses stream-ordered memory.
  if (found && found->kind != MemoryKind::pooled) wait_for_device();
  free_allocation(allocation_to_free(address, kinds));
}

Allocation* allocation_at(uint64_t address) {
  const auto next = allocations().upper_bound(address);
  if (next == allocations().begin()) return nullptr;
  Allocation* const before = std::prev(next)->second;
  return address - before->base < before->bytes ? before : nullptr;
}

const std::map<uint64_t, Allocation*>& allocations() { return the<Allocations>().by_base; }

Allocation& allocation_to_free(uint64_t address, std::initializer_list<MemoryKind> kinds) {
  Allocation* const found = allocation_at(address);
  std::optional<emulator::BufferFacts> facts = machine().find(address);
  if (found) facts = {found->base, found->bytes, found->label, found->freed_by};
  if (!facts) {
    refuse_free(
        "invalid-free",
        fmt::format("invalid free: {} of an address that CUDA has not allocated{}", call_name(),
                    emulator::window_of(address) < emulator::kFirstBufferWindow
                        ? ", in the host's own memory"
                        : ""));
  }
  // Destructors often run after cudaDeviceReset, and nothing can come of that but an error.
  require(facts->freed_by != kEndOfContext);
  const std::string what = fmt::format("'{}' ({} bytes)", facts->label, facts->bytes);
  if (address != facts->address) {
    refuse_free(
        "invalid-free",
        fmt::format("invalid free: {} at offset {} of {}; it takes the address of the start",
                    call_name(), int64_t(address - facts->address), what));
  }
  if (!facts->freed_by.empty()) {
    refuse_free("double-free", fmt::format("double free: {} of {}, which was already freed by {}",
                                           call_name(), what, facts->freed_by));
  }
  if (!found || std::ranges::count(kinds, found->kind) == 0) {
    refuse_free("invalid-free",
                fmt::format("invalid free: {} of {}, which is freed by {}", call_name(), what,
                            found            ? words_for(found->kind).freed_with
                            : facts->on_heap ? "a kernel's call of free"
                                             : "the unloading of its module"));
  }
  return *found;
}

bool report_if_freed(uint64_t address, bool writes, const void* instruction) {
  const auto facts = machine().find(address);
  if (!facts || facts->freed_by.empty()) return false;
  const std::string place = site_of(instruction).text();
  report({.kind = "use-after-free",
          .place = place,
          .text = fmt::format(
              "{}: use after free: the host {} at offset {} of '{}' ({} bytes); it was freed by {}",
              place, writes ? "writes" : "reads", int64_t(address - facts->address), facts->label,
              facts->bytes, facts->freed_by)});
  return true;
}

void take_device_memory(uint64_t bytes) {
  require(bytes <= free_device_memory(), CUDA_ERROR_OUT_OF_MEMORY);
  the<Allocations>().device_bytes += bytes;
}

void return_device_memory(uint64_t bytes) { the<Allocations>().device_bytes -= bytes; }

uint64_t free_device_memory() { return total_memory() - the<Allocations>().device_bytes; }

std::string this_call() { return fmt::format("{} at {}", call_name(), call_site().text()); }

}  // namespace adjudge::substitutes
