// A function between decoding and execution, and the passes that finish it.
#pragma once

#include <vector>

#include "device/emulator/program.hpp"
#include "device/ptx/graph.hpp"

namespace adjudge::emulator {

/// An instruction whose registers are still numbers.
struct Step {
  Instruction instruction;
  std::vector<Operand> operands;

  std::span<const Operand> dests() const { return std::span(operands).first(instruction.dests); }
  std::span<const Operand> sources() const {
    return std::span(operands).subspan(instruction.dests);
  }
};

struct Draft {
  std::vector<Step> steps;  ///< The last one does not fall through.
  std::vector<Width> registers;
  /// The declared ones, by their first numbers. The decoder's own always have their values.
  std::map<uint32_t, const ptx::Variable*> declarations;
  /// Those that hold a thread's or block's index: kVariesByThread or kVariesByBlock.
  std::vector<std::pair<uint32_t, uint32_t>> indices;
};

ptx::Graph graph_of(const Draft& draft);

/// Orders the code so that every branch goes forward, but for one at the end of each loop. Lanes
/// that have parted then meet again at the earliest point if those furthest behind always run
/// first. Drops unreachable code.
void order_for_convergence(Draft& draft);

/// Sets kPoll, kOnlyDecides and kSeedsSwap on the reads of ordered code.
void classify_reads(Draft& draft);
/// Sets kVariesByThread and kVariesByBlock on stores. With `replicated`, the compiler owns shared
/// memory, and stores there get kReplicated.
void classify_stores(Draft& draft, bool replicated);

/// Adds the steps that check the registers of wgmma, if the function has one.
void watch_wgmma_registers(Draft& draft, Program& program);

/// Gives each register a place in the frame, shared with others whose live ranges it does not
/// overlap, which keeps a warp's state in cache. Drops the unused results of atomics, and adds
/// first steps that fill the registers that may be read before they are written.
void allocate_registers(Draft& draft, Function& function);

}  // namespace adjudge::emulator
