#include "reference/bounds/library.hpp"

#include <algorithm>
#include <numbers>

namespace adjudge::reference::traced {
namespace {

using std::numbers::pi_v;

template <Real::Unary kFunction>
Real from_mpfr(const Real& x) {
  return Real::of(kFunction, x);
}

/// The 16-bit types have no library of their own: they round the f32 result.
int ulp_in(const Rounding& r, int f32, int f64) {
  const int precision = r.working().precision;
  return precision > 24 ? f64 : precision == 24 ? f32 : 1;
}

Ball reciprocal(const Rounding& r, const Ball& x) { return r.divide(Ball(1), x); }
Ball square(const Rounding& r, const Ball& x) { return r.multiply(x, x); }

Ball two_over_root_pi(const Rounding& r) { return r.convert(2 / Real::of(mpfr_sqrt, Real::pi())); }

Ball log_derivative(const Rounding& r, const Ball& x, double base) {
  return r.multiply(reciprocal(r, x), reciprocal(r, r.convert(Real::of(mpfr_log, base))));
}

Ball asin_derivative(const Rounding& r, const Ball& x, const Ball&) {
  const Ball one(1);
  const Ball factored = r.multiply(r.subtract(one, x), r.add(one, x));
  // Over the whole range means right up to 1, where the plain form loses every digit.
  return reciprocal(
      r, r.square_root(r.profile().whole_range ? factored
                                               : either(factored, r.subtract(one, square(r, x)))));
}

Ball tanh_derivative(const Rounding& r, const Ball& x, const Ball& y) {
  Ball accurate = reciprocal(r, square(r, kCosh(r, x)));
  if (r.profile().whole_range) return accurate;
  const Ball plain = r.subtract(Ball(1), square(r, y));
  return accurate.is_open() ? Ball(accurate.value, plain.error) : either(accurate, plain);
}

Ball erf_derivative(const Rounding& r, const Ball& x, const Ball&) {
  return r.multiply(two_over_root_pi(r), kExp(r, -square(r, x)));
}

Ball erfinv_derivative(const Rounding& r, const Ball&, const Ball& y) {
  return r.divide(kExp(r, square(r, y)), two_over_root_pi(r));
}

Size log_steepness(Size x) { return x > 0 ? 1 / x : NAN; }
Size asin_steepness(Size x) { return 1 / std::sqrt((1 - x) * (1 + x)); }
Size erf_steepness(Size x) { return 2 * std::numbers::inv_sqrtpi_v<Size> * std::exp(-x * x); }
Size erfcinv_steepness(Size x) {
  return 1 / erf_steepness(inverse_erfc(static_cast<double>(x)).to_long_double());
}

/// How far the error of `x` can move `function`.
Size moved(const Function& function, const Ball& x) {
  if (x.error == 0) return 0;
  const Size centre = x.value.to_long_double();
  Size steepest = 0;
  if (&function == &kSin || &function == &kCos) {
    steepest = std::min<Size>(1, function.steepness(centre) + x.error);
  } else if (&function == &kTan) {
    const Size least_cosine = std::abs(std::cos(centre)) - x.error;
    steepest = least_cosine > 0 ? 1 / (least_cosine * least_cosine) : INFINITY;
  } else {
    const Size low = centre - x.error;
    const Size high = centre + x.error;
    for (const Size point : {low, high, std::clamp<Size>(0, low, high)}) {
      const Size steepness = function.steepness(point);
      if (std::isnan(steepness)) return INFINITY;
      steepest = std::max(steepest, steepness);
    }
  }
  return steepest * x.error;
}

bool is_among(const Function& function, std::initializer_list<const Function*> functions) {
  return std::ranges::count(functions, &function) > 0;
}

/// What `fast_math` adds to the error of `function`. It covers what CUDA documents for `__expf`,
/// `__logf`, `__sinf` and their kin, and the textbook formulas that are made of those.
Size approximation_error(const Function& function, const Rounding& r, const Ball& x, Size y) {
  const Size step = r.approximation();
  if (step == 0) return 0;
  // The argument is multiplied by log2(e) or by 1 / 2 pi first. A tangent is a sine over a cosine.
  Size shift = is_among(function, {&kExp, &kSin, &kCos, &kTan, &kSinh, &kCosh}) ? x.size / 2 : 0;
  if (&function == &kTan) shift += 2;
  const Size error = moved(function, Ball(x.value, x.error + step * shift)) - moved(function, x);
  const bool has_a_formula_that_cancels = !is_among(function, {&kExp, &kCosh, &kCbrt});
  // The hardware's tanh has 11 bits.
  const Size coarse = &function == &kTanh && r.working().precision <= 24 ? 0x1p-11 : 0;
  return error + (step + coarse) * y + (has_a_formula_that_cancels ? step : 0);
}

}  // namespace

Ball Function::operator()(const Rounding& r, const Ball& x) const {
  const Real y = exact(x.value);
  if (x.is_unbounded() || (x.may_be_infinite && !y.is_finite())) return Ball::open(y);
  // C fixes such values as exp(0), log(1) and tanh(inf).
  const bool is_special = r.profile().fast_math && this != &kExp
                              ? !x.value.is_finite()
                              : x.value.is_zero() || !x.value.is_finite() || y.is_zero();
  if (x.is_exact() && is_special && y.lowest_bit() >= 0) return y;
  Size off_by = moved(*this, x);
  if (x.value.is_finite() && y.is_finite()) off_by += approximation_error(*this, r, x, y.size());
  if (!x.may_be_infinite) return r.library(y, off_by, ulp_in(r, ulp_f32, ulp_f64));
  for (const double infinity : {-INFINITY, INFINITY}) {
    if (const Real limit = exact(infinity); limit.is_finite())
      off_by = std::max(off_by, (limit - y).size());
  }
  Ball result = r.library(y, off_by, ulp_in(r, ulp_f32, ulp_f64));
  result.may_be_infinite = true;
  return result.overflows ? Ball::open(y) : result;
}

using R = const Rounding&;
using B = const Ball&;

const Function kCbrt{
    from_mpfr<mpfr_cbrt>, 1, 1, [](Size x) { return 1 / (3 * std::cbrt(x * x)); },
    [](R r, B, B y) { return r.multiply(reciprocal(r, Ball(3)), reciprocal(r, square(r, y))); }};
const Function kExp{from_mpfr<mpfr_exp>, 2, 1, [](Size x) { return std::exp(x); },
                    [](R r, B x, B) { return kExp(r, x); }};
const Function kLog{from_mpfr<mpfr_log>, 1, 1, log_steepness,
                    [](R r, B x, B) { return reciprocal(r, x); }};
const Function kLog2{from_mpfr<mpfr_log2>, 1, 1,
                     [](Size x) { return log_steepness(x) * std::numbers::log2e_v<Size>; },
                     [](R r, B x, B) { return log_derivative(r, x, 2); }};
const Function kLog10{from_mpfr<mpfr_log10>, 2, 1,
                      [](Size x) { return log_steepness(x) * std::numbers::log10e_v<Size>; },
                      [](R r, B x, B) { return log_derivative(r, x, 10); }};
const Function kSin{from_mpfr<mpfr_sin>, 2, 2, [](Size x) { return std::abs(std::cos(x)); },
                    [](R r, B x, B) { return kCos(r, x); }};
const Function kCos{from_mpfr<mpfr_cos>, 2, 2, [](Size x) { return std::abs(std::sin(x)); },
                    [](R r, B x, B) { return -kSin(r, x); }};
const Function kTan{from_mpfr<mpfr_tan>, 4, 2, nullptr, [](R r, B x, B y) {
                      return either(reciprocal(r, square(r, kCos(r, x))),
                                    r.add(Ball(1), square(r, y)));
                    }};
const Function kAsin{from_mpfr<mpfr_asin>, 2, 2, asin_steepness, asin_derivative};
const Function kAcos{from_mpfr<mpfr_acos>, 2, 2, asin_steepness,
                     [](R r, B x, B y) { return -asin_derivative(r, x, y); }};
const Function kAtan{from_mpfr<mpfr_atan>, 2, 2, [](Size x) { return 1 / (1 + x * x); },
                     [](R r, B x, B) { return reciprocal(r, r.add(Ball(1), square(r, x))); }};
const Function kSinh{from_mpfr<mpfr_sinh>, 3, 2, [](Size x) { return std::cosh(x); },
                     [](R r, B x, B) { return kCosh(r, x); }};
const Function kCosh{from_mpfr<mpfr_cosh>, 2, 1, [](Size x) { return std::abs(std::sinh(x)); },
                     [](R r, B x, B) { return kSinh(r, x); }};
const Function kTanh{from_mpfr<mpfr_tanh>, 2, 1,
                     [](Size x) { return 1 / (std::cosh(x) * std::cosh(x)); }, tanh_derivative};
const Function kErf{from_mpfr<mpfr_erf>, 2, 2, erf_steepness, erf_derivative};
const Function kErfc{from_mpfr<mpfr_erfc>, 4, 5, erf_steepness,
                     [](R r, B x, B y) { return -erf_derivative(r, x, y); }};
/// CUDA documents 2 ULP in f32, but its code is 2.78 off at 0.9952845 even with a correctly rounded
/// logarithm under it.
const Function kErfinv{inverse_erf, 3, 5, [](Size x) { return erfcinv_steepness(1 - std::abs(x)); },
                       erfinv_derivative};
const Function kErfcinv{inverse_erfc, 4, 6, erfcinv_steepness,
                        [](R r, B x, B y) { return -erfinv_derivative(r, x, y); }};

Ball power(const Rounding& r, const Ball& x, const Ball& y) {
  const Real exact = Real::of(mpfr_pow, x.value, y.value);
  if (x.is_open() || y.is_open()) return Ball::open(exact);
  const int ulp = ulp_in(r, 4, 2);
  const bool finite = x.value.is_finite() && y.value.is_finite();
  if ((y.error == 0 && y.value.is_zero()) || (x.error == 0 && x.value == 1)) return exact;
  if (x.error == 0 && x.value.is_zero() && y.size > y.error) return exact;
  // The approximate power is exp2(y log2(x)), which no negative base has.
  const Size step = r.approximation();
  if (x.error == 0 && y.error == 0 && step == 0) return finite ? r.library(exact, 0, ulp) : exact;
  const bool whole_exponent = y.error == 0 && y.sum.lowest_bit >= 0 && step == 0;
  if (!finite || (!(x.value > 0) && !whole_exponent)) return Ball::open(exact);
  if (x.size <= x.error) {
    return whole_exponent && y.value > 0
               ? r.library(exact, 2 * std::pow(x.size + x.error, y.size), ulp)
               : Ball::open(exact);
  }
  const Size log_moved = x.error / (x.size - x.error) + step * (1 + 2 * std::abs(std::log(x.size)));
  const Size exponent_moved =
      y.size * log_moved + y.error * (std::abs(std::log(x.size)) + log_moved + 0x1p-52);
  return r.library(exact, exact.size() * std::expm1(exponent_moved), ulp);
}

std::array<Ball, 2> power_derivatives(const Rounding& r, const Ball& x, const Ball& y) {
  const bool zero_base = x.is_exact() && x.value.is_zero();
  Ball result = power(r, x, y);
  // No call gives a power that is out of range. Its fourth root is in, and four of those make it.
  const bool in_range =
      result.size >= 2 * r.working().min_normal() && result.size <= r.working().max() / 2;
  if (r.profile().whole_range && !in_range && x.is_exact() && y.is_exact()) {
    const Ball root = power(r, Real::of(mpfr_abs, x.value), y.value / 4);
    if (result.value.is_finite()) result = either(result, square(r, square(r, root)));
  }
  // x^0 is constant, and so is 0^y for positive y: their formulas would give 0 times infinity.
  Ball by_x;
  if (!y.is_exact() || !y.value.is_zero()) {
    by_x = r.multiply(y, power(r, x, r.subtract(y, Ball(1))));
    if (!zero_base && x.value.is_finite() && y.value.is_finite()) {
      const Ball quotient = r.multiply(y, r.divide(result, x));
      // y - 1 may round to an even number, and so lose the sign of a negative base.
      by_x = r.profile().whole_range ? quotient : either(quotient, by_x);
    }
  }
  const bool flat = zero_base && y.value > 0 && y.size > y.error;
  // Whether -0 is on the left of a pole is for each formula to say.
  if (zero_base && x.value.has_sign_bit() && !by_x.value.is_finite()) by_x = Ball::open(by_x.value);
  // At y = 0 it jumps, and below that it is infinite.
  if (zero_base) return {by_x, flat ? Ball() : Ball::open(NAN)};
  return {by_x, r.multiply(kLog(r, x), result)};
}

Ball angle(const Rounding& r, const Ball& y, const Ball& x) {
  const Real exact = Real::of(mpfr_atan2, y.value, x.value);
  if (x.is_open() || y.is_open()) return Ball::open(exact);
  Size moved = 0;
  if (x.error != 0 || y.error != 0) {
    const Size radius = std::hypot(x.size, y.size);
    const Size nearest = radius - x.error - y.error;
    if (!(nearest > 0)) return Ball::open(exact);
    moved = (x.size * y.error + y.size * x.error) / radius / nearest;
    if (x.value < 0 && y.error != 0 && y.size <= y.error) moved += 2 * pi_v<Size>;
  }
  return moved == 0 && exact.is_zero() ? Ball(exact) : r.library(exact, moved, ulp_in(r, 3, 2));
}

std::array<Ball, 2> angle_derivatives(const Rounding& r, const Ball& y, const Ball& x) {
  const Ball scale = reciprocal(r, r.add(square(r, x), square(r, y)));
  return {r.multiply(x, scale), -r.multiply(y, scale)};
}

Ball whole(Real::Unary rounding, const Ball& x) {
  const Real exact = Real::of(rounding, x.value);
  if (x.is_open()) return Ball::open(exact);
  if (x.error == 0) return exact;
  // A double could not hold an error below its own range, which matters around 0.
  int exponent = 0;
  const auto fraction = static_cast<double>(std::frexp(x.error, &exponent));
  const Real error = Real::of(mpfr_exp2, exponent) * (fraction * (1 + 0x1p-32));
  return {exact, std::max((Real::of(rounding, x.value + error) - exact).size(),
                          (Real::of(rounding, x.value - error) - exact).size())};
}

Ball remainder(const Ball& a, const Ball& b) {
  const Real exact = Real::of(mpfr_fmod, a.value, b.value);
  if (a.is_open() || b.is_open()) return Ball::open(exact);
  if (a.error == 0 && b.error == 0) return exact;
  if (!exact.is_finite() || !b.value.is_finite() || b.size <= b.error) return Ball::open(exact);
  const Size moved = a.error + (a.size + a.error) / (b.size - b.error) * b.error;
  const Size size = exact.size();
  const bool may_wrap =
      (b.value - Real::of(mpfr_copysign, exact, b.value)).size() <= moved + b.error ||
      (size <= moved && size != a.size);
  return {exact, may_wrap ? moved + b.size + b.error : moved};
}

}  // namespace adjudge::reference::traced
