// What each thread of a block is ordered after, by the PTX memory model: through barriers, and
// through release and acquire patterns.
#pragma once

#include <functional>
#include <map>

#include "device/emulator/checks/timeline.hpp"
#include "device/emulator/checks/vector_clock.hpp"

namespace adjudge::emulator {

enum class Reach : uint8_t { block, cluster, device };

/// One for the operations of each scope. That of a cluster stays empty in a launch without them.
template <class T>
struct Scoped {
  T block, cluster, device;
  bool operator==(const Scoped&) const = default;
};

/// What reading a location can acquire: the releases of its last store, and of the atomics since.
struct Released {
  uint32_t bytes = 0;
  uint32_t writer = 0;  ///< The block of the last write, and its scope.
  Reach scope = Reach::device;
  VectorClock to_device;
  std::map<uint32_t, VectorClock> to_block, to_cluster;
};

/// What an mbarrier or a cluster's barrier passes from those that arrive to those that wait.
struct Handover {
  VectorClock ordered;
  VectorClock finished;  ///< See Viewpoint.

  void operator|=(const Handover& other) {
    ordered |= other.ordered;
    finished |= other.finished;
  }
};

/// What one thread is ordered after, at one moment.
struct Viewpoint {
  uint32_t block = 0;
  uint32_t thread = 0;
  uint32_t block_barrier = 0;  ///< The times of the last barriers of all its block, and warp.
  uint32_t warp_barrier = 0;
  uint32_t warp_meeting = 0;  ///< And of the last *.sync of all its warp, and of some lanes.
  uint32_t lanes_meeting = 0;
  Mask lanes_met = 0;
  VectorClock known;
  /// Accesses that are over, though what they wrote need not be visible. So their bytes may be used
  /// again. Pipelines hand a stage back in this way: by an arrival of too narrow a scope, or by one
  /// thread for a whole warpgroup.
  VectorClock finished;

  /// Those of `lanes`, in the stamp's warp of block `of`, whose access it is not ordered after.
  Mask unordered(uint32_t of, Stamp earlier, Mask lanes, bool was_read) const;
};

class HappensBefore {
 public:
  /// In a kernel with no strong read, fences can order nothing.
  void begin_block(Timeline& timeline, uint64_t linear_index, uint32_t warps, bool has_strong_read,
                   uint32_t rank, uint32_t cluster_blocks);
  void end_block();

  uint32_t block() const { return block_; }
  /// The first block of its cluster.
  uint32_t cluster() const { return cluster_; }
  bool is_in_cluster(uint32_t block) const { return block - cluster_ < cluster_blocks_; }
  Reach reach_of(uint32_t mode) const;
  /// Whether a strong access is atomic to the last write of a location.
  bool is_morally_strong(const Released& released, uint32_t mode) const;
  uint32_t block_barrier() const { return block_barrier_; }
  /// Whether a lane's last __syncwarp, or the last of its whole warp, came after an access there.
  bool has_synced_with(uint32_t warp, int lane, Stamp earlier) const {
    const WarpState& state = warps_[warp];
    if (earlier.time < state.barrier) return true;
    return !state.lane_barriers.empty() && earlier.time < state.lane_barriers[lane].first &&
           has(state.lane_barriers[lane].second, earlier.lane());
  }
  /// No other thread can know any access of the warp from this time on.
  uint32_t private_since(uint32_t warp) const {
    return std::max(block_barrier_, warps_[warp].last_release);
  }
  /// A `strong` access also follows what the thread has polled for.
  Viewpoint viewpoint(uint32_t thread, bool strong) const;
  /// All that a fence of device scope would acquire now.
  VectorClock awaiting_fence(uint32_t thread) const;

  /// `members` is each lane's mask; `gone` are the lanes that have exited or never were.
  void on_lane_barrier(uint32_t warp, const Mask* members, Mask lanes, Mask gone);
  /// Any other *.sync. It does not order the lanes' stores. But their earlier loads have their
  /// values, and what one of them has acquired holds for all.
  void on_meeting(uint32_t warp, const Mask* members, Mask lanes, bool whole_warp);
  /// Gives a warp that this one could overtake, to be counted in the barrier's last round; or -1.
  /// It is not needed where the whole block waits.
  int on_arrive(uint32_t warp, int id);
  void on_release(int id, Mask waiting, bool whole_block);

