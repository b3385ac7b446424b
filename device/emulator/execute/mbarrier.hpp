// mbarrier objects. Their memory holds only a mark, and their state lies beside it.
#pragma once

#include "device/emulator/checks/happens_before.hpp"
#include "device/emulator/execute/access.hpp"

namespace adjudge::emulator {

/// Something that lanes of one warp did together.
struct Deed {
  Block* block = nullptr;
  uint32_t warp = 0;
  Mask lanes = 0;
  const Instruction* at = nullptr;
  uint32_t time = 0;  ///< The race checker's.

  uint32_t thread() const { return warp * kLanes + first_of(lanes); }
};

/// It has the time of now.
Deed deed_of(const Warp& warp, const Instruction& in, Mask lanes);

struct Mbarrier {
  static constexpr uint32_t kMaxCount = (1 << 20) - 1;

  struct Phase {
    std::vector<Deed> arrivals;
    std::optional<Deed> copy;  ///< The last asynchronous operation that it tracks.
    int64_t expected_bytes = 0;
    int64_t completed_bytes = 0;
  };

  uint32_t offset = 0;
  uint64_t mark = 0;  ///< What its memory holds while it is valid.
  uint32_t expected = 0;
  uint32_t pending = 0;
  uint32_t phase = 0;
  uint32_t earlier_phases = 0;  ///< Of the barriers that were in this place before.
  /// Copies are made at once. But the first test of their phase fails, as it may on a GPU.
  bool is_late = false;
  Phase current, last, before_last;
  Deed init;

  // With checks on.
  std::vector<Deed> waits;
  Handover arrived, completed;
};

/// Lanes that sleep because they have tested an mbarrier in vain.
struct FailedWait {
  Deed deed;
  const Mbarrier* barrier = nullptr;
};

/// One instruction's operations on one barrier.
struct MbarrierUse {
  Warp& warp;
  const Instruction& in;
  Mask lanes;
  Block& holder;
  Mbarrier& barrier;

  /// The completion of a phase.
  Event event(uint32_t phase) const;

  /// Lane by lane, as `counts` say. A barrier that `drops` them expects fewer from now on. With
  /// `bytes`, each first expects those. Gives the state before each arrival.
  struct Arrival {
    const uint32_t* counts = nullptr;
    const uint32_t* bytes = nullptr;
    bool drops = false;
    bool may_complete = true;
    const Event* copies = nullptr;  ///< It is made when these are done.
  };
  std::array<uint64_t, kLanes> arrive(const Arrival& how) const;
  /// Holds the phase back until these copies are done.
  void track(const Event& copies) const;
  void expect_bytes(uint32_t bytes) const;
  void complete_bytes(uint32_t bytes, bool of_copy) const;
  /// Whether the phase of this parity is complete. If not, the lanes may fall asleep.
  bool test(uint32_t parity) const;
  void invalidate() const;
};

/// What mbarrier.init stores, less the count. The store comes first, and then `init_mbarrier`.
constexpr uint64_t kMbarrierMark = uint64_t{0x6D626172} << 32;
void init_mbarrier(Warp& warp, const Instruction& in, Mask lanes, const Access& access);
/// Some lanes of an access that have one address. Faults if there is no valid barrier.
MbarrierUse find_mbarrier(Warp& warp, const Access& access, Mask lanes);

// A state is the phase over the arrivals that were pending.
inline uint32_t parity_of_state(uint64_t state) { return state >> 32 & 1; }
inline uint32_t pending_of_state(uint64_t state) { return uint32_t(state); }

}  // namespace adjudge::emulator
