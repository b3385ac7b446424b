#include "reference/program/tally.hpp"

#include <algorithm>
#include <cmath>

namespace adjudge::reference::program {
namespace {

bool is_finite(const Expectation& e) {
  return e.kind == Expectation::Kind::bounded && std::isfinite(e.value);
}

double difference(const Expectation& a, const Expectation& b) {
  return (a.value - b.value) + (a.residual - b.residual);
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
  const auto spread = [](const Expectation& e) { return e.high - e.low + e.bound; };
  return std::abs(difference(winner, loser)) > spread(winner) + spread(loser) ? winner
                                                                              : hull(winner, loser);
}

Expectation total_of(Sum<DoubleDouble> shares, const Rounding& rounding, double start) {
  // Adding zeros changes nothing, except that an atomic flushes a subnormal.
  if (shares.is_nothing() && !(std::abs(start) < rounding.working().min_normal()))
    return Expectation::exactly(start);
  shares.add_stored(Expectation::exactly(start));
  return shares.expectation(rounding);
}

}  // namespace adjudge::reference::program
