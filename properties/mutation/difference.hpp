// Follows the difference that a mutation makes in one register, to see whether it can ever matter.
#pragma once

#include <optional>
#include <string>

#include "properties/mutation/facts.hpp"
#include "properties/mutation/operators.hpp"

namespace adjudge::properties::mutation {

/// Why no difference reaches a branch, an address, memory or another thread, if none can.
/// Node `index` must be pure.
std::optional<std::string> why_masked(const Flow& flow, const Facts& facts, uint32_t index,
                                      const Mutation& mutation);

}  // namespace adjudge::properties::mutation
