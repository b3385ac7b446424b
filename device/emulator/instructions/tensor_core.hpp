// The arithmetic of a tensor core, on whole matrices.
#pragma once

#include "device/emulator/ptx/syntax.hpp"

namespace adjudge::emulator {

/// D = A B + C, with A of m x k and B of k x n.
struct MatrixShape {
  int m, n, k;
};

/// Holds exact values, row by row.
using Matrix = std::array<double, 512>;

/// Adds A B to `sum`, rounding as an A100 is reported to. `n` is a multiple of 8.
void multiply_accumulate(const MatrixShape& shape, Type factors, const Matrix& a, const Matrix& b,
                         Type sum_in, Type sum_out, Matrix& sum);

}  // namespace adjudge::emulator
