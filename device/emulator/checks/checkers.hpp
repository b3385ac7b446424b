// The observers of a run with checks on. They read the executor's state, and never change results.
#pragma once

#include "device/emulator/checks/barriers.hpp"
#include "device/emulator/checks/races.hpp"
#include "device/emulator/checks/uninitialised.hpp"

namespace adjudge::emulator {

class Checkers {
 public:
  explicit Checkers(Interval clocks) : races(clocks) {}

  void begin_block(const Block& block) {
    races.begin_block(block);
    barriers.begin_block(block);
  }

  void on_access(Warp& warp, const Access& access, bool may_race) {
    const bool shared_by_threads = access.space == Space::global || access.space == Space::shared;
    if (shared_by_threads && may_race) races.on_access(warp, access);
    if (shared_by_threads && access.writes()) barriers.on_store(warp, access);
    uninitialised.on_access(warp, access);
  }

  /// Before the barrier counts the warp.
  void on_arrive(Warp& warp, int id) {
    races.on_arrive(warp, id);
    barriers.on_arrive(warp, id);
  }

  /// Before the warps move on.
  void on_release(Block& block, int id) {
    races.on_release(block, id);
    barriers.on_release(block, id);
  }

  RaceChecker races;
  BarrierChecker barriers;
  UninitialisedChecker uninitialised;
};

}  // namespace adjudge::emulator
