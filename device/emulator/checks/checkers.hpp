// The observers of a block with checks on. They read the executor's state, and never change
// results.
#pragma once

#include "device/emulator/checks/barriers.hpp"
#include "device/emulator/checks/races.hpp"
#include "device/emulator/checks/uninitialised.hpp"

namespace adjudge::emulator {

class Checkers {
 public:
  void begin_block(const Block& block, Timeline& timeline) {
    races.begin_block(block, timeline);
    uninitialised.begin_block();
  }

  void on_access(Warp& warp, const Access& access) {
    const bool may_race = access.space == Space::shared || access.history;
    uninitialised.on_access(warp, access, may_race ? races.on_access(warp, access) : 0);
  }

  /// Lanes carry out a *.sync instruction, whose last source is their member mask.
  void on_collective(const Warp& warp, const Instruction& in, Mask lanes) {
    const Mask* members = warp.as<Mask>(in.source(in.sources - 1));
    const bool whole = lanes == warp.live && (members[first_of(lanes)] & lanes) == lanes;
    races.order.on_meeting(warp.index, members, lanes, whole);
  }

  /// Before the barrier counts the warp. It is `partial` if some warps need not wait there.
  void on_arrive(Warp& warp, int id, bool partial) {
    check_arrival(warp, id);
    const int overtaken = partial ? races.order.on_arrive(warp.index, id) : -1;
    if (overtaken >= 0) report_overtaking(warp, id, overtaken);
  }

  /// Before the warps move on.
  void on_release(Block& block, int id, bool whole_block) {
    races.order.on_release(id, block.barriers[id].waiting, whole_block);
    check_release(block, id);
  }

  RaceChecker races;
  UninitialisedChecker uninitialised;
};

}  // namespace adjudge::emulator
