// Catches the host's plain loads and stores, by protecting the pages that are in flight.
//
// An access that turns out to be no race is stepped over, and the page protected again. Our own
// accesses, and the program's system calls, open the pages instead.
#pragma once

#include <set>

#include "device/substitutes/streams/byte_set.hpp"

namespace adjudge::substitutes {

constexpr uint64_t kPageBytes = 4096;

/// Replaces what is caught in a buffer: writes to the pages that work reads, and any access to
/// those that it writes.
void guard(uint64_t buffer, ByteSet read, ByteSet written);
/// From now on a fault in freed memory is reported, and the program goes on.
void catch_stale_accesses();
/// Those whose pages have been opened since, and should be guarded again.
std::set<uint64_t> take_opened_buffers();
/// Where malloc or free last met a guarded page, or 0. A finding cannot be worded there and then.
uint64_t take_reused_address();
void forget_host_memory(uint64_t buffer);

/// A system call gets no signal for a protected page, but fails. While this lasts, it will not.
class SystemCallAccess {
 public:
  /// Takes no lock that a kernel holds, since every read and write of the program asks.
  static bool is_needed(const void* data);
  SystemCallAccess(const void* data, size_t bytes, bool writes);
  SystemCallAccess(const SystemCallAccess&) = delete;
  ~SystemCallAccess();

 private:
  Interval pages_;
};

/// A right program may give the rest of such a page to a system call. So this holds only if the
/// program's calls pass through system_calls.cpp, as they do unless it loads CUDA with dlopen.
bool may_guard_parts_of_pages();

}  // namespace adjudge::substitutes
