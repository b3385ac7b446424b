// Double-doubles where they provably say what Real would, and Real elsewhere.
#pragma once

#include "reference/bounds/double_double.hpp"
#include "reference/bounds/real.hpp"

namespace adjudge::reference {

inline Expectation exact(const DoubleDouble& value) {
  return {.value = value.high, .residual = value.low};
}

template <class Number>
Number widen(const DoubleDouble& value) {
  if constexpr (std::is_same_v<Number, DoubleDouble>) {
    return value;
  } else {
    return Number(value.high) + value.low;
  }
}

/// Whether a sum of products has 60 good bits as a double-double. `magnitude` bounds the sum of its
/// absolute terms, and the errors of a few dozen operations stay below 2^-98 of that. An infinity
/// does not survive double-double arithmetic, so it is never settled.
inline bool is_settled(const DoubleDouble& sum, double magnitude) {
  return std::isfinite(magnitude) && std::abs(sum.high) >= 0x1p-38 * magnitude;
}

/// The value of `formula`, which takes a zero of the type that it is to compute in.
template <class Formula>
Expectation settle(double magnitude, const Formula& formula) {
  const DoubleDouble quick = formula(DoubleDouble{});
  return is_settled(quick, magnitude) ? exact(quick) : exact(formula(Real{}));
}

}  // namespace adjudge::reference
