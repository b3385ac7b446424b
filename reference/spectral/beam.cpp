#include "reference/spectral/beam.hpp"

#include <cfloat>

#include "reference/spectral/formula.hpp"

namespace adjudge::reference::spectral {
namespace {

using adjudge::spectral::kRangeLost;

/// Past this depth, no inputs can bring a term back into range, so the exact depth does not matter.
constexpr double kOpaque = 5000;
/// exp(-400) is 2^-577. With four moderate factors, a product stays above 2^-900.
constexpr double kDeepestFast = 400;

bool is_moderate(double value) {
  const double size = std::abs(value);
  return size == 0 || (size >= 0x1p-80 && size <= 0x1p80);
}

}  // namespace

Column::Column(const Tensor& matrix, int64_t column) {
  for (int64_t row = 0; row < matrix.extent(0); ++row) {
    values.push_back(matrix.at(row * matrix.extent(1) + column));
    lowest_bits.push_back(lowest_bit(values.back()));
    moderate = moderate && is_moderate(values.back());
  }
}

Beam::Beam(const Case& c, const Profile& profile)
    : options(adjudge::spectral::options_of(c)),
      sizes(adjudge::spectral::sizes_of(c)),
      rounding(profile, DType::f64, options.path_type()),
      paths_(c.input("paths")),
      weights_(c.input("weights")),
      response_(c.input("response")),
      seed_(c.seed("out")) {
  for (int64_t k = 0; k < sizes.energies; ++k)
    coefficients_.emplace_back(c.input("coefficients"), k);
}

Ray Beam::ray(const Column& paths, int64_t energy, int64_t pixel) const {
  const int64_t bin = energy * sizes.pixels + pixel;
  return {paths, coefficients_[energy], weights_.at(options.pixel_weights ? bin : energy),
          response_.at(options.pixel_response ? bin : energy),
          seed_ == nullptr ? 0 : seed_->at(options.bins ? bin : pixel)};
}

/// Of the layers whose inputs are finite. It is infinite if their sum may overflow.
double Beam::depth_error(const Ray& ray) const {
  double magnitude = 0;
  double flushed = 0;
  int finest = kNoBit;
  int layers = 0;
  for (int64_t m = 0; m < sizes.materials; ++m) {
    const double path = std::abs(ray.paths.values[m]);
    const double coefficient = std::abs(ray.coefficients.values[m]);
    if (path == 0 || coefficient == 0 || !std::isfinite(path) || !std::isfinite(coefficient))
      continue;
    ++layers;
    magnitude += std::max(path * coefficient, DBL_TRUE_MIN);
    finest = std::min(finest, ray.paths.lowest_bits[m] + ray.coefficients.lowest_bits[m]);
    if (rounding.flushes() && std::min(path, coefficient) < FLT_MIN) flushed += path * coefficient;
  }
  if (rounding.may_overflow(magnitude)) return INFINITY;
  if (rounding.holds(magnitude, finest)) return flushed;
  // Rounding on a subnormal number is slow, and the least normal one is still far too small to
  // show in a transmission.
  return rounding.gamma(layers) * magnitude + layers * rounding.working().min_normal() + flushed;
}

Factors Beam::factors_of(double transmission, double depth, double depth_error) const {
  if (depth == 0 && depth_error == 0) return {};
  // e^x - 1 is at most x (1 + x) up to x = 1, and one ULP is at most 2u of a normal number.
  const double moved = depth_error * (1 + depth_error);
  const double library = 2 * rounding.profile().library_ulp * rounding.working().unit_roundoff();
  // An error of 0 would claim that the transmission is exact.
  const double error = std::max(moved + library * (1 + moved), DBL_MIN);
  return {.error = error,
          .least = std::min(1.0, transmission / (1 + error)),
          .greatest = std::max(1.0, transmission * (1 + error))};
}

Product<Real> Beam::transmission(const Ray& ray, Flags& range) const {
  Real depth = depth_of<Real>(ray.paths.values, ray.coefficients.values);
  double error = depth_error(ray);
  for (int64_t m = 0; m < sizes.materials; ++m) {
    const double path = ray.paths.values[m];
    const double coefficient = ray.coefficients.values[m];
    if (path == 0 || coefficient == 0 ||
        !(std::abs(path * coefficient) <= rounding.working().min_normal()))
      continue;
    range.allow(kRangeLost);
    if (!rounding.flushes() && vanishes(Real(path) * coefficient, 0, rounding))
      range.require(kRangeLost);
  }

  const bool is_finite = depth.is_finite();
  if (abs(depth) - error > kOpaque) {
    if (is_finite) depth = depth > 0 ? kOpaque : -kOpaque;
    error = 0;
  }
  Product<Real> result{transmission_of(depth)};
  if (error >= 1 && !depth.is_nan()) {
    result.factors = {.error = 1, .least = 0, .unknown = true};
  } else if (!is_finite && result.value != 0) {
    result.factors = {.error = 1, .has_non_finite = true};
  } else {
    // A depth too small for f64 is still not 0, but then neither is its error.
    result.factors = factors_of(to_double(result.value), to_double(depth), error);
    if (vanishes(result.value * (1 + result.factors.error), 1, rounding)) range.require(kRangeLost);
  }
  return result;
}

std::optional<Product<DoubleDouble>> Beam::fast_transmission(const Ray& ray) const {
  if (!ray.paths.moderate || !ray.coefficients.moderate || !is_moderate(ray.weight) ||
      !is_moderate(ray.response) || !is_moderate(ray.seed))
    return std::nullopt;
  const auto depth = depth_of<DoubleDouble>(ray.paths.values, ray.coefficients.values);
  const double error = depth_error(ray);
  if (std::abs(depth.high) > kDeepestFast || error > 0x1p-20) return std::nullopt;
  const DoubleDouble value = transmission_of(depth);
  return {{value, factors_of(value.high, depth.high, error)}};
}

}  // namespace adjudge::reference::spectral
