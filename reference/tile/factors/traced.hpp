// The factorisations, solves and Fourier transforms on a tape, for programs. Operands may carry
// errors. A symmetric or triangular matrix is given by its lower triangle.
#pragma once

#include <memory>

#include "reference/tile/factors/elimination.hpp"
#include "reference/tile/traced.hpp"

namespace adjudge::reference::tile {

/// The Cholesky factors that a tape has computed. A solve with one of them takes its error as a
/// whole, where that of each element by itself would multiply the condition in again.
using KnownFactors = std::vector<std::shared_ptr<const Triangle>>;

Numbers cholesky(const Numbers& a, DType dtype, KnownFactors& known);

enum class Solve : uint8_t { lower, transposed, both };
/// With `l`, with its transpose, or with the one and then the other.
Numbers solve(const Numbers& l, Solve kind, const Numbers& b, DType dtype,
              const KnownFactors& known);

/// Each pivot that rounding or a tie allows is a branch of the tape.
std::pair<Numbers, Pivoted> eliminate(Method method, const Numbers& a, DType dtype);

Numbers fourier(const Numbers& rows, int sign, DType dtype);

}  // namespace adjudge::reference::tile
