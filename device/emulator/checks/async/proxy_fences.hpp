// The proxy fences of a run. A write reaches another proxy if it happens before such a fence, and
// that before the access in the other proxy. The fence may be any thread's.
#pragma once

#include <deque>

#include "device/emulator/checks/vector_clock.hpp"

namespace adjudge::emulator {

class ProxyFences {
 public:
  /// `covered` is what happens before it. An `address` is that of the one tensor map it is for.
  void add(const Event& fence, VectorClock covered, uint64_t address) {
    fences_.push_front({fence, std::move(covered), address});
    if (fences_.size() <= kMost) return;
    forgotten_ = fences_.back().event.count;
    fences_.pop_back();
  }

  /// The lanes of a warp whose writes at `time` are followed by a fence that `known` knows.
  Mask fenced(const VectorClock& known, Event::Kind kind, uint32_t block, uint32_t warp,
              uint32_t time, uint64_t address = 0) const {
    if (time < forgotten_) return kAllLanes;
    Mask lanes = address == 0 ? known.lanes_of({kind, block, warp, kAllLanes, time + 1}) : 0;
    for (const Fence& fence : fences_) {
      if (lanes == kAllLanes || fence.event.count <= time) break;
      if (fence.event.kind == kind && fence.address == address && known.lanes_of(fence.event) != 0)
        lanes |= fence.covered.knows(block, warp, time);
    }
    return lanes;
  }

 private:
  /// A write with this many fences after it is taken to be covered by one of them.
  static constexpr size_t kMost = 4096;

  struct Fence {
    Event event;
    VectorClock covered;
    uint64_t address = 0;
  };

  std::deque<Fence> fences_;  ///< Latest first.
  uint32_t forgotten_ = 0;
};

}  // namespace adjudge::emulator
