// The tile ops on a tape, for programs. Operands may carry errors.
#pragma once

#include "reference/bounds/number.hpp"
#include "reference/tile/matrix.hpp"

namespace adjudge::reference::tile {

using Numbers = Matrix<traced::Number>;

/// alpha a b + beta c, summed in `dtype`. With `allows_tf32`, the factors may be cut to that.
Numbers matmul(const Numbers& a, const Numbers& b, traced::Number alpha, traced::Number beta,
               const Numbers& c, DType dtype, bool allows_tf32 = false);
traced::Number sum(const Numbers& a, DType dtype);
/// The least or greatest element. It ignores NaN, and the first winner gets the gradient.
traced::Number extreme(const Numbers& a, bool greatest);
/// Scans of all elements, row by row. Each sum may be taken in any order.
Numbers running_sums(const Numbers& a, bool exclusive);
Numbers running_extremes(const Numbers& a, bool greatest);

}  // namespace adjudge::reference::tile
