#include "reference/bounds/arithmetic.hpp"

#include <bit>
#include <cmath>

namespace adjudge::reference {
namespace {

/// Bounds are themselves computed in f64. This covers their rounding over a million operations.
constexpr double kOutward = 1 + 0x1p-32;

}  // namespace

double gamma(double roundings, double unit_roundoff) {
  // The series' first terms, rounded up, while they converge fast.
  const double first = roundings * unit_roundoff;
  return first < 0x1p-16 ? first * (1 + first) : std::expm1(roundings * std::log1p(unit_roundoff));
}

int grain(double value) {
  if (value == 0 || !std::isfinite(value)) return kNoGrain;
  const auto bits = std::bit_cast<uint64_t>(std::abs(value));
  // A subnormal has no hidden bit, but one of its own bits lies lower.
  return std::max(static_cast<int>(bits >> 52), 1) - 1075 +
         std::countr_zero(bits | uint64_t{1} << 52);
}

double atomic_flush(const FloatFormat& format) {
  return format.precision == format_of(DType::f32).precision ? format.min_normal() : 0;
}

Arithmetic::Arithmetic(const Profile& profile, DType accumulator, DType result)
    : working(format_of(profile.accumulator.value_or(accumulator))),
      stored(format_of(profile.results.value_or(result))),
      flushes(profile.flush_to_zero) {}

bool Arithmetic::holds(double magnitude, int grain) const {
  if (magnitude == 0) return true;
  const int finest = flushes ? working.min_exponent : working.min_exponent - working.precision + 1;
  return grain >= finest && magnitude <= working.max() &&
         std::ilogb(magnitude) < grain + working.precision;
}

bool Arithmetic::may_overflow(double magnitude) const {
  return !(magnitude * (1 + gamma(64)) <= working.max());
}

Expectation Arithmetic::store(Expectation exact, double bound) const {
  if (!std::isfinite(bound)) return Expectation::open(exact.value);
  const double reach = bound + exact.high - exact.low;
  const double size = std::abs(exact.value);
  const bool narrows =
      stored.precision < working.precision || stored.max_exponent < working.max_exponent;
  const bool is_exact = reach == 0 && exact.residual == 0 && stored.round(size) == size &&
                        !(flushes && size != 0 && size < stored.min_normal());
  if (!is_exact && std::isinf(stored.round((size + reach) * kOutward))) {
    const bool must =
        narrows && std::isinf(stored.round((size - reach) / kOutward)) && size > reach;
    return must ? Expectation::exactly(std::copysign(INFINITY, exact.value))
                : Expectation::open(exact.value);
  }
  if (narrows && !is_exact) {
    bound += flushes && size - reach < stored.min_normal()
                 ? std::max(stored.min_normal(), stored.ulp(size + reach) / 2)
                 : stored.ulp(size + reach) / 2;
  }
  exact.bound = bound * kOutward;
  return exact;
}

}  // namespace adjudge::reference
