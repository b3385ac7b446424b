// Tells flags from data, by what a function does with the values that it reads.
#include <algorithm>

#include "device/emulator/addresses.hpp"
#include "device/emulator/decode/draft.hpp"
#include "device/emulator/memory_order.hpp"

namespace adjudge::emulator {
namespace {

bool is_read(const Instruction& in) { return in.flow == Flow::memory && in.dests > 0; }
bool is_read(const Instruction& in, uint32_t mode) { return is_read(in) && (in.mode & mode) != 0; }

class Reads {
 public:
  explicit Reads(Draft& draft)
      : steps_(draft.steps), writers_(draft.registers.size()), seen_(draft.registers.size()) {
    for (int i = 0; i < std::ssize(steps_); ++i) {
      for (const Operand& dest : steps_[i].dests()) writers_[dest.offset].push_back(i);
    }
  }

  void mark_swap_seeds() {
    std::vector<Operand> expected;
    for (const auto& [in, operands] : steps_) {
      if (is_read(in, kCompareSwap)) expected.push_back(operands[in.dests + 1]);
    }
    for (const int read : feeding(expected)) steps_[read].instruction.mode |= kSeedsSwap;
  }

  /// Reads in a loop that decide whether it ends.
  void mark_spins() {
    for (int last = 0; last < std::ssize(steps_); ++last) {
      const Instruction& back = steps_[last].instruction;
      if (back.control != Control::branch || back.immediate > 0) continue;
      const int first = last + int(back.immediate);
      for (const int read : deciding(first, last)) {
        if (is_read(steps_[read].instruction, kStrong)) spins_.push_back(read);
      }
    }
    for (const int read : spins_) steps_[read].instruction.mode |= kPoll;
  }

  /// Volatile loads that only decide, and the first try that a compiler puts before a spin.
  void mark_flags() {
    std::vector<Operand> data, decisions;
    for (const auto& [in, operands] : steps_) {
      if (in.guarded) decisions.push_back(in.guard);
      // What another function does with an argument or a result is not known here.
      const bool passes = in.space == Space::local && uint64_t(in.immediate) >= slot_base(1);
      if (in.flow == Flow::memory && !passes) {
        data.insert(data.end(), operands.begin() + in.dests, operands.end());
      }
    }
    std::vector<bool> is_data(steps_.size());
    for (const int read : feeding(data)) is_data[read] = true;
    for (const int read : feeding(decisions)) {
      const bool polls =
          (!is_data[read] && precedes_fence(read)) ||
          std::ranges::any_of(spins_, [&](int spin) { return are_alike(read, spin); });
      if (polls && is_read(steps_[read].instruction, kVolatile))
        steps_[read].instruction.mode |= kPoll;
    }
    for (size_t i = 0; i < steps_.size(); ++i) {
      Instruction& in = steps_[i].instruction;
      if (is_read(in, kVolatile) && !is_data[i]) in.mode |= kOnlyDecides;
    }
  }

 private:
  /// Whether a step lies outside a loop, or only jumps out of it.
  bool is_way_out(int64_t step, int first, int last) const {
    for (int jumps = 0; step >= first && step <= last; ++jumps) {
      const Instruction& in = steps_[step].instruction;
      if (falls_through(in) || jumps > last - first) return false;
      if (in.control != Control::branch) return true;
      step += in.immediate;
    }
    return true;
  }

  /// The reads in a loop on which it depends whether that ends.
  std::vector<int> deciding(int first, int last) {
    std::vector<Operand> exits, broadcasts;
    for (int i = first; i <= last; ++i) {
      const auto& [in, operands] = steps_[i];
      const bool leaves =
          in.control == Control::branch
              ? is_way_out(i + in.immediate, first, last) || is_way_out(i + 1, first, last)
              : in.control == Control::ret || in.control == Control::exit;
      if (leaves && in.guarded) exits.push_back(in.guard);
      if (in.flow == Flow::memory && in.dests == 0 && in.space == Space::shared) {
        broadcasts.insert(broadcasts.end(), operands.begin() + 1, operands.end());
      }
    }
    std::vector<int> reads = feeding(exits, first, last);
    // One thread may poll for its block, and pass the value on through shared memory.
    const auto is_shared = [&](int read) {
      return steps_[read].instruction.space == Space::shared;
    };
    if (std::ranges::any_of(reads, is_shared)) {
      std::ranges::remove_copy_if(feeding(broadcasts, first, last), std::back_inserter(reads),
                                  is_shared);
    }
    return reads;
  }

  /// Whether a fence comes before the next barrier or access.
  bool precedes_fence(int read) const {
    for (const auto& [in, operands] : std::span(steps_).subspan(read + 1)) {
      if (in.flow == Flow::memory || in.control == Control::barrier) break;
      if (operands.empty() && (in.mode & kAcquire) != 0) return true;
    }
    return false;
  }

  bool are_alike(int a, int b) const {
    const auto address = [&](int i) {
      const auto& [in, operands] = steps_[i];
      return std::tuple(operands[in.dests].constant, operands[in.dests].offset, in.immediate);
    };
    return address(a) == address(b);
  }

  /// The reads, between two steps, whose values reach these operands.
  std::vector<int> feeding(std::vector<Operand> pending, int first = 0, int last = INT32_MAX) {
    std::vector<int> reads;
    ++search_;
    while (!pending.empty()) {
      const Operand operand = pending.back();
      pending.pop_back();
      if (operand.constant || std::exchange(seen_[operand.offset], search_) == search_) continue;
      for (const int i : writers_[operand.offset]) {
        const auto& [in, operands] = steps_[i];
        if (i < first || i > last) continue;
        if (is_read(in)) {
          reads.push_back(i);
        } else {
          pending.insert(pending.end(), operands.begin() + in.dests, operands.end());
          if (in.guarded) pending.push_back(in.guard);
        }
      }
    }
    return reads;
  }

  std::vector<Step>& steps_;
  std::vector<std::vector<int>> writers_;
  std::vector<int> seen_;
  std::vector<int> spins_;
  int search_ = 0;
};

}  // namespace

void classify_reads(Draft& draft) {
  const auto synchronises = [](const Step& step) { return is_read(step.instruction, kStrong); };
  if (std::ranges::none_of(draft.steps, synchronises)) return;
  Reads reads(draft);
  reads.mark_swap_seeds();
  reads.mark_spins();
  reads.mark_flags();
}

}  // namespace adjudge::emulator
