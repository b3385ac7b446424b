// The factorisations, solves and Fourier transforms of tiles. Their primitives, whose `index` holds
// the flags below:
//   tile_cholesky(a), tile_lower_solve(l, b), tile_upper_solve(u, b), tile_cholesky_solve(l, b)
//   tile_lu(a), tile_ldlt(a)         A tuple of the factors, the pivots and the info.
//   tile_fft(t), tile_ifft(t)        Along the last axis.
#pragma once

#include "core/language/builtins.hpp"

namespace adjudge::language {

/// The matrix is in the upper triangle, and so is its factor.
inline constexpr int kUpperTriangle = 1;
/// A Cholesky factor has the operand's other triangle, and not zeros.
inline constexpr int kKeepsOpposite = 2;

std::span<const BuiltinRow> tile_factor_builtins();

}  // namespace adjudge::language
