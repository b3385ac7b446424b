// Math cases that go through a list of their own, where chance would leave gaps.
#pragma once

#include "properties/suites/math/generators.hpp"

namespace adjudge::properties::math {

/// Each component of each operand and seed in turn is at an end of the range, among zeros. A kernel
/// that guards its range must look at every one of them.
Case lone_extremes(Random& random, const Call& call);
/// In one item's operands and, for an adjoint, its seeds.
int float_components(const Call& call, Direction direction);
/// Typical items, but for one of those components, which is far from 1. A kernel's path for such
/// sizes then meets terms that all count.
Case one_far_component(Random& random, const Call& call, Direction direction, int64_t component);
/// The same with each component in turn anywhere in the outer range, and other operands that may
/// bring the result back. Only an overflow or an underflow shows a gap in an f64 guard.
Case lone_outliers(Random& random, const Call& call);
/// The operands and, for an adjoint, the seeds that have the call's own type.
int float_operands(const Call& call, Direction direction);
/// One of those is so small that results are barely subnormal, where one that is rounded twice is
/// often rounded wrongly.
Case one_faint_operand(Random& random, const Call& call, Direction direction, int64_t operand);
/// The same for a builtin that divides: one of those is so large that its reciprocal is subnormal.
Case one_vast_operand(Random& random, const Call& call, Direction direction, int64_t operand);
/// Every component is far above 1 or far below it, so that no step is ordinary, and yet the scales
/// often cancel in the result.
Case far_operands(Random& random, const Call& call);
/// For scalars: a ladder through the sizes at which library functions change their method, and up
/// to 1 from below. Some seeds are large or small enough to bring a gradient back into range.
Case size_ladder(Random& random, const Call& call);
/// How many of its arguments are angles.
int64_t angles_of(const Call& call);
/// Angles of every size, close to where a sine or a cosine vanishes. Only there do the last bits of
/// their reduction count.
Case quarter_turns(Random& random, const Call& call);
/// Gradients that are small beside what their buffers hold, so that the last addition is nearly the
/// whole bound.
Case large_priors(Random& random, const Call& call);
/// Bases near 1, raised almost to the ends of the range, which magnifies any error in the
/// logarithm.
Case steep_powers(Random& random, const Call& call);
/// Dividends at and just short of a whole number of divisors.
Case near_multiples(Random& random, const Call& call);
/// Whether `call` is an inexact function of one f16 scalar, with an estimate in f64.
bool has_hard_roundings(const Call& call);
/// Every input whose result is within 2^-18 of the midpoint of two f16 numbers. An error below that
/// can show at no other input.
Case hard_roundings(Random& random, const Call& call);

}  // namespace adjudge::properties::math
