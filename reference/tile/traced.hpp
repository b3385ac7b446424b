// The tile ops on a tape, for programs. Operands may carry errors.
#pragma once

#include "reference/bounds/number.hpp"
#include "reference/tile/matrix.hpp"

namespace adjudge::reference::tile {

using Numbers = Matrix<traced::Number>;

/// alpha a b + beta c, summed in `dtype`.
Numbers matmul(const Numbers& a, const Numbers& b, traced::Number alpha, traced::Number beta,
               const Numbers& c, DType dtype);
traced::Number sum(const Numbers& a, DType dtype);
/// The least or greatest element. It ignores NaN, and the first winner gets the gradient.
traced::Number extreme(const Numbers& a, bool greatest);

}  // namespace adjudge::reference::tile
