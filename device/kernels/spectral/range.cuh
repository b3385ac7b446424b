// Whether a term of an f64 result leaves the normal range, where relative error is no longer
// bounded. Few pixels can, so a cheap test picks those that get a second look.
#pragma once

#include "beam.cuh"

namespace adjudge::kernels::spectral {

/// Whether `x` is smaller than any f32. Four factors that are not, and a transmission that `Decay`
/// finds near, have a product above 2^-966.
template <class Model>
__device__ inline bool is_faint(double x) {
  return Model::kWide && (fabs(x) < 0x1p-149) & (x != 0);
}

template <class Model>
__device__ inline bool has_faint(const Paths<Model>& paths) {
  bool any = false;
#pragma unroll
  for (int m = 0; m < Model::kMaterials; ++m) any |= is_faint<Model>(paths[m]);
  return any;
}

/// The factor that a gradient has beside those of the seeded term.
enum class LastFactor : unsigned char { none, coefficient, path };

/// `least`, times as much of `factor` as can bring a product nearer to 0.
__device__ inline double lowered(double least, double factor) {
  return factor == 0 ? least : fmin(least, least * fabs(factor));
}

/// Whether some order of evaluation meets a subnormal number in one term or its depth.
template <class Model>
__device__ inline bool loses_range(const Beam<typename Model::Path>& beam, int k, long long pixel,
                                   double seed, LastFactor last) {
  // The least normal number itself counts, since a subnormal one may have been rounded up to it.
  constexpr double kMinNormal = 0x1p-1022;
  double depth = 0;
  double least_last = 1;
#pragma unroll 1
  for (int m = 0; m < Model::kMaterials; ++m) {
    const double path = load(beam.paths, m, pixel);
    const double coefficient = load(beam.coefficients, m, k);
    // A product of two f32 numbers cannot leave the range of f64.
    if (Model::kWide && path != 0 && coefficient != 0 && fabs(path * coefficient) <= kMinNormal)
      return true;
    depth = fma(path, coefficient, depth);
    const double factor = fabs(last == LastFactor::path ? path : coefficient);
    if (last != LastFactor::none && factor != 0) least_last = fmin(least_last, factor);
  }
  double least = least_last * fmin(detail::far_exp(-depth), 1.0);
  least = lowered(least, load(beam.weights, k, Model::kPixelWeights ? pixel : 0));
  least = lowered(least, load(beam.response, k, Model::kPixelResponse ? pixel : 0));
  return lowered(least, seed) <= kMinNormal;
}

}  // namespace adjudge::kernels::spectral
