// Four warps that carry out the wgmma instructions together, and the products they have in flight.
#pragma once

#include <deque>

#include "device/emulator/execute/warp.hpp"

namespace adjudge::emulator {

constexpr uint32_t kGroupWarps = 4;

/// The low byte of Instruction::mode with Control::warpgroup. The step after `multiply` has the
/// product's registers: its accumulators as destinations, and A, if there, as the last four
/// sources.
enum class WarpgroupAction : uint8_t { fence, multiply, commit, wait };
inline WarpgroupAction action_of(const Instruction& in) { return WarpgroupAction(in.mode & 0xFF); }
/// In the mode of both steps. The rest of the second's tells its shape from others.
constexpr uint32_t kFactorInRegisters = 1U << 31;

struct SharedTiles;

/// What a register has been to wgmma. Operations are numbered from 1, and so are fences.
struct WarpgroupRegister {
  const Instruction* owner = nullptr;  ///< The last product that had it,
  uint32_t operation = 0;              ///< its number,
  bool accumulates = false;            ///< and whether it was an accumulator there.
  bool copied = false;                 ///< Another register holds that accumulator too.

  RegisterUse::Kind use = RegisterUse::read;  ///< The last use by another instruction,
  const Instruction* user = nullptr;
  uint32_t fences = 0;  ///< and how many fences came before that.
};

struct Warpgroup {
  std::shared_ptr<SharedTiles> tiles;  ///< What the latest product read.
  std::deque<uint32_t> in_flight;      ///< The group of each such product.
  uint32_t issued = 0;
  uint32_t groups = 0;  ///< Those that have been committed.
  uint32_t fences = 0;
  uint32_t issued_at_fence = 0;
  const Instruction* last_wait = nullptr;
  uint32_t issued_at_wait = 0;
  uint32_t groups_at_wait = 0;
  bool waited_since_fence = false;
  std::array<std::vector<WarpgroupRegister>, kGroupWarps> registers;  ///< With checks on.

  uint32_t completed() const { return issued - in_flight.size(); }
};

Warpgroup& warpgroup_of(const Warp& warp);
std::span<Warp> warps_with(const Warp& warp);

/// If the warps of this one's group all stand at a wgmma instruction, carries that out once, on the
/// first of them, and gives true. Faults if they never can.
bool meet_in_warpgroup(Warp& warp);
/// Those of the group that do not stand at one: "warps 2, 3".
std::string absent_warps(const Warp& warp);

}  // namespace adjudge::emulator
