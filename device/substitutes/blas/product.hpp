// The product of two matrices of doubles.
#pragma once

#include <cstdint>

namespace adjudge::substitutes::blas {

/// c += a b, for an m by k and a k by n matrix, each held column after column.
/// The bits depend neither on the processor nor on the number of its cores.
void add_product(double* c, const double* a, const double* b, int64_t m, int64_t n, int64_t k);

}  // namespace adjudge::substitutes::blas
