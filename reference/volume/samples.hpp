// What each sample of a case reads, and the seeds that it is given.
#pragma once

#include "reference/multilinear.hpp"
#include "reference/volume/ops.hpp"

namespace adjudge::reference::volume {

/// Roundings in a weight, or in three nested lerps, and then in a product with a seed.
inline constexpr int kSeededRoundings = 13;

/// The cell that a sample reads, or one that it may read instead. `closest` has one corner.
struct Stencil {
  int dims = 0;
  Voxel lowest{};
  Fractions<Real> fractions;
  bool convention = false;  ///< Right only under another tie-break.
  int weight_lowest_bit = 0;
  Corners<Place> places;

  int corners() const { return 1 << dims; }
  Voxel voxel(int corner) const {
    return {lowest[0] + (corner & 1), lowest[1] + (corner >> 1 & 1), lowest[2] + (corner >> 2)};
  }
  /// Differentiated along the bit set `axes`.
  const Corners<Real>& weights(int axes) const {
    if (!weights_[axes]) weights_[axes] = corner_weights(dims, fractions, axes);
    return *weights_[axes];
  }

 private:
  mutable std::array<std::optional<Corners<Real>>, 7> weights_;
};

/// By channel: the seed of `out`, and then those of `grad` along each axis.
using Seeds = std::array<std::array<double, 4>, 4>;
/// The derivative of the weights that goes with each of those.
inline constexpr std::array kAxesOfSeed{0, 1, 2, 4};

/// Rounds as coarsely as the weights or the sums do, over the range of the sums.
Rounding blending(const Profile& profile, DType values, DType result);

struct Samples {
  Samples(const Case& c, const Profile& profile);

  std::array<double, 3> position(int64_t row) const;
  bool is_open(int64_t row) const;
  /// The stated stencil comes first. Taking the floor never rounds, so there are others only on a
  /// kink or a tie, or where a coordinate may be flushed to 0.
  std::vector<Stencil> stencils_of(int64_t row) const;
  Seeds seeds_of(int64_t row) const;

  Case the_case;
  Profile profile;
  Options options;
  int channels;
  DType dtype;  ///< Of the blend.
  Rounding rounding;
  VoxelMap map;
};

}  // namespace adjudge::reference::volume
