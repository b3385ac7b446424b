#include "oracles/patience.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/model/error.hpp"
#include "core/process/child_process.hpp"

namespace adjudge::oracles {
namespace {

using namespace std::chrono_literals;

constexpr int kHopelessHangs = 20;
constexpr int kTimesTheSlowest = 10;
constexpr Patience::Duration kLeastWait = 2s;
/// An op's first answer may include an import or a compile, of which nothing is known yet.
constexpr Patience::Duration kLeastFirstWait = 5s;

}  // namespace

Patience::Duration Patience::limit_for(const Case& c) {
  const std::lock_guard lock(mutex_);
  if (!wears_thin_ || !has_hung_) return limit_;
  const History& history = history_of(c);
  if (!history.answered && history.hangs >= kHopelessHangs) {
    throw Crash(fmt::format(
        "not run: {} has {} every one of its first {} calls; with --timeout, all are run", c.op,
        kTimedOut, kHopelessHangs));
  }
  const Duration least = history.answered ? kLeastWait : kLeastFirstWait;
  return std::min(limit_, std::max(least, kTimesTheSlowest * slowest_));
}

void Patience::answered(const Case& c, Duration taken) {
  const std::lock_guard lock(mutex_);
  history_of(c).answered = true;
  slowest_ = std::max(slowest_, taken);
}

void Patience::hung(const Case& c) {
  const std::lock_guard lock(mutex_);
  ++history_of(c).hangs;
  has_hung_ = true;
}

}  // namespace adjudge::oracles
