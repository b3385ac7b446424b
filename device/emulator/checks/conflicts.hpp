// Which accesses conflict, and how a conflict is worded.
#pragma once

#include <functional>

#include "device/emulator/checks/timeline.hpp"
#include "device/emulator/execute/access.hpp"

namespace adjudge::emulator {

/// Accesses of one kind conflict with the same others.
struct AccessKind {
  enum Role : uint8_t {
    // Weak reads.
    load,
    cached_load,  ///< ld.global.nc
    swap_seed,
    copy_source,
    // Strong reads.
    volatile_load,
    volatile_peek,  ///< It only decides, as before an atomicMin, but is no flag.
    volatile_poll,
    atomic_load,
    // Strong reads that also write.
    update,
    polling_update,
    // Strong writes.
    reduction,
    atomic_store,
    volatile_store,
    // A weak write.
    store,
    /// Not an access: what came before the stores that a cell now holds.
    superseded,
  };

  Role role = load;
  bool narrow = false;  ///< An atomic of block scope, in global memory.

  bool writes() const { return role >= update; }
  bool is_strong() const { return role >= volatile_load && role <= volatile_store; }
  /// It tells its thread which strong writes have happened.
  bool observes() const { return role >= volatile_load && role <= polling_update; }
  bool is_store() const { return role == store || role == volatile_store; }
  bool operator==(const AccessKind&) const = default;
};

AccessKind kind_of(const Access& access);
/// Of a load or store that a store has superseded.
AccessKind kind_of_superseded(const Instruction& in);

/// When two accesses to one byte must be ordered.
enum class Clash : uint8_t { never, across_blocks, always, even_if_ordered };
Clash clash_of(AccessKind a, AccessKind b);

/// Whether it is a load whose race is harmless if its value is never used.
inline bool may_be_dropped(AccessKind kind) {
  return kind.role <= AccessKind::volatile_peek && kind.role != AccessKind::copy_source;
}

/// The first lane that has the same address as this one.
int first_alias_of(const Access& access, int lane);
/// Whether some bytes of a lane's store equal those of its alias; with no alias, those in memory.
bool stores_same(const Warp& warp, const Access& access, int lane, int alias, uint32_t at,
                 uint32_t bytes);

struct Conflict {
  enum class Verdict : uint8_t { race, stale_cache, cached_first, same_value };

  Verdict verdict = Verdict::race;
  int lane = 0;  ///< Of the later access.
  AccessKind kind, earlier_kind;
  Stamp earlier;
  uint64_t earlier_block = 0;
  /// Whether a fence after the flag was read would have ordered them.
  std::function<bool()> lacks_acquire;
};

void report_conflict(const Warp& warp, const Access& access, const Conflict& conflict);

}  // namespace adjudge::emulator
