// f16 inputs whose results lie so near a midpoint that a small error in f32 rounds them wrongly.
#pragma once

#include "properties/suites/math/generators.hpp"

namespace adjudge::properties::math {

/// Whether `call` is a library function of one f16 scalar.
bool has_hard_roundings(const Call& call);
/// Every input whose result is within 2^-18 of the midpoint of two f16 numbers. An error below that
/// can show at no other input.
Case hard_roundings(Random& random, const Call& call);

}  // namespace adjudge::properties::math
