// For definitions that have more than one right answer, or whose adjoint is commonly computed by
// another formula than their own.
#pragma once

#include <cmath>

#include "reference/bounds/number.hpp"

namespace adjudge::reference::traced {

/// False, and true in another run, so that the answer of either formula passes.
inline bool another_formula() { return about(0, 1) < 0; }
/// A zero with the slope 1 along `x`.
inline Number change_of(Number x) { return kink(x, 1, 1, 1); }
/// `x`, with the slope 0.
Number frozen(Number x);

/// The integer at or below `x`. Each other one that rounding allows is that of another run.
inline int64_t floor_by_branches(Number x) {
  const auto nearest = static_cast<int64_t>(std::floor(x.value()));
  int64_t whole = nearest;
  while (x < static_cast<double>(whole)) --whole;
  while (whole >= nearest && x >= static_cast<double>(whole + 1)) ++whole;
  return whole;
}

}  // namespace adjudge::reference::traced
