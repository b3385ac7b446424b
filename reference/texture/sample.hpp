// One sample: the stencils that it may read, and the texture they read from.
#pragma once

#include <array>
#include <boost/container/small_vector.hpp>

#include "reference/bounds/rounding.hpp"
#include "reference/bounds/settle.hpp"
#include "reference/multilinear.hpp"
#include "reference/texture/axis.hpp"

namespace adjudge::reference::texture {

/// One choice of cell on each axis. `closest` is a stencil of no dimensions: one corner of
/// weight 1.
struct Stencil {
  int dims = 0;
  Corners<int64_t> texels{};      ///< Flat texel numbers, or kBorder.
  Corners<int64_t> bystanders{};  ///< The same, with each cell's bystander as its upper texel.
  Fractions<DoubleDouble> fractions;
  Fractions<double> errors{};  ///< Of the position on each axis.
  bool convention = false;
  /// If every allowed evaluation gets the weights exactly, their lowest bit.
  std::optional<int> weight_lowest_bit;

  int corners() const { return 1 << dims; }
  /// Each corner's weight, differentiated once along each axis in the bit set `axes`.
  template <class Number>
  Corners<Number> weights(int axes = 0) const {
    Fractions<Number> widened;
    for (int axis = 0; axis < dims; ++axis) widened[axis] = widen<Number>(fractions[axis]);
    return corner_weights(dims, widened, axes);
  }
  /// The least and greatest weight that position errors allow a corner.
  std::pair<double, double> weight_range(int corner) const;
};

struct Sample {
  AxisReach::Kind kind = AxisReach::Kind::near;
  /// The stencil of the exact position comes first.
  boost::container::small_vector<Stencil, 1> stencils;
};

/// One channel of a stencil's texels.
struct Values {
  Corners<double> raw{};  ///< Decoded, but not yet divided by Texture::divisor.
  double magnitude = 0;   ///< The sum of the absolute decoded values; not finite if one is not.
  double flushed = 0;     ///< The largest that a flush to zero would remove.
  bool tainted = false;  ///< A bystander is not finite, or so large that a difference may overflow.
  /// If decoding is exact, the values' lowest bit.
  std::optional<int> lowest_bit;
};

/// A case's texture and sampler, under a profile.
class Texture {
 public:
  Texture(const Case& c, const Profile& profile);

  const Options options;
  const Profile profile;
  const Rounding rounding;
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

/// One for each channel, or for each axis.
using Answer = boost::container::static_vector<Expectation, 4>;

/// Sets a sample's elements, from `first` on, to its first stencil's answer, and offers the others
/// as a choice. Unless `kinked`, no stencil's answer is a matter of convention.
template <class Ask>
void record_answers(Expected& expected, const Element& first, const Sample& sample, bool kinked,
                    const Ask& ask) {
  ExpectedTensor& tensor = *expected.tensor_of(first);
  Choice choice;
  int64_t scalar = first.scalar;
  for (const Expectation& stated : ask(sample.stencils.front())) {
    if (sample.stencils.size() > 1)
      choice.elements.push_back({first.gradient, first.tensor, scalar});
    tensor[scalar++] = stated;
  }
  for (size_t other = 1; other < sample.stencils.size(); ++other) {
    const Answer answer = ask(sample.stencils[other]);
    choice.answers.push_back(
        {kinked && sample.stencils[other].convention, {answer.begin(), answer.end()}});
  }
  if (!choice.answers.empty()) expected.choices.push_back(std::move(choice));
}

Expected expect_values(const Case& c, const Texture& texture);
void expect_coordinate_gradient(const Case& c, const Texture& texture, Expected& expected);
void expect_texel_gradient(const Case& c, const Texture& texture, Expected& expected);

}  // namespace adjudge::reference::texture
