// One sample: the stencils that it may read, and the texture they read from.
#pragma once

#include <array>
#include <vector>

#include "reference/arithmetic.hpp"
#include "reference/multilinear.hpp"
#include "reference/texture/axis.hpp"

namespace adjudge::reference::texture {

/// One choice of cell on each axis. `closest` is a stencil of no dimensions: one corner of
/// weight 1.
struct Stencil {
  int dims = 0;
  Corners<int64_t> texels{};      ///< Flat texel numbers, or kBorder.
  Corners<int64_t> bystanders{};  ///< The same, with each cell's bystander as its upper texel.
  Fractions<Real> fractions;
  Fractions<double> errors{};  ///< Of the position on each axis.
  bool convention = false;
  /// If every allowed evaluation gets the weights exactly, their grain.
  std::optional<int> weight_grain;

  int corners() const { return 1 << dims; }
  /// The least and greatest weight that position errors allow a corner.
  std::pair<double, double> weight_range(int corner) const;
};

struct Sample {
  AxisReach::Kind kind = AxisReach::Kind::near;
  /// The stencil of the exact position comes first.
  std::vector<Stencil> stencils;
};

/// One channel of a stencil's texels.
struct Values {
  Corners<double> raw{};  ///< Decoded, but not yet divided by Texture::divisor.
  double magnitude = 0;   ///< The sum of the absolute decoded values; not finite if one is not.
  double flushed = 0;     ///< The largest that a flush to zero would remove.
  bool tainted = false;  ///< A bystander is not finite, or so large that a difference may overflow.
  /// If decoding is exact, the values' grain.
  std::optional<int> grain;
};

/// A case's texture and sampler, under a profile.
class Texture {
 public:
  Texture(const Case& c, const Profile& profile);

  const Options options;
  const Profile profile;
  const Arithmetic arithmetic;
  /// Integer texels decode to raw / divisor. Dividing last keeps the reference exact until then.
  const double divisor;

  /// Texels per unit of coordinate.
  double scale(int axis) const;
  int decode_roundings() const { return divisor == 1 ? 0 : 2; }
  Sample sample(int64_t row) const;
  Values values(const Stencil& stencil, int channel) const;
  /// The least and greatest decoded value that a channel can give; NaN if one is not finite.
  std::pair<double, double> hull(int channel) const;
  /// For a diagnostic: where a sample lands and what it reads.
  std::string describe(int64_t row) const;

 private:
  double raw(double stored) const;
  Stencil stencil(const std::array<AxisReach, 3>& reach, const std::array<size_t, 3>& cells) const;

  Tensor texels_;
  Tensor coords_;
  mutable std::array<std::optional<std::pair<double, double>>, 4> hulls_;
};

/// A weight above this is not 0 in any allowed evaluation.
double surely_positive_weight(const Profile& profile);

/// Sets a sample's elements from its first stencil's answer, and offers the others as a choice.
void record_answers(Expected& expected, const Element& first, std::vector<Choice::Answer> answers);

Expected expect_values(const Case& c, const Texture& texture);
void expect_coordinate_gradient(const Case& c, const Texture& texture, Expected& expected);
void expect_texel_gradient(const Case& c, const Texture& texture, Expected& expected);

}  // namespace adjudge::reference::texture
