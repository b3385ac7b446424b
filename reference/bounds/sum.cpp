#include "reference/bounds/sum.hpp"

#include <algorithm>
#include <cmath>
#include <type_traits>

namespace adjudge::reference {

template <class Number>
void Sum<Number>::accumulate(const Share<Number>& share, double magnitude) {
  total_.value += share.value;
  total_.error += share.error;
  total_.low += share.low;
  total_.high += share.high;
  total_.convention_low += std::min(share.low, share.convention_low);
  total_.convention_high += std::max(share.high, share.convention_high);
  total_.lowest_bit = std::min(total_.lowest_bit, share.lowest_bit);
  total_.extent += share.extent;
  total_.pieces += share.pieces;
  magnitude_ += magnitude;
}

template <class Number>
void Sum<Number>::add(const Share<Number>& share) {
  accumulate(share, std::abs(to_double(share.value)) + share.error +
                        std::max(share.high, share.convention_high) -
                        std::min(share.low, share.convention_low));
  exact_magnitude_ += std::abs(to_double(share.value));
  rounds_shares_ = true;
}

template <class Number>
void Sum<Number>::add_stored(const Expectation& share) {
  if (share.kind == Expectation::Kind::open || !std::isfinite(share.value))
    return add_non_finite(share.value, share.kind != Expectation::Kind::open);
  const double magnitude = std::max(share.magnitude, std::abs(share.value)) + share.bound;
  accumulate({.value = widen<Number>(DoubleDouble::sum(share.value, share.residual)),
              .error = share.bound,
              .low = share.low,
              .high = share.high,
              .lowest_bit = lowest_bit(share.value),
              .extent = magnitude,
              .pieces = magnitude > 0 ? static_cast<int>(share.additions) : 0},
             magnitude);
}

template <class Number>
void Sum<Number>::add(const Sum& other) {
  accumulate(other.total_, other.magnitude_);
  exact_magnitude_ += other.exact_magnitude_;
  rounds_shares_ = rounds_shares_ || other.rounds_shares_;
  loose_ = loose_ || other.loose_;
  if (other.open_) add_non_finite(other.non_finite_, other.surely_non_finite_);
}

template <class Number>
void Sum<Number>::add_non_finite(double value, bool certain) {
  non_finite_ += value;
  open_ = true;
  surely_non_finite_ = surely_non_finite_ || certain;
}

template <class Number>
void Sum<Number>::add_unknown(double low, double high, int pieces) {
  add({.low = low, .high = high, .pieces = pieces});
  loose_ = true;
}

template <class Number>
void Sum<Number>::allow(const Sum& other) {
  const Share<Number>& theirs = other.total_;
  const double apart = to_double(theirs.value - total_.value);
  total_.low = std::min(total_.low, apart + theirs.low);
  total_.high = std::max(total_.high, apart + theirs.high);
  total_.convention_low = std::min(total_.convention_low, apart + theirs.convention_low);
  total_.convention_high = std::max(total_.convention_high, apart + theirs.convention_high);
  total_.error = std::max(total_.error, theirs.error);
  // The interval's ends are f64 differences, which round.
  if (total_.error > 0) total_.error += 0x1p-51 * std::abs(apart);
  total_.lowest_bit = std::min(total_.lowest_bit, theirs.lowest_bit);
  total_.extent = std::max(total_.extent, theirs.extent);
  total_.pieces = std::max(total_.pieces, theirs.pieces);
  magnitude_ = std::max(magnitude_, other.magnitude_);
  rounds_shares_ = rounds_shares_ || other.rounds_shares_;
  loose_ = loose_ || other.loose_;
  open_ = open_ || other.open_;
  surely_non_finite_ = surely_non_finite_ && other.surely_non_finite_;
}

template <class Number>
Expectation Sum<Number>::expectation(const Rounding& rounding, bool any_convention) const {
  Expectation sum = exact(total_.value);
  if (open_) {
    const double value = std::isfinite(non_finite_) ? sum.value + non_finite_ : non_finite_;
    return surely_non_finite_ ? Expectation::non_finite(value) : Expectation::open(value);
  }
  sum.low = any_convention ? total_.convention_low : total_.low;
  sum.high = any_convention ? total_.convention_high : total_.high;
  sum.magnitude = magnitude_;
  sum.additions = std::max(total_.pieces, 1);
  if (loose_) sum.kind = Expectation::Kind::loose;

  const double count = magnitude_ == 0 ? 0 : sum.additions;
  const bool is_exact = !loose_ && rounding.holds(total_.extent, total_.lowest_bit);
  const Rounding atomic = rounding.atomic();
  Terms terms{.magnitude = std::max(magnitude_ - total_.error, 0.0),
              .error = total_.error,
              .underflows = atomic.atomic_flush() > 0 ? 0 : 2 * count,  // A flush loses more.
              .count = count,
              .roundings = rounds_shares_ ? 1 : 0,
              .lowest_bit = is_exact ? total_.lowest_bit : -kNoBit};
  // The magnitude counts both ends of an interval, of which an evaluation takes one.
  if (is_exact && total_.error == 0)
    terms.magnitude = std::min<Size>(terms.magnitude, total_.extent);
  double bound = atomic.bound(terms);
  const int depth = rounding.profile().summation_depth;
  if (rounds_shares_ && !is_exact && std::isfinite(bound) && (depth == 0 || count <= depth)) {
    // No partial sum exceeds the sum of the shares of the larger sign. All shares together
    // are at most twice that, so their own rounding counts twice.
    terms.magnitude = (terms.magnitude + std::abs(sum.value) + (sum.high - sum.low)) / 2;
    terms.roundings = 2;
    bound = std::min(bound, atomic.bound(terms));
  }
  if (depth > 0) sum.additions = std::min<uint32_t>(sum.additions, depth + 1);
  return rounding.store(sum, bound);
}

template <class Number>
void Sum<Number>::finish(const Rounding& rounding, Expected& expected,
                         const Element& element) const {
  (*expected.tensor_of(element))[element.scalar] = expectation(rounding);
  if (total_.convention_low < total_.low || total_.convention_high > total_.high) {
    expected.choices.push_back({{element}, {{true, {expectation(rounding, true)}}}});
  }
}

template <class Number>
bool Sum<Number>::is_settled() const {
  if constexpr (std::is_same_v<Number, Real>) {
    return true;
  } else {
    return reference::is_settled(total_.value, exact_magnitude_ * (1 + total_.pieces / 32.0));
  }
}

template class Sum<Real>;
template class Sum<DoubleDouble>;

}  // namespace adjudge::reference
