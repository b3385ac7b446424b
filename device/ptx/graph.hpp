// The control-flow graph of a list of instructions: PTX statements, or the steps decoded from them.
#pragma once

#include <functional>
#include <vector>

namespace adjudge::ptx {

struct Graph {
  static constexpr int kNone = -1;

  /// Where control can go from one instruction.
  struct Exits {
    int target = kNone;
    bool falls_through = true;
  };
  struct BasicBlock {
    int first = 0;  ///< Its instructions.
    int last = kNone;
    int taken = kNone;  ///< The block that it branches to,
    int next = kNone;   ///< and the one that it falls through to.
    std::vector<int> predecessors;
  };

  Graph(int size, const std::function<Exits(int)>& exits_of);

  /// Visits each instruction that can follow `from`, or precede it, once. It goes on past those for
  /// which `visit` is true.
  void walk(int from, bool forward, const std::function<bool(int)>& visit) const;

  std::vector<BasicBlock> blocks;  ///< In the order of their instructions.
  std::vector<int> block_of;
};

}  // namespace adjudge::ptx
