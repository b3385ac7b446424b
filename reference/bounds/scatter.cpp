#include "reference/bounds/scatter.hpp"

#include <algorithm>

namespace adjudge::reference {

template <class Number>
void ScatterSumOf<Number>::add(const ShareOf<Number>& share) {
  total_.value += share.value;
  total_.error += share.error;
  total_.low += share.low;
  total_.high += share.high;
  total_.convention_low += std::min(share.low, share.convention_low);
  total_.convention_high += std::max(share.high, share.convention_high);
  total_.grain = std::min(total_.grain, share.grain);
  total_.extent += share.extent;
  total_.pieces += share.pieces;
  magnitude_ += std::abs(to_double(share.value)) + share.error +
                std::max(share.high, share.convention_high) -
                std::min(share.low, share.convention_low);
}

template <class Number>
void ScatterSumOf<Number>::add_non_finite(double value, bool certain) {
  non_finite_ += value;
  surely_non_finite_ = surely_non_finite_ || certain;
}

template <class Number>
void ScatterSumOf<Number>::add_unknown(double low, double high, int pieces) {
  add({.low = low, .high = high, .pieces = pieces});
  loose_ = true;
}

template <class Number>
Expectation ScatterSumOf<Number>::expectation(const Arithmetic& arithmetic,
                                              bool any_convention) const {
  if (non_finite_ != 0) {
    return surely_non_finite_ ? Expectation::non_finite(non_finite_)
                              : Expectation::open(non_finite_);
  }
  Expectation sum = exact(total_.value);
  if (arithmetic.may_overflow(magnitude_ * (1 + arithmetic.gamma(total_.pieces))))
    return Expectation::open(sum.value);
  sum.low = any_convention ? total_.convention_low : total_.low;
  sum.high = any_convention ? total_.convention_high : total_.high;
  sum.magnitude = magnitude_;
  sum.additions = std::max(total_.pieces, 1);
  if (loose_) sum.kind = Expectation::Kind::loose;

  Arithmetic atomic = arithmetic;
  atomic.flushes = arithmetic.flushes || atomic_flush(arithmetic.working) > 0;
  const bool is_exact = magnitude_ == 0 ||
                        (!loose_ && total_.error == 0 && atomic.holds(total_.extent, total_.grain));
  if (is_exact) return arithmetic.store(sum, 0);
  // An atomic may flush both the share and the new sum.
  return arithmetic.store(sum, total_.error + arithmetic.gamma(total_.pieces) * magnitude_ +
                                   2.0 * total_.pieces * atomic.underflow());
}

template <class Number>
void ScatterSumOf<Number>::finish(const Arithmetic& arithmetic, Expected& expected,
                                  const Element& element) const {
  (*expected.tensor_of(element))[element.scalar] = expectation(arithmetic);
  if (total_.convention_low < total_.low || total_.convention_high > total_.high) {
    expected.choices.push_back({{element}, {{true, {expectation(arithmetic, true)}}}});
  }
}

template <class Number>
bool ScatterSumOf<Number>::is_settled() const {
  if constexpr (std::is_same_v<Number, Real>) {
    return true;
  } else {
    return reference::is_settled(total_.value, magnitude_ * (1 + total_.pieces / 32.0));
  }
}

template class ScatterSumOf<Real>;
template class ScatterSumOf<DoubleDouble>;

}  // namespace adjudge::reference
