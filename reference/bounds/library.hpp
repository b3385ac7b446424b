// The functions of the math library: their values, documented errors and derivatives.
#pragma once

#include <array>

#include "reference/bounds/ball.hpp"

namespace adjudge::reference::traced {

/// A function of one number.
struct Function {
  Real (*exact)(const Real& x);
  /// The error that CUDA documents, in ULP from the nearest number.
  int ulp_f32;
  int ulp_f64;
  /// The largest absolute derivative at one point. On either side of 0 it must be monotonic, or
  /// convex; it is NaN outside the domain.
  Size (*steepness)(Size x);
  /// The derivative at `x`, where the function gave `y`, as an adjoint would compute it.
  Ball (*derivative)(const Rounding& r, const Ball& x, const Ball& y);

  Ball operator()(const Rounding& r, const Ball& x) const;
};

extern const Function kCbrt, kExp, kLog, kLog2, kLog10, kSin, kCos, kTan, kAsin, kAcos, kAtan,
    kSinh, kCosh, kTanh, kErf, kErfc, kErfinv, kErfcinv;

Ball power(const Rounding& r, const Ball& x, const Ball& y);
std::array<Ball, 2> power_derivatives(const Rounding& r, const Ball& x, const Ball& y);
Ball angle(const Rounding& r, const Ball& y, const Ball& x);
std::array<Ball, 2> angle_derivatives(const Rounding& r, const Ball& y, const Ball& x);

/// One of MPFR's roundings to an integer. Where `x` may lie on either side of a step, the error
/// covers both.
Ball whole(Real::Unary rounding, const Ball& x);
/// C's fmod.
Ball remainder(const Ball& a, const Ball& b);

}  // namespace adjudge::reference::traced
