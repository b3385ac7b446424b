#include "device/substitutes/streams/guards.hpp"

#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <shared_mutex>
#include <utility>

#include "device/substitutes/base/cores.hpp"
#include "device/substitutes/memory/allocations.hpp"
#include "device/substitutes/streams/host_races.hpp"

namespace adjudge::substitutes {
namespace {

/// After so many harmless accesses by one instruction, it opens the page that it meets. That is
/// enough for a loop over the bytes of a whole page.
constexpr uint32_t kMostSteps = 2 * kPageBytes;
constexpr greg_t kTrapFlag = 0x100;
constexpr greg_t kFaultOfWrite = 2;
constexpr uint8_t kLockPrefix = 0xF0;

struct Guarded {
  ByteSet read;
  ByteSet written;
  bool is_intact = true;
};

void protect(Interval pages, int protection) {
  // It fails for memory that the program has unmapped, or with too many mappings. Those go
  // unguarded.
  ::mprotect(pointer_to(pages.begin), pages.end - pages.begin, protection);
}

void open_all(const Guarded& guarded) {
  ByteSet all = guarded.read;
  unite(all, guarded.written);
  for (const Interval& pages : all) protect(pages, PROT_READ | PROT_WRITE);
}

/// The emulator's threads use it too, so it has a lock of its own.
struct Guards {
  std::mutex mutex;
  std::map<uint64_t, Guarded> by_buffer;
  bool any_opened = false;
  std::atomic<uint64_t> reused = 0;                   ///< See take_reused_address.
  std::multimap<uint64_t, uint64_t> in_system_calls;  ///< The start and end of pages.
  std::map<greg_t, uint32_t> steps;                   ///< By instruction.
  uint64_t changes = 0;

  /// The buffer that guards any of the bytes, or null.
  std::pair<const uint64_t, Guarded>* find(Interval bytes) {
    auto next = by_buffer.upper_bound(bytes.begin);
    if (next == by_buffer.begin()) return nullptr;
    const Guarded& guarded = (--next)->second;
    return first_common(guarded.read, bytes) || first_common(guarded.written, bytes) ? &*next
                                                                                     : nullptr;
  }

  /// It allocates nothing, since the fault may have come within malloc.
  void open(std::pair<const uint64_t, Guarded>& buffer, Interval pages) {
    for (const ByteSet* set : {&buffer.second.read, &buffer.second.written}) {
      for (Interval left = pages; const auto part = first_common(*set, left);
           left.begin = part->end) {
        protect(*part, PROT_READ | PROT_WRITE);
        if (part->end == left.end) break;
      }
    }
    buffer.second.is_intact = false;
    any_opened = true;
  }

