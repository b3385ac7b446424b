// A vector clock over all threads of a launch.
#pragma once

#include <utility>

#include "device/emulator/execute/lanes.hpp"

namespace adjudge::emulator {

/// Something other than an access that a thread can know to have happened: the completion of
/// asynchronous work, or a fence. Events of one kind and source are counted, and each implies the
/// earlier ones.
struct Event {
  enum Kind : uint8_t {
    phase,       ///< Of an mbarrier. `source` and `lanes` tell which.
    copies,      ///< Threads' cp.async, up to a cp.async.mbarrier.arrive.
    bulk_read,   ///< A thread's bulk group has read its sources,
    bulk_write,  ///< or has completed.
    warpgroup,   ///< A group of wgmma.
    start,       ///< Of all blocks of a cluster, which goes by its first.
    // Fences of threads, which are counted by their times.
    init_fence,
    shared_proxy_fence,
    global_proxy_fence,
    map_release,
    map_acquire,
  };

  Kind kind = phase;
  uint32_t block = 0;
  uint32_t source = 0;  ///< The warp, for an event of threads.
  Mask lanes = 1;
  uint32_t count = 1;
  bool operator==(const Event&) const = default;
};

/// For each thread, the time before which its accesses are known to have happened.
///
/// A launch can have millions of threads, and a chain of atomics hands one clock through all of
/// them. So this is a persistent Patricia trie: a copy is free, and a join costs only what differs.
/// A clock never leaves its core, so its parts are counted without atomics.
class VectorClock {
 public:
  VectorClock() = default;
  VectorClock(const VectorClock& other) : root_(other.root_) {
    if (root_) ++root_->owners;
  }
  VectorClock(VectorClock&& other) noexcept : root_(std::exchange(other.root_, nullptr)) {}
  VectorClock& operator=(VectorClock other) noexcept {
    std::swap(root_, other.root_);
    return *this;
  }
  ~VectorClock() {
    if (root_ && --root_->owners == 0) destroy();
  }

  static VectorClock of_block(uint32_t block, uint32_t time);
  static VectorClock of_lanes(uint32_t block, uint32_t warp, Mask lanes, uint32_t time);
  /// Their loads alone.
  static VectorClock of_loads(uint32_t block, uint32_t warp, Mask lanes, uint32_t time);
  static VectorClock of(const Event& event);

  VectorClock& operator|=(const VectorClock& other) {
    if (other.root_ && other.root_ != root_) *this = join(*this, other);
    return *this;
  }
  /// The lanes of a warp whose accesses at `time` it knows.
  Mask knows(uint32_t block, uint32_t warp, uint32_t time, bool loads = false) const;
  /// Those of its lanes for which it knows an event.
  Mask lanes_of(const Event& event) const;
  bool knows(const Event& event) const { return lanes_of(event) == event.lanes; }
  /// What it knows of events, without the accesses.
  VectorClock events() const;

  explicit operator bool() const { return root_ != nullptr; }
  /// True of copies. Clocks that were built apart may differ though they know the same.
  bool operator==(const VectorClock&) const = default;

 private:
  struct Node {
    uint64_t prefix = 0;  ///< What the keys below have in common.
    uint64_t bit = 0;     ///< The highest in which they differ; 0 in a leaf.
    uint64_t owners = 1;
  };
  struct Fork;
  struct Leaf;

  explicit VectorClock(Node* root) : root_(root) {}
  static VectorClock make_leaf(uint64_t key, Mask lanes, uint32_t time);
  static VectorClock make_fork(uint64_t prefix, uint64_t bit, std::array<VectorClock, 2> sides);
  static VectorClock join(const VectorClock& a, const VectorClock& b);
  static VectorClock join_alike(const VectorClock& a, const VectorClock& b);
  Fork& fork() const;
  Leaf& leaf() const;
  Mask lanes_after(uint64_t key, uint32_t time) const;
  void destroy();

  Node* root_ = nullptr;
};

}  // namespace adjudge::emulator
