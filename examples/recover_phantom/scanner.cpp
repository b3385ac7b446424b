#include "examples/recover_phantom/scanner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/model/error.hpp"
#include "core/ops/op.hpp"

namespace adjudge::example {
namespace {

using Point = std::array<double, 3>;

constexpr int kEnergies = 16;
constexpr double kFieldOfViewCm = 16;

/// 1 inside an ellipsoid and 0 outside, with an edge a few voxels wide.
double ellipsoid(const Point& p, const Point& centre, const Point& radii, double edge) {
  const double r = std::hypot((p[0] - centre[0]) / radii[0], (p[1] - centre[1]) / radii[1],
                              (p[2] - centre[2]) / radii[2]);
  return 0.5 + 0.5 * std::tanh((1 - r) * std::ranges::min(radii) / edge);
}

/// [D,H,W,2]: the fractions of soft tissue and of bone. It has no symmetry, so its pose is unique.
Tensor make_phantom(int side) {
  Tensor phantom = Tensor::zeros(DType::f32, {side, side, side, kMaterials});
  const double edge = 1.2 / side;
  const auto centre = [side](int64_t i) { return (2 * static_cast<double>(i) + 1) / side - 1; };
  for (int64_t voxel = 0; voxel < phantom.count() / kMaterials; ++voxel) {
    const Point p{centre(voxel % side), centre(voxel / side % side), centre(voxel / side / side)};
    const double body = ellipsoid(p, {0, 0, 0}, {0.58, 0.72, 0.44}, edge);
    const double air = ellipsoid(p, {-0.22, 0.25, -0.05}, {0.18, 0.26, 0.2}, edge);
    const double bone = std::max({ellipsoid(p, {0.05, 0, 0.2}, {0.11, 0.58, 0.11}, edge),
                                  ellipsoid(p, {0.32, 0.3, -0.12}, {0.14, 0.14, 0.14}, edge),
                                  ellipsoid(p, {-0.08, -0.38, -0.1}, {0.34, 0.1, 0.13}, edge)});
    phantom.set(voxel * kMaterials, body * (1 - air) * (1 - bone));
    phantom.set(voxel * kMaterials + 1, bone);
  }
  return phantom;
}

/// A 100 kV tube, an energy-integrating detector, and attenuation with the rough shape of water's
/// and bone's: scatter, plus absorption that falls with the cube of the energy.
Case make_beam() {
  std::vector<double> coefficients(kMaterials * kEnergies);
  std::vector<double> weights(kEnergies);
  std::vector<double> response(kEnergies);
  for (int k = 0; k < kEnergies; ++k) {
    const double kev = 20 + 80 * (k + 0.5) / kEnergies;
    const double absorption = std::pow(60 / kev, 3);
    coefficients[k] = 0.19 + 0.015 * absorption;
    coefficients[kEnergies + k] = 0.35 + 0.25 * absorption;
    weights[k] = (100 / kev - 1) * std::exp(-0.15 * absorption);
    response[k] = kev / 100;
  }
  const double open_beam =
      std::inner_product(weights.begin(), weights.end(), response.begin(), 0.0);
  for (double& weight : weights) weight /= open_beam;
  return {
      .op = "spectral.signal",
      .inputs = {{"coefficients", Tensor::of(DType::f32, {kMaterials, kEnergies}, coefficients)},
                 {"weights", Tensor::of(DType::f32, {kEnergies}, weights)},
                 {"response", Tensor::of(DType::f32, {kEnergies}, response)}}};
}

/// From the scanner's frame to the phantom's: undo the shift, then each turn.
class Pose {
 public:
  explicit Pose(const Parameters& parameters) : parameters_(parameters) {
    for (int axis = 0; axis < 3; ++axis) {
      cosines_[axis] = std::cos(parameters[axis]);
      sines_[axis] = std::sin(parameters[axis]);
    }
  }

  Point to_phantom(Point p) const {
    for (int axis = 0; axis < 3; ++axis) p[axis] -= parameters_[kFirstShift + axis];
    for (int axis = 0; axis < 3; ++axis) turn(p, axis, -1);
    return p;
  }

  /// Goes back through `to_phantom` from its result `p` and the loss's `slope` there.
  void add_gradient(Point p, Point slope, Parameters& gradient) const {
    for (int axis = 2; axis >= 0; --axis) {
      const int a = (axis + 1) % 3;
      const int b = (axis + 2) % 3;
      gradient[axis] += slope[a] * p[b] - slope[b] * p[a];
      turn(p, axis, 1);
      turn(slope, axis, 1);
    }
    for (int axis = 0; axis < 3; ++axis) gradient[kFirstShift + axis] -= slope[axis];
  }

 private:
  void turn(Point& p, int axis, double direction) const {
    double& a = p[(axis + 1) % 3];
    double& b = p[(axis + 2) % 3];
    const double sine = direction * sines_[axis];
    const double turned = cosines_[axis] * a - sine * b;
    b = sine * a + cosines_[axis] * b;
    a = turned;
  }

