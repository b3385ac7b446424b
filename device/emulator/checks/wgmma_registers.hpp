// The hazards of wgmma's registers. A product owns its accumulators, and its registers of A, from
// its issue until the wait that covers it. And a wgmma.fence must lie between any other use of them
// and the product.
#pragma once

#include "device/emulator/program.hpp"

namespace adjudge::emulator {

/// The step that stands before some instructions. Their uses are as many of Program::register_uses
/// as its mode says, from its immediate on.
void check_wgmma_registers(Warp& warp, const Instruction& in, Mask lanes);

}  // namespace adjudge::emulator
