// Tells a kernel's own races from those that made-up index arrays cause, and mends the arrays.
#pragma once

#include "properties/suites/program/fitting.hpp"
#include "properties/suites/program/indexing.hpp"

namespace adjudge::properties::program {

struct Untangling {
  const Given& given;
  const std::vector<Leaf>& leaves;
  const Indexing& indexing;
  Recipe recipe;  ///< For the elements that an array gains.
};

/// Spreads and moves the tables behind a race for as long as that leaves fewer races and reaches
/// the same lines. So offsets get room for their counts, and what is read moves away from what is
/// written. A race that no table bears on is the kernel's own. If one could not be tried, the
/// result is `tangled`.
Fitted untangle(const Untangling& how, Fitted fitted);

}  // namespace adjudge::properties::program
