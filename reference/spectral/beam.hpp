// A case's inputs, one pixel and one energy at a time, and their transmission with its error.
#pragma once

#include <optional>
#include <vector>

#include "core/ops/spectral/options.hpp"
#include "reference/spectral/sum.hpp"

namespace adjudge::reference::spectral {

/// A number for each material: a pixel's paths, or an energy's coefficients.
struct Column {
  std::vector<double> values;
  std::vector<int> lowest_bits;
  bool moderate = true;

  Column(const Tensor& matrix, int64_t column);
};

/// The inputs of one term.
struct Ray {
  const Column& paths;
  const Column& coefficients;
  double weight;
  double response;
  double seed;  ///< 0 in a forward case.
};

class Beam {
 public:
  Beam(const Case& c, const Profile& profile);

  const adjudge::spectral::Options options;
  const adjudge::spectral::Sizes sizes;
  const Rounding rounding;

  Column paths(int64_t pixel) const { return {paths_, pixel}; }
  Ray ray(const Column& paths, int64_t energy, int64_t pixel) const;

  /// Adds what the depth and the exponential say of lost range to `range`.
  Product<Real> transmission(const Ray& ray, Flags& range) const;
  /// Empty unless every product of the ray stays far inside the range of f64.
  std::optional<Product<DoubleDouble>> fast_transmission(const Ray& ray) const;

 private:
  double depth_error(const Ray& ray) const;
  Factors factors_of(double transmission, double depth, double depth_error) const;

  const Tensor& paths_;
  const Tensor& weights_;
  const Tensor& response_;
  const Tensor* seed_;
  std::vector<Column> coefficients_;
};

}  // namespace adjudge::reference::spectral
