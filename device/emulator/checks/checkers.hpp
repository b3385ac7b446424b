// The observers of a run with checks on. They read the executor's state, and never change results.
#pragma once

#include "device/emulator/checks/uninitialised.hpp"

namespace adjudge::emulator {

class Checkers {
 public:
  void on_access(Warp& warp, const Access& access, bool /*may_race*/) {
    uninitialised.on_access(warp, access);
  }

  UninitialisedChecker uninitialised;
};

}  // namespace adjudge::emulator
