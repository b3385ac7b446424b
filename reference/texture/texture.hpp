// A texture and its sampler, under a profile: which texels a coordinate reads.
#pragma once

#include "core/ops/texture/options.hpp"
#include "reference/interpolation/field.hpp"

namespace adjudge::reference::texture {

using adjudge::texture::Address;
using adjudge::texture::Options;

/// The texel that an address mode gives for an index; kNowhere beyond a border.
int64_t resolve(Address mode, int64_t index, int64_t size);

class Texture {
 public:
  /// `shape` is that of the texels, which the field cannot yet read.
  Texture(Options options, const Shape& shape, const Profile& profile);
  Texture(const Options& options, const Tensor& texels, const Profile& profile);

  interpolation::Sample sample(const std::array<interpolation::Operand, 3>& coordinates) const;

  interpolation::Field field;

 private:
  interpolation::Axis locate(const interpolation::Operand& coordinate, int axis) const;
  double position_error(const interpolation::Operand& coordinate, const DoubleDouble& x,
                        const DoubleDouble& position, int axis) const;

  Options options_;
  interpolation::Index sizes_{1, 1, 1};
  FloatFormat format_;  ///< Of positions.
};

/// For the reports' heat map. A sample's value and coordinate gradient have its place across the
/// texture's border. A texel's gradient has none.
Placing placing_of(const Case& c);

}  // namespace adjudge::reference::texture
