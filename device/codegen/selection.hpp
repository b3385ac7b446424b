// Fields and subscripts: reading a part of an operand, and replacing one.
#pragma once

#include "device/codegen/builder.hpp"

namespace adjudge::codegen {

/// A field or a subscript.
struct Step {
  const Node* node;
  std::vector<Operand> operands;  ///< The indices, from position 1 on.
};

/// Of an array, the result is a view, or a place that has not been loaded.
Operand select(Builder& builder, const Operand& base, const Step& step);
/// A struct or a number with one part changed.
Operand replace(Builder& builder, const Operand& base, const Step& step, const Operand& value);

/// What a place holds. Anything else is returned as it comes.
Operand load(Builder& builder, const Operand& operand);
void store(Builder& builder, const Operand& place, const Operand& value);

/// The part of a number that starts at the component `first`.
Operand extract(Builder& builder, const Operand& whole, const Operand& first, const Type& part);
/// Where the part of a number that `step` selects starts.
Operand first_component_of(Builder& builder, const Type& whole, const Step& step);

}  // namespace adjudge::codegen
