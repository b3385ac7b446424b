#include "device/codegen/slice.hpp"

#include <algorithm>
#include <ranges>

namespace adjudge::codegen {
namespace {

class Marker {
 public:
  Marker(Slice& slice, Effects effects) : slice_(slice), effects_(effects) {}

  /// One backward sweep. Returns whether the block has anything to run.
  bool mark(const Block& block) {
    bool any = false;
    for (const Instruction& instruction : block.body | std::views::reverse) {
      if (!mark(instruction)) continue;
      slice_.instructions.insert(&instruction);
      any = true;
    }
    return any;
  }

 private:
  bool mark(const Instruction& instruction) {
    const bool wanted =
        std::ranges::any_of(instruction.results, [&](ValueId id) { return slice_.has(id); });
    if (instruction.op == Op::branch) return mark_branch(instruction, wanted);
    if (instruction.op == Op::loop) return mark_loop(instruction, wanted);
    if (!wanted && !(effects_ == Effects::keep && instruction.has_effect())) return false;
    slice_.values.insert(instruction.operands.begin(), instruction.operands.end());
    return true;
  }

  bool mark_branch(const Instruction& branch, bool wanted) {
    for (const Block& block : branch.blocks) {
      for (size_t i = 0; i < branch.results.size(); ++i) {
        if (slice_.has(branch.results[i])) slice_.values.insert(block.yields[i]);
      }
      wanted |= mark(block);
    }
    if (wanted) slice_.values.insert(branch.operands[0]);
    return wanted;
  }

  bool mark_loop(const Instruction& loop, bool wanted) {
    const Block& body = loop.blocks[0];
    for (size_t i = 1; i < loop.results.size(); ++i) {
      if (slice_.has(loop.results[i]) || slice_.has(body.parameters[i]))
        slice_.values.insert({loop.results[i], loop.operands[i], body.yields[i]});
    }
    wanted |= mark(body);
    if (wanted) slice_.values.insert({loop.operands[0], body.yields[0]});
    return wanted;
  }

  Slice& slice_;
  Effects effects_;
};

}  // namespace

Slice slice(const Block& block, std::set<ValueId> wanted, Effects effects, bool repeats) {
  Slice result{.values = std::move(wanted)};
  size_t before = 0;
  do {
    before = result.values.size();
    Marker(result, effects).mark(block);
    for (size_t i = 1; repeats && i < block.parameters.size(); ++i) {
      if (result.has(block.parameters[i])) result.values.insert(block.yields[i]);
    }
  } while (result.values.size() > before);
  return result;
}

Slice slice(const Function& function, Effects effects) {
  const Values& yields = function.block.yields;
  return slice(function.block, {yields.begin(), yields.end()}, effects);
}

}  // namespace adjudge::codegen