  void keep_system_calls_going() {
    for (const auto& [begin, end] : in_system_calls) {
      if (auto* const buffer = find({begin, end})) open(*buffer, {begin, end});
    }
  }
};

struct HostBuffers {
  std::shared_mutex mutex;
  std::map<uint64_t, uint64_t> ends;  ///< By their starts.
};

/// Signal handlers use it, so it must need no allocation.
struct Stepping {
  std::array<uint64_t, 4> pages{};  ///< One instruction may need several.
  size_t count = 0;
  uint64_t unexplained_at = 0;  ///< Guards::changes, when a fault was none of ours.
};
thread_local Stepping stepping;

Interval page_around(uint64_t address) {
  const uint64_t begin = address / kPageBytes * kPageBytes;
  return {begin, begin + kPageBytes};
}

/// Does what would have happened without us.
void pass_on(struct sigaction programs, int signal, siginfo_t* info, void* context) {
  const bool has_handler = programs.sa_handler != SIG_DFL && programs.sa_handler != SIG_IGN;
  if (!has_handler || (programs.sa_flags & SA_RESETHAND) != 0) std::signal(signal, SIG_DFL);
  if (!has_handler) {
    // A fault comes again by itself.
    if (signal != SIGSEGV || info->si_code <= 0) std::raise(signal);
  } else if ((programs.sa_flags & SA_SIGINFO) != 0) {
    programs.sa_sigaction(signal, info, context);
  } else {
    programs.sa_handler(signal);
  }
}

/// The C library keeps the code of malloc and free together.
bool is_in_allocator(greg_t instruction) {
  return std::abs(instruction - reinterpret_cast<greg_t>(&std::free)) < 0x4000;
}

/// False if the fault is the program's own.
bool handle_fault(uint64_t address, ucontext_t& context) {
  greg_t* const registers = context.uc_mcontext.gregs;
  Guards& guards = the<Guards>();
  {
    const std::scoped_lock lock(guards.mutex);
    auto* const buffer = guards.find({address, address + 1});
    // Another thread may have just waited for the work, so the access is tried once more.
    if (buffer == nullptr)
      return std::exchange(stepping.unexplained_at, guards.changes) != guards.changes;
    const bool reuses = is_in_allocator(registers[REG_RIP]);
    if (reuses) guards.reused = address;
    if (reuses || *call_name() != '\0' || is_passing_thread()) {
      guards.open(*buffer, {buffer->first, UINT64_MAX});
      return true;
    }
  }
  const auto* const instruction = reinterpret_cast<const uint8_t*>(pointer_to(registers[REG_RIP]));
  locked([&] {
    const bool races =
        check_host_access({address, address + 1}, (registers[REG_ERR] & kFaultOfWrite) != 0,
                          [&] { return site_of(instruction); });
    const std::scoped_lock lock(guards.mutex);
    auto* const buffer = guards.find({address, address + 1});
    if (buffer == nullptr) return;
    guards.open(*buffer, page_around(address));
    uint32_t& steps = guards.steps[registers[REG_RIP]];
    if (races) steps = kMostSteps;
    // An atomic may belong to a mutex, which goes on to a system call.
    if (steps == kMostSteps || *instruction == kLockPrefix ||
        stepping.count == stepping.pages.size() || sigismember(&context.uc_sigmask, SIGTRAP) != 0) {
      return;
    }
    ++steps;
    stepping.pages[stepping.count++] = address;
    registers[REG_EFL] |= kTrapFlag;
  });
  return true;
}

/// False unless the program has touched pinned or managed memory that it has freed.
bool handle_stale_access(uint64_t address, const ucontext_t& context) {
  if (*call_name() != '\0' || is_passing_thread()) return false;
  const greg_t* const registers = context.uc_mcontext.gregs;
  bool is_stale = false;
  locked([&] {
    is_stale = report_if_freed(address, (registers[REG_ERR] & kFaultOfWrite) != 0,
                               pointer_to(registers[REG_RIP]));
    if (is_stale) protect(page_around(address), PROT_READ | PROT_WRITE);
  });
  return is_stale;
}

/// False if the trap is the program's own.
bool handle_trap(ucontext_t& context) {
  if (stepping.count == 0) return false;
  context.uc_mcontext.gregs[REG_EFL] &= ~kTrapFlag;
  Guards& guards = the<Guards>();
  const std::scoped_lock lock(guards.mutex);
  while (stepping.count > 0) {
    const Interval page = page_around(stepping.pages[--stepping.count]);
    if (const auto* const buffer = guards.find(page))
      protect(page, first_common(buffer->second.written, page) ? PROT_NONE : PROT_READ);
  }
  guards.keep_system_calls_going();
  return true;
}

/// The program may set a handler at any time, which may pass signals on to the one that it found.
/// So each that we displace gets one of ours, and the chain never loops.
constexpr size_t kHandlers = 6;
std::array<struct sigaction, kHandlers> displaced_actions;

template <size_t index>
void on_signal(int signal, siginfo_t* info, void* context) {
  const int error = errno;
  auto& machine_state = *static_cast<ucontext_t*>(context);
  const uint64_t address = address_of(info->si_addr);
  const bool handled = signal == SIGTRAP ? handle_trap(machine_state)
                                         : info->si_code == SEGV_ACCERR &&
                                               (handle_fault(address, machine_state) ||
                                                handle_stale_access(address, machine_state));
  errno = error;
  if (!handled) pass_on(displaced_actions[index], signal, info, context);
}

/// False if it has no handler left for that.
bool come_first(int signal) {
  static constexpr std::array kOurs{on_signal<0>, on_signal<1>, on_signal<2>,
                                    on_signal<3>, on_signal<4>, on_signal<5>};
  static size_t used = 0;
  struct sigaction now{};
  ::sigaction(signal, nullptr, &now);
  if (std::ranges::count(kOurs, now.sa_sigaction) != 0) return true;
  size_t index = 0;
  while (index < used && displaced_actions[index].sa_sigaction != now.sa_sigaction) ++index;
  if (index == kHandlers) return false;
  used = std::max(used, index + 1);
  displaced_actions[index] = now;
  struct sigaction ours{};
  ours.sa_sigaction = kOurs[index];
  ours.sa_flags = SA_SIGINFO | SA_RESTART;
  return ::sigaction(signal, &ours, nullptr) == 0;
}

}  // namespace

void guard(uint64_t buffer, ByteSet read, ByteSet written) {
  Guards& guards = the<Guards>();
  const std::scoped_lock lock(guards.mutex);
  if (const auto old = guards.by_buffer.find(buffer); old != guards.by_buffer.end()) {
    if (old->second.is_intact && old->second.read == read && old->second.written == written) return;
    open_all(old->second);
    guards.by_buffer.erase(old);
    ++guards.changes;
  }
  if (read.empty() && written.empty()) return;
  if (!come_first(SIGSEGV) || !come_first(SIGTRAP))
    return decline("races with the host", "the program keeps changing its handler of SIGSEGV");
  for (const Interval& pages : read) protect(pages, PROT_READ);
  for (const Interval& pages : written) protect(pages, PROT_NONE);
  guards.by_buffer[buffer] = {std::move(read), std::move(written)};
  guards.keep_system_calls_going();
}

void catch_stale_accesses() { come_first(SIGSEGV); }

std::set<uint64_t> take_opened_buffers() {
  Guards& guards = the<Guards>();
  const std::scoped_lock lock(guards.mutex);
  std::set<uint64_t> opened;
  if (!std::exchange(guards.any_opened, false)) return opened;
  for (const auto& [buffer, guarded] : guards.by_buffer) {
    if (!guarded.is_intact) opened.insert(buffer);
  }
  return opened;
}

uint64_t take_reused_address() { return the<Guards>().reused.exchange(0); }

void share_with_host(uint64_t address, uint64_t bytes) {
  const std::scoped_lock lock(the<HostBuffers>().mutex);
  the<HostBuffers>().ends[address] = address + bytes;
}

void forget_host_memory(uint64_t buffer) {
  const std::scoped_lock lock(the<HostBuffers>().mutex);
  the<HostBuffers>().ends.erase(buffer);
}

bool SystemCallAccess::is_needed(const void* data) {
  if (*call_name() != '\0') return false;
  HostBuffers& all = the<HostBuffers>();
  const std::shared_lock lock(all.mutex);
  const auto next = all.ends.upper_bound(address_of(data));
  return next != all.ends.begin() && address_of(data) < std::prev(next)->second;
}

SystemCallAccess::SystemCallAccess(const void* data, size_t bytes, bool writes) {
  const Interval all{address_of(data), address_of(data) + bytes};
  locked([&] {
    const Allocation* const allocation = allocation_at(all.begin);
    if (allocation == nullptr) return;
    check_host_access(all, writes, [] { return site_of(nullptr); });
    Guards& guards = the<Guards>();
    const std::scoped_lock lock(guards.mutex);
    pages_ = {std::max(allocation->base, page_around(all.begin).begin),
              page_around(all.end - 1).end};
    guards.in_system_calls.emplace(pages_.begin, pages_.end);
    guards.keep_system_calls_going();
  });
}

SystemCallAccess::~SystemCallAccess() {
  if (pages_.end == 0) return;
  const int error = errno;
  locked([&] {
    Guards& guards = the<Guards>();
    {
      const std::scoped_lock lock(guards.mutex);
      auto own = guards.in_system_calls.lower_bound(pages_.begin);
      while (own->second != pages_.end) ++own;
      guards.in_system_calls.erase(own);
    }
    guard_host_memory();
  });
  errno = error;
}

}  // namespace adjudge::substitutes
