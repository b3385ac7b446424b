// The formulas of a sample, as one step on a tape.
#include <algorithm>
#include <bit>
#include <map>

#include "reference/bounds/primitive.hpp"
#include "reference/interpolation/field.hpp"

namespace adjudge::reference::interpolation {
namespace {

using traced::Number;

/// Each branch doubles the runs of a formula. From this many on, one ball holds all of a sample's
/// stencils instead.
constexpr int kMostBranches = 4;

/// How many branches it takes to choose among the stencils that rounding may give.
int branches_of(const Sample& sample) {
  const auto ways = std::ranges::count(sample.stencils, false, &Stencil::convention);
  return std::bit_width(static_cast<unsigned>(ways - 1));
}

/// Balls around the first stencil's answer, which also hold that of each other one.
template <class Ask>
std::vector<Ball> enclose(const Sample& sample, bool any_convention, const Ask& ask) {
  std::vector<Ball> balls = ask(sample.stencils.front());
  for (size_t other = 1; other < sample.stencils.size(); ++other) {
    if (sample.stencils[other].convention && !any_convention) continue;
    for (size_t i = 0; Ball& ball : ask(sample.stencils[other])) {
      if (ball.value.is_finite()) ball.error += (ball.value - balls[i].value).size();
      const bool is_comparable = ball.value.is_finite() && balls[i].value.is_finite();
      balls[i] = is_comparable ? either(balls[i], ball) : Ball::open(balls[i].value);
      ++i;
    }
  }
  return balls;
}

std::vector<Ball> balls_around(const Answer& answer) {
  std::vector<Ball> balls(answer.size());
  std::ranges::transform(answer, balls.begin(), ball_around);
  return balls;
}

/// The shares of the coordinates, and then of each channel of each of `places`.
std::vector<Ball> pull_back(const Field& field, Position position, const Stencil& stencil,
                            std::span<const int64_t> places, std::span<const Ball> adjoints) {
  std::vector<Seeds> seeds(field.channels);
  for (int channel = 0; channel < field.channels; ++channel) {
    seeds[channel].push_back(Operand::of(adjoints[channel]));
    for (int axis = 0; field.has_jacobian && axis < stencil.dims; ++axis)
      seeds[channel].push_back(Operand::of(adjoints[field.channels + 3 * channel + axis]));
  }
  std::vector<Ball> balls = balls_around(position_gradient_in(field, position, stencil, seeds));
  if (places.empty()) return balls;
  const SeedWeights<Real> weights = seed_weights<Real>(field, stencil);
  const Rounding rounding = field.sums.reverse();
  for (const int64_t place : places) {
    for (const Seeds& own : seeds) {
      Ball& sum = balls.emplace_back(are_finite(own) ? Ball() : Ball::open(NAN));
      for (const Share<Real>& share : shares_in(field, stencil, weights, place, own))
        sum = rounding.add(sum, {share.value, share.error});
    }
  }
  return balls;
}

}  // namespace

std::array<Operand, 3> operands_of(std::span<const Number> coordinates) {
  std::array<Operand, 3> operands;
  std::ranges::transform(coordinates, operands.begin(),
                         [](Number x) { return Operand::of(traced::ball_of(x, x.dtype())); });
  return operands;
}

const Stencil& branch(const Sample& sample) {
  int way = 0;
  for (int i = branches_of(sample); i > 0; --i)
    way = 2 * way + (traced::uncertain_branch(false) ? 1 : 0);
  for (const Stencil& stencil : sample.stencils) {
    if (!stencil.convention && way-- == 0) return stencil;
  }
  return sample.stencils.front();
}

std::vector<Number> trace(Field field, Sample sample, std::vector<Number> coordinates,
                          const Variable& variable) {
  if (traced::uncertain_branches() + branches_of(sample) <= kMostBranches) {
    sample.stencils.front() = branch(sample);
    const auto is_other_branch = [](const Stencil& stencil) { return !stencil.convention; };
    sample.stencils.erase(
        std::remove_if(sample.stencils.begin() + 1, sample.stencils.end(), is_other_branch),
        sample.stencils.end());
  }
  std::vector<Number> operands = std::move(coordinates);
  std::vector<int64_t> places;
  if (variable) {
    // The pullback needs the values as they are now.
    std::map<std::pair<int64_t, int>, Operand> values;
    for (const int64_t place : sample.places()) {
      places.push_back(place);
      for (int channel = 0; channel < field.channels; ++channel) {
        operands.push_back(variable(place, channel));
        values[{place, channel}] = Operand::of(traced::ball_of(operands.back(), field.dtype));
      }
    }
    field.read = [values](int64_t place, int channel) { return values.at({place, channel}); };
  }
  const std::vector<Ball> results =
      enclose(sample, field.is_continuous(), [&](const Stencil& stencil) {
        return balls_around(results_in(field, sample.position, stencil));
      });
  const bool on_kink = field.linear && std::ranges::any_of(sample.stencils, &Stencil::convention);
  return traced::primitive(
      std::move(operands), results, field.dtype, [=](std::span<const Ball> adjoints) {
        return enclose(sample, on_kink && traced::takes_any_side(), [&](const Stencil& stencil) {
          return pull_back(field, sample.position, stencil, places, adjoints);
        });
      });
}

}  // namespace adjudge::reference::interpolation
