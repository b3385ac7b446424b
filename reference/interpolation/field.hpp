// The formulas of a sample, for textures and volumes, as ops and on a tape. docs/interpolation.md
// derives their bounds. With w the weights, v the corners' values, g the seed of the value and G
// that of the Jacobian:
//
//   value[c]        = sum of w v[c]
//   jacobian[c][a]  = sum of dw/da v[c]
//   d position[a]   = sum over c of (g[c] dw/da + sum over b != a of G[c][b] d2w/dadb) v[c]
//   d v[c]          = g[c] w + sum over a of G[c][a] dw/da
#pragma once

#include <algorithm>
#include <span>

#include "reference/bounds/ball.hpp"
#include "reference/bounds/number.hpp"
#include "reference/bounds/sum.hpp"
#include "reference/interpolation/stencil.hpp"

namespace adjudge::reference::interpolation {

/// What a formula needs of a Ball. An op's own inputs have no error.
struct Operand {
  static Operand of(const Ball& ball);
  double size() const { return std::abs(value) + error; }

  double value = 0;
  double error = 0;
};

/// The values on a grid, and how an implementation blends them.
struct Field {
  /// Integers of `type` decode to x / max, and are blended in f32.
  Field(const Profile& profile, DType type, int channels, int coordinates, bool linear);

  /// The least integer decodes as the one above it.
  double clamped(double value) const { return divisor == 1 ? value : std::max(value, -divisor); }
  double decode(double value) const { return clamped(value) / divisor; }
  /// Whether both sides of a kink give the same results.
  bool is_continuous() const { return linear && !has_jacobian; }
  /// How far a weight may be from the one at the computed position, if that has fixed point.
  double fixed_point_error(const Stencil& stencil) const;
  /// Whether a corner's differentiated weight is 0 in no allowed evaluation.
  bool surely_counts(const Stencil& stencil, int corner, int axes = 0) const;

  DType stored;
  DType dtype;  ///< Of the results.
  int channels;
  int coordinates;
  bool linear;
  bool has_jacobian = false;
  double divisor;                     ///< Dividing last keeps the reference exact until then.
  Fractions<double> scales{1, 1, 1};  ///< Cells for each unit of a coordinate.
  Rounding sums;
  Rounding blends;  ///< As coarse as the weights or the sums, over the range of the sums.
  Rounding slopes;  ///< The position's gradient may also have the range of the weights.

  /// As it is stored. It is not asked for kNowhere.
  std::function<Operand(int64_t place, int channel)> read;
  /// Optional: the least and greatest value of a channel, as stored; NaN if one is not finite.
  std::function<std::pair<double, double>(int channel)> range;
  /// In place of `read`, for integers that `closest` gives as they are.
  std::function<Expectation(int64_t place, int channel)> read_integer;
};

/// What `filters_in_16_bits` adds to a blend of stored values of up to this size.
double narrow_filter_error(const Field& field, double largest);

/// One channel's seeds: that of the value, and then any of the Jacobian.
using Seeds = boost::container::static_vector<Operand, 4>;
using ChannelSeeds = boost::container::small_vector<Seeds, 4>;
/// The derivative of the weights that goes with each of those.
inline constexpr std::array kAxesOfSeed{0, 1, 2, 4};

/// Expectations that have yet to be stored.
using Answer = boost::container::small_vector<Expectation, 4>;

/// Each channel's value, and then its row of the Jacobian.
Answer results_in(const Field& field, Position position, const Stencil& stencil);
Answer position_gradient_in(const Field& field, Position position, const Stencil& stencil,
                            std::span<const Seeds> seeds);

/// A stencil's weights for each of a channel's seeds.
template <class Number>
using SeedWeights = boost::container::static_vector<Corners<Number>, 4>;
template <class Number>
SeedWeights<Number> seed_weights(const Field& field, const Stencil& stencil);
template <class Number>
using Shares = boost::container::static_vector<Share<Number>, 32>;
/// What finite seeds add to one channel of a place: a share for each corner and seed, since those
/// may cancel and yet be added one by one.
template <class Number>
Shares<Number> shares_in(const Field& field, const Stencil& stencil,
                         const SeedWeights<Number>& weights, int64_t place, const Seeds& seeds);
bool are_finite(const Seeds& seeds);
/// Whether double-doubles keep their precision in a product of two such numbers.
inline bool is_moderate(double size) { return size == 0 || (size > 0x1p-400 && size < 0x1p400); }

/// A value that is only moved, though a profile may still round or flush it.
Expectation copied(double value, const Rounding& rounding);
Expectation stored(const Expectation& computed, const Rounding& rounding);
Ball ball_around(const Expectation& computed);

/// An op's samples.
struct Samples {
  const Case& the_case;
  const Field& field;
  std::string coordinates;  ///< The names of the inputs.
  std::string values;
  std::vector<Range> rows;
  std::function<Sample(int64_t row)> sample;

  using Visit = std::function<void(int64_t row, const Sample&)>;
  void for_each(const Visit& visit) const;
  ChannelSeeds seeds_of(int64_t row) const;
};

/// `out` and `grad`, or the gradients of the coordinates, the values and `background`.
Expected expect_samples(const Samples& samples);
/// It calls `also` once for each sample, which then need not be located twice.
void expect_value_gradients(const Samples& samples, const TensorTypes& types, Expected& expected,
                            const Samples::Visit& also);
/// Structural zeros for a result with a row for each work item. Only the case's windows are judged.
ExpectedTensor per_item(const Case& c, const TensorType& type);

/// Of up to three coordinates on the current tape.
std::array<Operand, 3> operands_of(std::span<const traced::Number> coordinates);
/// One channel of a place, as a number that may have a gradient.
using Variable = std::function<traced::Number(int64_t place, int channel)>;
/// The results of `results_in`, on the current tape. `variable`, if given, stands in for the
/// field's `read`; a sample that is not `near` then gives no gradient to the places that it does
/// not list.
std::vector<traced::Number> trace(Field field, Sample sample,
                                  std::vector<traced::Number> coordinates,
                                  const Variable& variable = {});
/// Takes one of the stencils that rounding may choose, as an uncertain branch of the current tape.
const Stencil& branch(const Sample& sample);

}  // namespace adjudge::reference::interpolation
