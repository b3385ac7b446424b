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

/// One pass of Ampere's adder over a sum of 16 x 8 in f32, in arithmetic that is several times as
/// fast. `a` has 16 rows and `b` 8 columns, each of kDepth elements. It gives the bits of
/// `multiply_accumulate`, or else false: if something is not finite, or near an end of f32's range.
template <int kDepth>
bool add_products_in_f32(Type factors, const float* a, const float* b, float* sum);

}  // namespace adjudge::emulator
