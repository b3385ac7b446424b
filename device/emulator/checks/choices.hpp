// Branches that only choose among values, as in logf or the minimum of two structs. Whether the
// compiler writes one or a `selp` must not change a verdict.
#pragma once

#include <optional>

#include "device/emulator/execute/warp.hpp"

namespace adjudge::emulator {

/// A guarded instruction, and all that can follow it until its ways meet again. They write only
/// registers, and hold no loop.
struct Choice {
  std::vector<const Instruction*> steps;  ///< In the order of the code.
  const Instruction* join = nullptr;
};

std::optional<Choice> choice_at(const Instruction& in);
void run_choice(Warp& warp, const Choice& choice, Mask lanes);

}  // namespace adjudge::emulator
