#include "reference/math/screen.hpp"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <numbers>

namespace adjudge::reference::math {
namespace {

/// An estimate may be off by this much of an f32 ULP. That is 512 ULP of f64, where the C library
/// promises a few.
constexpr double kScreenMargin = 0x1p-20;

/// Solves erf(x) = y, or erfc(x) = y, by a step of Halley's method. From a hint that is within a
/// few f32 ULP, that is right to f64's. From any other, the step at least shows the hint to be off.
double halley_step(double y, double hint, bool complement) {
  const double miss = complement ? y - std::erfc(hint) : std::erf(hint) - y;
  const double step = miss / (2 * std::numbers::inv_sqrtpi * std::exp(-hint * hint));
  return std::abs(step) < 0x1p-16 ? hint - step / (1 + hint * step) : hint + 1 + std::abs(hint);
}

/// The f32 spacing at a size, or just below it if that is a power of two.
double spacing_below(double size) {
  constexpr uint64_t kExponentBits = uint64_t{0x7ff} << 52;
  const double normal = std::max<double>(size * (1 - 0x1p-40), FLT_MIN);
  return std::bit_cast<double>(std::bit_cast<uint64_t>(normal) & kExponentBits) * 0x1p-23;
}

}  // namespace

double refine_erfcinv(double y, double hint) {
  if (!(y > 0 && y < 2)) return y == 0 ? INFINITY : y == 2 ? -INFINITY : NAN;
  if (!std::isfinite(hint)) return 0;
  if (y > 1.5) return -halley_step(2 - y, -hint, true);
  return y < 0.5 ? halley_step(y, hint, true) : halley_step(1 - y, hint, false);
}

double refine_erfinv(double y, double hint) {
  if (std::abs(y) <= 0.5) return std::isfinite(hint) ? halley_step(y, hint, false) : 0;
  return y < 0 ? -refine_erfcinv(1 + y, -hint) : refine_erfcinv(1 - y, hint);
}

std::optional<double> Screen::clear(float x, float got) const {
  if (estimate == nullptr && refine == nullptr) return std::nullopt;
  const double y = estimate != nullptr ? estimate(x) : refine(x, got);
  if (got == y || (std::isnan(got) && std::isnan(y))) return 0;
  const double size = std::abs(y);
  if (size > FLT_MAX * (1 + 0x1p-19) && got == std::copysign(INFINITY, y)) return 0;
  // Such values as exp(0) are exact, and next to an overflow the bound has rules of its own.
  if (x == 0 || std::isinf(x) || y == 0 || !(size < FLT_MAX * (1 - 0x1p-19))) return std::nullopt;
  const double ulps = std::abs(got - y) / spacing_below(size);
  // A product with a constant has only one rounding that counts if x is a power of two.
  const bool rounds_once = size < FLT_MIN || (std::bit_cast<uint32_t>(x) << 9) == 0;
  const double allowed = rounds_once && limit <= 1 ? std::min(limit, 0.5) : limit;
  return ulps + kScreenMargin <= allowed ? std::optional(ulps) : std::nullopt;
}

}  // namespace adjudge::reference::math
