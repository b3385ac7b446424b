// The arithmetic of a tensor core, on whole matrices.
#pragma once

#include "device/emulator/program.hpp"

namespace adjudge::emulator {

/// D = A B + C, with A of m x k and B of k x n.
struct MatrixShape {
  int m, n, k;
};

/// Holds exact values, row by row.
using Matrix = std::array<double, 512>;

/// Hopper's adder keeps one more bit than Ampere's, and takes twice the products at a time.
enum class TensorCore : uint8_t { ampere, hopper };

/// Adds A B to `sum`. `n` is a multiple of 8.
void multiply_accumulate(TensorCore core, const MatrixShape& shape, Type factors, const Matrix& a,
                         const Matrix& b, Type sum_in, Type sum_out, Matrix& sum);

}  // namespace adjudge::emulator
