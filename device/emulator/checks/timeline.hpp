// The race checker's time: one counter for a launch, and which block ran when.
#pragma once

#include <algorithm>
#include <vector>

#include "device/emulator/checks/async/proxy_fences.hpp"

namespace adjudge::emulator {

/// When an access was made, by which thread of its block, and at which instruction. The time also
/// tells the block. A time of 0 means that there was none.
struct Stamp {
  static constexpr uint32_t kInFlight = UINT32_MAX - 1;  ///< The time of a copy until its wait.

  uint32_t time = 0;
  uint32_t source = 0;

  static Stamp of(uint32_t time, uint32_t site, uint32_t thread) {
    return {time, site << 10 | thread};
  }
  uint32_t site() const { return source >> 10; }
  uint32_t thread() const { return source & 1023; }
  uint32_t warp() const { return thread() / kLanes; }
  int lane() const { return int(source % kLanes); }
};

class Timeline {
 public:
  static constexpr uint32_t kElsewhere = UINT32_MAX;  ///< A block that another core runs.

  /// Blocks are numbered as they start.
  struct Life {
    uint64_t linear_index = 0;
    /// Whoever knows one of its accesses before this time knows them all.
    uint32_t alike_until = 0;
  };

  /// Cores that run in parallel get times that differ.
  explicit Timeline(Interval times)
      : first_(times.begin), end_(times.end), now_(first_), sealed_until_(first_) {}

  uint32_t now() const { return now_; }
  /// The time for an access.
  uint32_t stamp() {
    stamped_ = true;
    return now_;
  }
  /// Moves past all accesses so far, and gives the new time.
  uint32_t tick() {
    if (std::exchange(stamped_, false) && ++now_ >= end_) run_out();
    return now_;
  }

  uint32_t begin_block(uint64_t linear_index);
  void resume_block(uint32_t block);
  void end_block() { --resident_; }
  /// A block has released through global memory, so others may come to know its accesses.
  void publish() { published_ = true; }

  /// Whether the running block has run without a pause since then.
  bool is_recent(uint32_t time) const { return time - resumed_ <= now_ - resumed_; }
  /// Whether an access is that of a block that ended with no release: nothing can follow it.
  bool is_sealed(uint32_t time) const { return time - first_ < sealed_until_ - first_; }
  uint32_t running_block() const { return turns_.back().second; }
  uint32_t block_at(uint32_t time) const;
  Life& life(uint32_t block) { return lives_[block]; }

  ProxyFences proxy_fences;

 private:
  [[noreturn]] void run_out() const;

  uint32_t first_, end_, now_, sealed_until_;
  uint32_t resumed_ = 0;
  uint32_t resident_ = 0;
  bool stamped_ = true;
  bool published_ = false;
  std::vector<std::pair<uint32_t, uint32_t>> turns_;  ///< From which time on which block ran.
  mutable size_t last_asked_ = 0;
  std::vector<Life> lives_;
};

}  // namespace adjudge::emulator
