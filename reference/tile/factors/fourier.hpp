// The discrete Fourier transform, with the bound of a fast one. docs/factors.md derives it.
#pragma once

#include "reference/tile/bounded.hpp"

namespace adjudge::reference::tile {

/// Of each row, which holds real and imaginary parts in turn. `sign` is that of the exponent. The
/// adjoint is the transform of the other sign.
Balls fourier(const Balls& rows, int sign, const Rounding& rounding);

/// Bounds the 2-norm of the error in a transform of n exact numbers, whose own 2-norm is `norm`.
Size fourier_norm_bound(int64_t n, Size norm, const Rounding& rounding);

/// The multiply-adds that `fourier` takes for a row of n.
double fourier_work(int64_t n);

}  // namespace adjudge::reference::tile
