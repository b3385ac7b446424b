#include "reference/program/tally.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace adjudge::reference::program {
namespace {

bool is_finite(const Expectation& e) {
  return e.kind == Expectation::Kind::bounded && std::isfinite(e.value);
}

double difference(const Expectation& a, const Expectation& b) {
  return (a.value - b.value) + (a.residual - b.residual);
}

/// Adds `part` to the exact value, keeping what rounding loses.
void add_exactly(Expectation& total, double part) {
  const double sum = total.value + part;
  const double kept = sum - total.value;
  total.residual += (total.value - (sum - kept)) + (part - kept);
  total.value = sum;
}

}  // namespace

Expectation hull(const Expectation& first, const Expectation& second) {
  if (!is_finite(first) || !is_finite(second)) {
    const bool same =
        first.kind == second.kind &&
        (first.value == second.value || (std::isnan(first.value) && std::isnan(second.value)));
    return same ? first : Expectation::open(first.value);
  }
  const double apart = difference(second, first);
  Expectation both = first;
  both.low = std::min(first.low, apart + second.low);
  both.high = std::max(first.high, apart + second.high);
  both.bound = std::max(first.bound, second.bound);
  if (apart != 0 && both.bound > 0) both.bound += 0x1p-51 * std::abs(apart);
  both.magnitude = std::max(first.magnitude, second.magnitude);
  both.additions = std::max(first.additions, second.additions);
  return both;
}

Expectation extreme(const Expectation& first, const Expectation& second, bool greatest) {
  if (first.kind != Expectation::Kind::bounded || second.kind != Expectation::Kind::bounded ||
      std::isnan(first.value) || std::isnan(second.value)) {
    return Expectation::open(first.value);
  }
  const bool first_wins = (difference(first, second) > 0) == greatest;
  const Expectation& winner = first_wins ? first : second;
  const Expectation& loser = first_wins ? second : first;
  const auto reach = [](const Expectation& e) { return e.high - e.low + e.bound; };
  return std::abs(difference(winner, loser)) > reach(winner) + reach(loser) ? winner
                                                                            : hull(winner, loser);
}

void Sum::add(const Expectation& share) {
  Sum one;
  one.total_ = share;
  one.total_.magnitude = std::max(share.magnitude, std::abs(share.value)) + share.bound;
  if (is_finite(share)) one.grain_ = grain(share.value);
  add(one);
}

void Sum::add(const Sum& other) {
  const Expectation& more = other.total_;
  if (!is_finite(total_) || !is_finite(more)) {
    const bool open =
        total_.kind == Expectation::Kind::open || more.kind == Expectation::Kind::open;
    const double sum = total_.value + more.value;
    total_ = open ? Expectation::open(sum) : Expectation::non_finite(sum);
    return;
  }
  add_exactly(total_, more.value);
  total_.residual += more.residual;
  total_.bound += more.bound;
  total_.low += more.low;
  total_.high += more.high;
  total_.magnitude += more.magnitude;
  total_.additions += more.magnitude > 0 ? more.additions : 0;
  grain_ = std::min(grain_, other.grain_);
}

void Sum::allow(const Sum& other) {
  total_ = hull(total_, other.total_);
  grain_ = std::min(grain_, other.grain_);
}

Expectation Sum::result(const Arithmetic& arithmetic, double start) const {
  if (is_finite(total_) && total_.magnitude == 0 &&
      !(std::abs(start) < arithmetic.working.min_normal())) {
    return Expectation::exactly(start);
  }
  Sum all = *this;
  all.add(Expectation::exactly(start));
  Expectation sum = all.total_;
  if (!is_finite(sum) || sum.magnitude == 0) return sum;
  // Cancellation can leave much of the exact value in the residual.
  const double residual = std::exchange(sum.residual, 0);
  add_exactly(sum, residual);

  // The first addition to a zero is exact.
  const double rounding = arithmetic.gamma(sum.additions - 1);
  if (arithmetic.may_overflow(sum.magnitude * (1 + rounding))) return Expectation::open(sum.value);
  Arithmetic atomic = arithmetic;
  atomic.flushes = arithmetic.flushes || atomic_flush(arithmetic.working) > 0;
  if (sum.bound == 0 && atomic.holds(sum.magnitude, all.grain_)) return sum;
  // An atomic may flush both the share and the new sum.
  sum.bound += rounding * sum.magnitude + 2.0 * sum.additions * atomic.underflow();
  return sum;
}

}  // namespace adjudge::reference::program
