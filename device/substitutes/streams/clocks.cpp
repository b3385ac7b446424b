#include "device/substitutes/streams/clocks.hpp"

#include <algorithm>

#include "device/substitutes/base/objects.hpp"

namespace adjudge::substitutes {
namespace {

/// With more in flight, work is taken to follow the oldest. That hides races, and makes up none.
constexpr size_t kMostChains = 256;

struct Chains {
  uint64_t now = 0;
  std::vector<uint64_t> ends;
};

}  // namespace

bool Clock::covers(const Clock& other) const {
  for (uint32_t chain = 0; chain < other.times_.size(); ++chain) {
    if (other.times_[chain] != 0 && !covers({chain, other.times_[chain]})) return false;
  }
  return true;
}

void Clock::join(const Clock& other) {
  const size_t count = other.times_.size();
  if (times_.size() < count) times_.resize(count);
  for (size_t chain = 0; chain < count; ++chain)
    times_[chain] = std::max(times_[chain], other.times_[chain]);
}

Stamp Clock::tick() {
  auto& [now, ends] = the<Chains>();
  times_.resize(ends.size());
  // The chain that ended last is most likely the stream's own.
  size_t best = ends.size();
  for (size_t chain = 0; chain < ends.size(); ++chain) {
    if (times_[chain] == ends[chain] && (best == ends.size() || ends[chain] > ends[best]))
      best = chain;
  }
  if (best == kMostChains) best = std::ranges::min_element(ends) - ends.begin();
  ends.resize(std::max(ends.size(), best + 1));
  times_.resize(ends.size());
  times_[best] = ends[best] = ++now;
  return {static_cast<uint32_t>(best), now};
}

Clock& host_clock() { return the<Clock>(); }

}  // namespace adjudge::substitutes
