// The formulas of the volume family. docs/volume.md derives their bounds.
#pragma once

#include "reference/interpolation/field.hpp"
#include "reference/volume/voxel_map.hpp"

namespace adjudge::reference::volume {

/// A field that cannot yet be read.
interpolation::Field field_of(const Options& options, Profile profile);
/// Taking the floor never rounds, so an exact position has other stencils only on a kink or a tie,
/// or where it may be flushed to 0.
interpolation::Sample sample_at(const interpolation::Field& field,
                                const std::array<interpolation::Operand, 3>& uvw,
                                const std::function<int64_t(const Voxel&)>& place_of);

using Point = std::array<Ball, 3>;

/// One direction of a grid's transform, as an implementation may hold it. Its results have yet to
/// be stored.
class Affine {
 public:
  /// A file has the transform in f32 too. Its inverse is data, however it was computed.
  Affine(const Options& options, const Profile& profile, const nanovdb::Transform& transform,
         const nanovdb::Transform* in_file = nullptr);

  Expectation forward(const Point& point, int row) const;
  Expectation adjoint(const Point& seed, int axis) const;
  /// Both, as a step on the current tape, which this must outlive.
  std::vector<traced::Number> trace(const std::vector<traced::Number>& point) const;

  const Rounding rounding;

 private:
  DType dtype_;
  bool inverts_;
  std::array<Point, 3> matrix_;
  Point translation_;
};

Expected expect_samples(const Case& c, const Profile& profile);
Expected expect_transform(const Case& c, const Profile& profile);

}  // namespace adjudge::reference::volume
