// The part of a function that some of its values depend on.
#pragma once

#include <set>

#include "device/codegen/ir.hpp"

namespace adjudge::codegen {

struct Slice {
  std::set<ValueId> values;
  std::set<const Instruction*> instructions;

  bool has(ValueId value) const { return values.contains(value); }
  bool has(const Instruction& instruction) const { return instructions.contains(&instruction); }
};

enum class Effects : uint8_t { keep, drop };

/// What must run of `block` to compute `wanted`, and with Effects::keep, to have all its effects.
/// If it is the body of a loop, `repeats` follows its parameters to the yields of the trip before.
Slice slice(const Block& block, std::set<ValueId> wanted, Effects effects, bool repeats = false);

/// What a whole function runs for its results.
Slice slice(const Function& function, Effects effects);

}  // namespace adjudge::codegen