  Parameters parameters_;
  Point cosines_{};
  Point sines_{};
};

Images images_of(std::vector<double> signal) {
  for (double& value : signal) value = -std::log(value);
  return signal;
}

}  // namespace

Scanner::Scanner(Implementation& kernels, int side)
    : kernels_(kernels),
      pixels_(int64_t{kViews} * side * side),
      samples_per_ray_(side / 2),
      phantom_(make_phantom(side)) {
  const auto centre = [](int64_t i, int64_t count) {
    return static_cast<double>(2 * i + 1) / static_cast<double>(count) - 1;
  };
  for (int64_t pixel = 0; pixel < pixels_; ++pixel) {
    const double across = centre(pixel % side, side);
    const double up = -centre(pixel / side % side, side);
    const bool from_front = pixel < pixels_ / kViews;
    for (int64_t sample = 0; sample < samples_per_ray_; ++sample) {
      const double along = centre(sample, samples_per_ray_);
      points_.push_back(from_front ? Point{across, up, along} : Point{along, up, across});
    }
  }
}

Outputs Scanner::run(Case c) const {
  validate(c);
  Outputs results = kernels_.run(c);
  if (!results.findings.empty()) throw Crash(results.findings.front());
  const auto status = results.outputs.find("status");
  if (status != results.outputs.end() && status->second.integer_at(0) != 0)
    throw Crash(fmt::format("{} gave status {}", c.op, status->second.integer_at(0)));
  return results;
}

Scanner::Pass Scanner::forward(const Parameters& parameters) const {
  const Pose pose(parameters);
  std::vector<double> coords;
  for (const Point& point : points_) {
    for (const double x : pose.to_phantom(point)) coords.push_back((x + 1) / 2);
  }
  Pass pass{.sampling = {.op = "texture.sample",
                         .params = {{"filter", std::string("linear")},
                                    {"address", Params::Words(3, "border")},
                                    {"normalized", true}},
                         .inputs = {{"texels", phantom_},
                                    {"coords",
                                     Tensor::of(DType::f32, {std::ssize(points_), 3}, coords)}}},
            .attenuation = make_beam(),
            .lengths = std::vector<double>(kMaterials * pixels_)};

  const Tensor fractions = run(pass.sampling).outputs.at("out");
  const double step = kFieldOfViewCm / static_cast<double>(samples_per_ray_);
  for (int64_t i = 0; i < fractions.count(); ++i)
    pass.lengths[i % kMaterials * pixels_ + i / kMaterials / samples_per_ray_] +=
        step * fractions.at(i);

  std::vector<double> paths = pass.lengths;
  for (int64_t i = 0; i < std::ssize(paths); ++i)
    paths[i] *= parameters[kFirstThickness + i / pixels_];
  pass.attenuation.inputs["paths"] = Tensor::of(DType::f32, {kMaterials, pixels_}, paths);
  pass.signal = run(pass.attenuation).outputs.at("out").scalars();
  return pass;
}

Images Scanner::scan(const Parameters& parameters) const {
  return images_of(forward(parameters).signal);
}

Comparison Scanner::compare(const Parameters& parameters, const Images& measured) const {
  Pass pass = forward(parameters);
  Comparison result{.images = images_of(pass.signal), .loss = 0, .gradient = {}};
  std::vector<double> by_signal(pixels_);
  for (int64_t pixel = 0; pixel < pixels_; ++pixel) {
    const double difference = result.images[pixel] - measured[pixel];
    result.loss += difference * difference / static_cast<double>(pixels_);
    by_signal[pixel] = -2 * difference / static_cast<double>(pixels_) / pass.signal[pixel];
  }

  pass.attenuation.seeds = {{"out", Tensor::of(DType::f32, {pixels_}, by_signal)}};
  pass.attenuation.wants = {"paths"};
  const std::vector<double> by_path = run(pass.attenuation).grads.at("paths").scalars();
  for (int64_t i = 0; i < std::ssize(by_path); ++i)
    result.gradient[kFirstThickness + i / pixels_] += by_path[i] * pass.lengths[i];

  const double step = kFieldOfViewCm / static_cast<double>(samples_per_ray_);
  Tensor by_fraction = Tensor::zeros(DType::f32, {std::ssize(points_), kMaterials});
  for (int64_t i = 0; i < by_fraction.count(); ++i) {
    const int64_t m = i % kMaterials;
    by_fraction.set(i, step * parameters[kFirstThickness + m] *
                           by_path[m * pixels_ + i / kMaterials / samples_per_ray_]);
  }
  pass.sampling.seeds = {{"out", by_fraction}};
  pass.sampling.wants = {"coords"};
  const std::vector<double> by_coord = run(pass.sampling).grads.at("coords").scalars();

  const Pose pose(parameters);
  for (size_t i = 0; i < points_.size(); ++i) {
    // A texture coordinate moves half as fast as the point.
    const Point slope{by_coord[3 * i] / 2, by_coord[3 * i + 1] / 2, by_coord[3 * i + 2] / 2};
    pose.add_gradient(pose.to_phantom(points_[i]), slope, result.gradient);
  }
  return result;
}

}  // namespace adjudge::example
