// Finds reads of memory that nothing has written.
//
// Right code loads such bytes too: the padding of a struct, or the rest of a tile that it then
// masks off. So a load only marks the bits that it brings in. They are followed through the
// registers, and reported when they reach global memory, an address or a decision.
#pragma once

#include <map>

#include "device/emulator/execute/access.hpp"

namespace adjudge::emulator {

/// Clears the marks on a register of a tainted frame.
void mark_written(Frame& frame, const Operand& operand, Mask lanes);

class UninitialisedChecker {
 public:
  void on_access(Warp& warp, const Access& access) {
    if (access.region.unwritten || warp.frame->tainted) inspect(warp, access);
  }
  /// In a tainted frame: reports marked bits that steer the instruction.
  void before(Warp& warp, const Instruction& in, Mask lanes);
  /// In a tainted frame: marks the destinations from the sources, before the instruction runs.
  void propagate(Warp& warp, const Instruction& in, Mask lanes);

 private:
  void inspect(Warp& warp, const Access& access);
  void on_load(Warp& warp, const Access& access);
  void on_store(Warp& warp, const Access& access);
  void on_atomic(Warp& warp, const Access& access);
  void blame(Warp& warp, const Instruction& user, const Operand& operand, Mask lanes,
             std::string_view use);

  /// Each warp's latest marked load at each instruction, and the lanes that it marked.
  std::map<std::pair<uint32_t, uint32_t>, std::pair<Access, Mask>> loads_;
};

}  // namespace adjudge::emulator
