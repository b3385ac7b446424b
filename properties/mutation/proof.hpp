// Proves some mutants equivalent, by general rules on the PTX that hold for every input.
#pragma once

#include "properties/mutation/facts.hpp"

namespace adjudge::properties::mutation {

/// Why this mutation of a function's `index`th statement changes nothing, if a rule shows that.
std::optional<std::string> prove(const Dataflow& flow, int index, const Mutation& mutation);

/// Whether it only changes the order in which a warp adds floats. That rounds in another way, so
/// the mutant is not equivalent, but it is as right.
bool only_reorders_a_sum(const Dataflow& flow, int index, const Mutation& mutation);

/// The steps of a warp's butterfly reduction may use any lane masks that bring the same lanes
/// together. If a mutant's do, this is the instruction that combines them.
const Statement* reordered_reduction(const Dataflow& flow, int index, const Mutation& mutation);

// The rules for a pure instruction.

/// Why no difference reaches a branch, an address, memory or another thread, if none can.
std::optional<std::string> why_masked(const Dataflow& flow, const Facts& facts, int index,
                                      const Mutation& mutation);
/// Whether its result only fills the lanes that a masked load leaves out, and the same mask then
/// drops all that comes of it.
bool only_fills_masked_lanes(const Dataflow& flow, int index);
/// Why its float needs neither the rounding nor the bits that the mutant changes, if so.
std::optional<std::string> why_exact(const Dataflow& flow, const Facts& facts, int index,
                                     const Mutation& mutation);

}  // namespace adjudge::properties::mutation
