// Follows undefined values: from memory and registers that nothing has written, and from shuffles
// of lanes that take no part.
//
// Right code has such values too: the padding of a struct, or the rest of a tile that it then masks
// off. So they are only marked, bit by bit, and reported when they reach global memory, an address
// or a decision.
#pragma once

#include <map>

#include "device/emulator/execute/access.hpp"

namespace adjudge::emulator {

/// Thrown, in a run that marks the values of racing loads, when a marked value is used.
struct ValueIsUsed {};

/// Clears the marks on a register of a tainted frame.
void mark_written(Frame& frame, const Operand& operand, Mask lanes);
/// Marks a destination of the instruction that is running.
void mark_undefined(Warp& warp, const Instruction& in, Mask lanes);
/// Gives some lanes of a register the marks of another.
void copy_marks(Frame& to_frame, const Operand& to, Frame& from_frame, const Operand& from,
                Mask lanes);

/// Whether an instruction of a tainted frame reads or writes a marked register.
inline bool meets_marks(const Frame& frame, const Instruction& in) {
  uint32_t any = in.guarded && !in.guard.constant ? frame.origins[in.guard.index] : 0;
  for (const Operand& operand : std::span(in.operands, in.dests + in.sources)) {
    any |= operand.constant ? 0 : frame.origins[operand.index];
  }
  return any != 0;
}

class UninitialisedChecker {
 public:
  void begin_block() {
    loads_.clear();
    tiles_.clear();
  }
  /// The lanes that are `racing` load nothing that they could rely on.
  void on_access(Warp& warp, const Access& access, Mask racing) {
    if (access.region.unwritten || warp.frame->tainted || racing != 0)
      inspect(warp, access, racing);
  }
  /// Adds marks to an accumulator, because a wgmma has read an unwritten `place` of shared memory.
  void on_tile(Warp& warp, const Instruction& in, const Operand& sum,
               std::array<uint32_t, kLanes> marks, const std::string& place);
  /// In a tainted frame: if marked bits decide a `Choice`, it runs their lanes to its end, marks
  /// all that either way could write, and ends the running path.
  bool passes_choice(Warp& warp, const Instruction& in, Mask lanes);
  /// In a tainted frame: reports marked bits that steer the instruction.
  void before(Warp& warp, const Instruction& in, Mask lanes);
  /// In a tainted frame: marks the destinations from the sources, before the instruction runs.
  void propagate(Warp& warp, const Instruction& in, Mask lanes);

 private:
  void inspect(Warp& warp, const Access& access, Mask racing);
  void on_load(Warp& warp, const Access& access, Mask racing);
  void on_texel(Warp& warp, const Access& access, Mask racing);
  void on_store(Warp& warp, const Access& access);
  void on_atomic(Warp& warp, const Access& access);
  void remember(const Warp& warp, const Access& access, Mask lanes);
  void blame(Warp& warp, const Instruction& user, const Operand& operand, Mask lanes,
             std::string_view use);

  /// Each warp's latest marked load at each instruction, and the lanes that it marked.
  std::map<std::pair<uint32_t, const Instruction*>, std::pair<Access, Mask>> loads_;
  std::map<const Instruction*, std::string> tiles_;  ///< Such a place for each wgmma.
};

}  // namespace adjudge::emulator
