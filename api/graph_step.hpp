// A graph of tensor primitives, as one step on a formula's tape. It is not a public header.
#pragma once

#include <functional>

#include "api/numbers.hpp"
#include "core/ops/graph/term.hpp"

namespace adjudge::api {

struct StepOperand {
  Numbers numbers;
  /// The terms in each of its gradients, which a kernel may add to the buffer one by one.
  int64_t gradient_terms = 1;
};

using StepFormula = std::function<graph::Term(const std::vector<graph::Term>& operands)>;

/// Records `formula` of the operands, and gives its result.
Numbers graph_step(std::string name, const std::vector<StepOperand>& operands,
                   const StepFormula& formula);

}  // namespace adjudge::api
