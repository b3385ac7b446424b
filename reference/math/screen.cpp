#include "reference/math/screen.hpp"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <map>
#include <numbers>

#include "reference/bounds/library.hpp"

namespace adjudge::reference::math {
namespace {

/// An estimate may be off by this much of an f32 ULP. That is 512 ULP of f64, where the C library
/// promises a few.
constexpr double kScreenMargin = 0x1p-20;

template <double (*kFunction)(double)>
double from_libm(double x, double /*hint*/) {
  return kFunction(x);
}

template <double (*kFunction)(double)>
double within_one(double x, double /*hint*/) {
  return kFunction(std::clamp(x, -1.0, 1.0));
}

/// Solves erf(x) = y, or erfc(x) = y, by a step of Halley's method. From a hint that is within a
/// few f32 ULP, that is right to f64's. From any other, the step at least shows the hint to be off.
double refine(double y, double hint, bool complement) {
  const double miss = complement ? y - std::erfc(hint) : std::erf(hint) - y;
  const double step = miss / (2 * std::numbers::inv_sqrtpi * std::exp(-hint * hint));
  return std::abs(step) < 0x1p-16 ? hint - step / (1 + hint * step) : hint + 1 + std::abs(hint);
}

double estimate_erfcinv(double y, double hint) {
  if (!(y > 0 && y < 2)) return y == 0 ? INFINITY : y == 2 ? -INFINITY : NAN;
  if (!std::isfinite(hint)) return 0;
  if (y > 1.5) return -refine(2 - y, -hint, true);
  return y < 0.5 ? refine(y, hint, true) : refine(1 - y, hint, false);
}

double estimate_erfinv(double y, double hint) {
  if (std::abs(y) <= 0.5) return std::isfinite(hint) ? refine(y, hint, false) : 0;
  return y < 0 ? -estimate_erfcinv(1 + y, -hint) : estimate_erfcinv(1 - y, hint);
}

/// The f32 spacing at a size, or just below it if that is a power of two.
double spacing_below(double size) {
  constexpr uint64_t kExponentBits = uint64_t{0x7ff} << 52;
  const double normal = std::max<double>(size * (1 - 0x1p-40), FLT_MIN);
  return std::bit_cast<double>(std::bit_cast<uint64_t>(normal) & kExponentBits) * 0x1p-23;
}

}  // namespace

std::optional<Screen> Screen::of(std::string_view builtin) {
  using namespace traced;
  const auto exact = [](Estimate estimate) { return Screen(estimate, 0); };
  const auto library = [](Estimate estimate, const Function& function) {
    return Screen(estimate, function.ulp_f32 + 0.5);
  };
  static const std::map<std::string_view, Screen> screens{
      {"pos", exact([](double x, double) { return x; })},
      {"float32", exact([](double x, double) { return x; })},
      {"neg", exact([](double x, double) { return -x; })},
      {"abs", exact(from_libm<std::fabs>)},
      {"sign", exact([](double x, double) { return x < 0 ? -1.0 : 1.0; })},
      {"step", exact([](double x, double) { return x < 0 ? 1.0 : 0.0; })},
      {"nonzero", exact([](double x, double) { return x == 0 ? 0.0 : 1.0; })},
      {"round", exact(from_libm<std::round>)},
      {"rint", exact(from_libm<std::nearbyint>)},
      {"trunc", exact(from_libm<std::trunc>)},
      {"floor", exact(from_libm<std::floor>)},
      {"ceil", exact(from_libm<std::ceil>)},
      {"frac", exact([](double x, double) { return x - std::trunc(x); })},
      {"sqrt", {from_libm<std::sqrt>, 0.5}},
      // The constant is rounded, and then the product.
      {"degrees", {[](double x, double) { return x * (180 / std::numbers::pi); }, 1}},
      {"radians", {[](double x, double) { return x * (std::numbers::pi / 180); }, 1}},
      {"cbrt", library(from_libm<std::cbrt>, kCbrt)},
      {"exp", library(from_libm<std::exp>, kExp)},
      {"log", library(from_libm<std::log>, kLog)},
      {"log2", library(from_libm<std::log2>, kLog2)},
      {"log10", library(from_libm<std::log10>, kLog10)},
      {"sin", library(from_libm<std::sin>, kSin)},
      {"cos", library(from_libm<std::cos>, kCos)},
      {"tan", library(from_libm<std::tan>, kTan)},
      {"asin", library(within_one<std::asin>, kAsin)},
      {"acos", library(within_one<std::acos>, kAcos)},
      {"atan", library(from_libm<std::atan>, kAtan)},
      {"sinh", library(from_libm<std::sinh>, kSinh)},
      {"cosh", library(from_libm<std::cosh>, kCosh)},
      {"tanh", library(from_libm<std::tanh>, kTanh)},
      {"erf", library(from_libm<std::erf>, kErf)},
      {"erfc", library(from_libm<std::erfc>, kErfc)},
      {"erfinv", library(estimate_erfinv, kErfinv)},
      {"erfcinv", library(estimate_erfcinv, kErfcinv)},
  };
  const auto found = screens.find(builtin);
  return found == screens.end() ? std::nullopt : std::optional(found->second);
}

std::optional<double> Screen::clear(float x, float got) const {
  const double y = estimate_(x, got);
  if (got == y || (std::isnan(got) && std::isnan(y))) return 0;
  const double size = std::abs(y);
  if (size > FLT_MAX * (1 + 0x1p-19) && got == std::copysign(INFINITY, y)) return 0;
  // Such values as exp(0) are exact, and next to an overflow the bound has rules of its own.
  if (x == 0 || std::isinf(x) || y == 0 || !(size < FLT_MAX * (1 - 0x1p-19))) return std::nullopt;
  const double ulps = std::abs(got - y) / spacing_below(size);
  // A product with a constant has only one rounding that counts if x is a power of two.
  const bool rounds_once = size < FLT_MIN || (std::bit_cast<uint32_t>(x) << 9) == 0;
  const double allowed = rounds_once && limit_ <= 1 ? std::min(limit_, 0.5) : limit_;
  return ulps + kScreenMargin <= allowed ? std::optional(ulps) : std::nullopt;
}

}  // namespace adjudge::reference::math
