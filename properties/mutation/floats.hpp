// What is known of a float register for every input, from the instructions that can have set it.
#pragma once

#include "properties/mutation/facts.hpp"

namespace adjudge::properties::mutation {

/// Whether it is a conversion that rounds to a whole number.
bool rounds_to_whole(const Statement& instruction);
/// Whether the first source of node `index` is always a whole number, an infinity or NaN.
bool reads_whole(const Flow& flow, const Facts& facts, uint32_t index);
/// Whether the result of node `index` never has a bit among the lowest `count` of its significand.
bool leaves_low_bits(const Flow& flow, const Facts& facts, uint32_t index, int count);

}  // namespace adjudge::properties::mutation
