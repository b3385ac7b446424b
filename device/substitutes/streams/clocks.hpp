// Happens-before between pieces of work and the host, as vector clocks.
//
// Work is laid out on chains, each of which is in order. A chain belongs to no stream: any work
// that comes after its end may extend it. So there are only about as many as things in flight.
#pragma once

#include <cstdint>
#include <vector>

namespace adjudge::substitutes {

/// A place on a chain.
struct Stamp {
  uint32_t chain = 0;
  uint64_t time = 0;
};

/// All the work that comes before some point.
class Clock {
 public:
  bool covers(Stamp stamp) const {
    return stamp.chain < times_.size() && times_[stamp.chain] >= stamp.time;
  }
  bool covers(const Clock& other) const;
  void join(const Clock& other);
  /// Stamps work that comes after all of this clock, which then covers it too.
  Stamp tick();

 private:
  std::vector<uint64_t> times_;
};

/// What any thread of the host has waited for. How threads hand over to each other cannot be seen,
/// so what one has waited for counts for all.
Clock& host_clock();

}  // namespace adjudge::substitutes
