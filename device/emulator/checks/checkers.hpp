// The observers of a block with checks on. They read the executor's state, and never change
// results.
#pragma once

#include "device/emulator/checks/async/neighbours.hpp"
#include "device/emulator/checks/async/operation.hpp"
#include "device/emulator/checks/races.hpp"
#include "device/emulator/checks/uninitialised.hpp"
#include "device/emulator/execute/block.hpp"

namespace adjudge::emulator {

/// Adds the 32-byte sectors of a global access, or the bank conflicts of a shared one.
void count_access(const Access& access, Counts& counts);

/// Before barrier `id` counts the warp, all of whose paths stand at it.
void check_arrival(Warp& warp, int id);
/// The warp may reach a barrier before `other`, and be counted in its place.
void report_overtaking(Warp& warp, int id, int other);
/// Before the warps move on. A thread that has exited no longer counts, as on a GPU: a note.
void check_release(Block& block, int id);
/// Lanes that carry out one *.sync instruction together.
void check_member_masks(const Warp& warp, const Instruction& in, Mask lanes);

class Checkers {
 public:
  void begin_block(const Block& block, Timeline& timeline) {
    races.begin_block(block, timeline);
    uninitialised.begin_block();
    neighbours.begin_block(races.order.block_barrier());
  }

  void end_block(Block& block) {
    if (block.grid->cluster_blocks > 1 || block.grid->entry.uses_async_proxy)
      neighbours.end_block(block);
    races.order.end_block();
  }

  void on_access(Warp& warp, const Access& access) {
    if (access.use == Use::mbarrier) return;
    if (access.neighbour) access.neighbour->checkers->neighbours.on_access(warp, access);
    const bool may_race = access.space == Space::shared || access.history;
    uninitialised.on_access(warp, access, may_race ? races.on_access(warp, access) : 0);
  }

  /// Lanes carry out a *.sync instruction, whose last source is their member mask.
  void on_collective(const Warp& warp, const Instruction& in, Mask lanes) {
    const Mask* members = warp.as<Mask>(in.members());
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
  NeighbourChecker neighbours;
};

}  // namespace adjudge::emulator
