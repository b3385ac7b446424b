#include "device/emulator/checks/timeline.hpp"

#include "device/emulator/execute/journal.hpp"

namespace adjudge::emulator {

uint32_t Timeline::begin_block(uint64_t linear_index) {
  lives_.push_back({linear_index});
  resume_block(lives_.size() - 1);
  if (resident_++ == 0 && !published_) sealed_until_ = now_;
  return lives_.size() - 1;
}

void Timeline::resume_block(uint32_t block) {
  stamp();
  resumed_ = tick();
  turns_.emplace_back(resumed_, block);
}

uint32_t Timeline::block_at(uint32_t time) const {
  if (is_recent(time)) return turns_.back().second;
  if (time < turns_[0].first || time > now_) return kElsewhere;
  if (time < turns_[last_asked_].first || time >= turns_[last_asked_ + 1].first) {
    last_asked_ =
        std::ranges::upper_bound(turns_, std::pair(time, UINT32_MAX)) - turns_.begin() - 1;
  }
  return turns_[last_asked_].second;
}

void Timeline::run_out() const {
  if (end_ != Stamp::kInFlight) throw OrderMatters{};
  throw BeyondLimits("the launch synchronises too often for the race checker");
}

}  // namespace adjudge::emulator
