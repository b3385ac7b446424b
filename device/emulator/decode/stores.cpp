// Tells a store of one value by many threads from a store of values that are equal by chance.
#include "device/emulator/decode/draft.hpp"
#include "device/emulator/memory_order.hpp"

namespace adjudge::emulator {
namespace {

/// With what a register varies, as kVariesByThread and kVariesByBlock.
struct Variation {
  uint32_t by_index = 0;  ///< Through arithmetic on its thread's or block's index.
  uint32_t by_data = 0;   ///< Through memory.

  void operator|=(const Variation& other) {
    by_index |= other.by_index;
    by_data |= other.by_data;
  }
  uint32_t any() const { return by_index | by_data; }
  bool operator==(const Variation&) const = default;
};

Variation variation_of(std::span<const Operand> operands, const std::vector<Variation>& registers) {
  Variation all;
  for (const Operand& operand : operands) {
    if (!operand.constant) all |= registers[operand.offset];
  }
  return all;
}

Variation result_of(const Step& step, const std::vector<Variation>& registers) {
  const Instruction& in = step.instruction;
  const Variation sources = variation_of(step.sources(), registers);
  // A value that lanes have passed round is usually a total.
  if (in.control == Control::collective) return {0, sources.any() & kVariesByBlock};
  if (in.flow != Flow::memory) return sources;
  if ((in.mode & kAtomic) != 0) return {0, kVariesByThread | kVariesByBlock};
  return {0, sources.any() | (in.space == Space::shared ? kVariesByBlock : 0)};
}

}  // namespace

void classify_stores(Draft& draft, bool replicated) {
  std::vector<Variation> registers(draft.registers.size());
  for (const auto& [number, bits] : draft.indices) registers[number].by_index = bits;
  for (bool changed = true; std::exchange(changed, false);) {
    for (const Step& step : draft.steps) {
      if (step.instruction.dests == 0) continue;
      const Variation result = result_of(step, registers);
      for (const Operand& dest : step.dests()) {
        const Variation before = registers[dest.offset];
        registers[dest.offset] |= result;
        changed |= registers[dest.offset] != before;
      }
    }
  }
  for (auto& [in, operands] : draft.steps) {
    if (in.flow != Flow::memory || in.dests > 0 || (in.mode & kAtomic) != 0) continue;
    if (replicated && in.space == Space::shared) {
      in.mode |= kReplicated;
      continue;
    }
    // Where the address follows the index too, threads that share one may well share the value.
    in.mode |= variation_of(std::span(operands).subspan(1), registers).any() &
               ~variation_of(std::span(operands).first(1), registers).by_index;
  }
}

}  // namespace adjudge::emulator