  void on_fence(uint32_t warp, Mask lanes, uint32_t mode);
  /// What a strong read finds at a location.
  void observe(const Released& released, uint32_t mode, Scoped<VectorClock>& found) const;
  void on_strong_read(uint32_t warp, Mask lanes, uint64_t address, uint32_t mode,
                      Scoped<VectorClock> found);
  /// What a strong write releases.
  Scoped<VectorClock> on_strong_write(uint32_t thread, uint64_t address, uint32_t mode);
  /// Whether strong accesses need the calls above, even at a location with no release.
  bool is_involved(uint32_t mode) const;

  // Events, and the barriers of sm_80 and sm_90 that are split into an arrival and a wait.

  /// What an arrival passes on. It is `remote` if the barrier is not its own block's alone.
  Handover arrive(uint32_t warp, Mask lanes, uint32_t mode, bool remote);
  /// The same for a signal that orders no writes, such as the completion of a copy that they start.
  Handover finish(uint32_t warp, Mask lanes);
  void wait(uint32_t warp, Mask lanes, uint32_t mode, const Handover& handover);
  void learn(uint32_t warp, Mask lanes, const Event& event);
  /// A fence that is an event. An `address` is that of the tensor map which it is for.
  void on_event_fence(uint32_t warp, Mask lanes, Event::Kind kind, uint64_t address = 0);
  Mask lanes_that_know(uint32_t warp, const Event& event) const;
  /// One of `lanes` whose viewpoint fails a test, or -1. Lanes with the same past are alike but for
  /// their own accesses, so two stand for them all.
  int find_lane(uint32_t warp, Mask lanes,
                const std::function<bool(const Viewpoint&)>& passes) const;
  /// What any lane of a warp is ordered after, its own accesses too.
  Viewpoint viewpoint_of_warp(uint32_t warp) const;

 private:
  /// What a barrier hands from each thread to the others.
  struct Knowledge {
    VectorClock known;
    VectorClock finished;        ///< See Viewpoint.
    VectorClock polled;          ///< Releases seen through a flag, with or without a fence.
    Scoped<VectorClock> seen;    ///< Releases that a fence.sc would acquire.
    Scoped<VectorClock> fenced;  ///< What came before some fence.sc, for a flag to release.
    void operator|=(const Knowledge& other);
    bool operator==(const Knowledge&) const = default;
  };
  /// Each lane releases what its group knew, and its own accesses.
  struct Fence {
    VectorClock known;
    uint32_t time = 0;
    bool operator==(const Fence&) const = default;
  };
  /// Lanes with the same past. Most warps have one group.
  struct Group {
    Mask lanes = kAllLanes;
    Knowledge knowledge;
    Scoped<VectorClock> own_seen;
    Scoped<Fence> fence, sequential_fence;
  };
  struct WarpState {
    uint32_t barrier = 0;
    uint32_t last_release = 0;
    uint32_t meeting = 0;
    /// For each lane, when and with whom. Empty until only some lanes meet.
    std::vector<std::pair<uint32_t, Mask>> lane_barriers, lane_meetings;
    std::vector<Group> groups;
  };
  struct Round {
    Knowledge knowledge;
    std::vector<Stamp> arrivals, last_arrivals;
  };
  using ByLocation = std::map<std::pair<uint32_t, uint64_t>, Scoped<VectorClock>>;

  template <class Change>
  void update(uint32_t warp, Mask lanes, Change change);
  /// Sets it for the scope of `mode`, and for those within that.
  template <class T>
  void set_up_to(Scoped<T>& all, const T& value, uint32_t mode) const;
  void acquire(VectorClock& known, const Scoped<VectorClock>& releases, uint32_t mode) const;
  const Group& group_of(uint32_t thread) const;
  Fence fence_now(uint32_t warp, Mask lanes, const Group& group);
  VectorClock released_by(const Fence& fence, uint32_t warp, Mask lanes) const;
  void gather(uint32_t warp, Mask lanes, Knowledge& into) const;
  void spread(uint32_t warp, Mask lanes, const Knowledge& knowledge, bool with_fences = true);

  Timeline* timeline_ = nullptr;
  uint32_t block_ = 0;
  uint32_t cluster_ = 0;
  uint32_t cluster_blocks_ = 1;
  uint32_t block_barrier_ = 0;
  bool has_strong_read_ = false;
  bool plain_ = true;  ///< Only barriers of whole warps and of the whole block have been met.
  bool fenced_ = false;
  std::vector<WarpState> warps_;
  std::vector<Round> rounds_;  ///< By barrier.
  /// By thread and address, for the patterns that are two operations on one location.
  ByLocation own_releases_, own_reads_;
};

}  // namespace adjudge::emulator
