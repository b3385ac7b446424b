// Finds barriers and *.sync instructions on which the threads of a block do not agree.
#pragma once

#include "device/emulator/execute/block.hpp"

namespace adjudge::emulator {

/// Before barrier `id` counts the warp, all of whose paths stand at it.
void check_arrival(Warp& warp, int id);
/// The warp may reach a barrier before `other`, and be counted in its place.
void report_overtaking(Warp& warp, int id, int other);
/// Before the warps move on. A thread that has exited no longer counts, as on a GPU: a note.
void check_release(Block& block, int id);
/// Lanes that carry out one *.sync instruction together.
void check_member_masks(const Warp& warp, const Instruction& in, Mask lanes);

}  // namespace adjudge::emulator
