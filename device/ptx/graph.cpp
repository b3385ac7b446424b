#include "device/ptx/graph.hpp"

namespace adjudge::ptx {

Graph::Graph(int size, const std::function<Exits(int)>& exits_of) : block_of(size) {
  std::vector<bool> leads(size + 1);
  for (int i = 0; i < size; ++i) {
    const auto [target, falls_through] = exits_of(i);
    if (target != kNone) leads[target] = true;
    if (target != kNone || !falls_through) leads[i + 1] = true;
  }
  for (int i = 0; i < size; ++i) {
    if (i == 0 || leads[i]) blocks.push_back({i});
    blocks.back().last = i;
    block_of[i] = int(blocks.size()) - 1;
  }
  for (BasicBlock& block : blocks) {
    const auto [target, falls_through] = exits_of(block.last);
    if (target != kNone) block.taken = block_of[target];
    if (falls_through && block.last + 1 < size) block.next = block_of[block.last + 1];
    for (const int to : {block.taken, block.next}) {
      if (to != kNone) blocks[to].predecessors.push_back(block_of[block.last]);
    }
  }
}

void Graph::walk(int from, bool forward, const std::function<bool(int)>& visit) const {
  std::vector<bool> seen(block_of.size());
  std::vector<int> pending{from};
  const auto step_to = [&](int index) {
    if (!seen[index] && visit(index)) pending.push_back(index);
    seen[index] = true;
  };
  while (!pending.empty()) {
    const int at = pending.back();
    pending.pop_back();
    const BasicBlock& block = blocks[block_of[at]];
    if (at != (forward ? block.last : block.first)) {
      step_to(forward ? at + 1 : at - 1);
    } else if (forward) {
      if (block.taken != kNone) step_to(blocks[block.taken].first);
      if (block.next != kNone) step_to(at + 1);
    } else {
      for (const int before : block.predecessors) step_to(blocks[before].last);
    }
  }
}

}  // namespace adjudge::ptx
