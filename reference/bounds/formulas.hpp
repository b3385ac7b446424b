// For a definition whose adjoint is commonly computed by another formula than its own.
#pragma once

#include "reference/bounds/number.hpp"

namespace adjudge::reference::traced {

/// False, and true in another run, so that the answer of either formula passes.
inline bool another_formula() { return about(0, 1) < 0; }
/// A zero with the slope 1 along `x`.
inline Number change_of(Number x) { return kink(x, 1, 1, 1); }
/// `x`, with the slope 0.
Number frozen(Number x);

}  // namespace adjudge::reference::traced
