// What can be asked of the host's own memory without touching it.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>

namespace adjudge::emulator {

/// Whether this process has all of the bytes mapped, with whatever protection.
inline bool is_mapped_by_the_host(uint64_t address, uint64_t bytes = 1) {
  const uint64_t before = address % ::getpagesize();
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return ::msync(reinterpret_cast<void*>(address - before), before + bytes, MS_ASYNC) == 0;
}

}  // namespace adjudge::emulator
