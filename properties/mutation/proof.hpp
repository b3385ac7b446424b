// Proves some mutants equivalent, by general rules on the PTX that hold for every input.
#pragma once

#include <optional>
#include <string>

#include "properties/mutation/flow.hpp"
#include "properties/mutation/operators.hpp"

namespace adjudge::properties::mutation {

class Prover {
 public:
  explicit Prover(const ptx::Function& function) : flow_(function), is_entry_(function.entry) {}

  /// Why this mutation of the function's `index`th statement changes nothing, if a rule shows that.
  std::optional<std::string> prove(uint32_t index, const Mutation& mutation) const;
  const Flow& flow() const { return flow_; }

 private:
  Flow flow_;
  bool is_entry_;
};

}  // namespace adjudge::properties::mutation
