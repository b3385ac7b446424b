// Packs a function's registers into a small frame, by liveness and a linear scan.
#include <algorithm>
#include <cstring>
#include <queue>

#include "device/emulator/addresses.hpp"
#include "device/emulator/checks/uninitialised.hpp"
#include "device/emulator/decode/draft.hpp"
#include "device/emulator/execute/block.hpp"

namespace adjudge::emulator {
namespace {

struct Life {
  int first = INT32_MAX;  ///< The steps between which it may hold a value.
  int last = -1;
  bool read = false;
  bool read_unwritten = false;
  std::vector<int> written_in;  ///< Basic blocks that give it a new value.
  std::vector<int> needed_by;   ///< Basic blocks that read the value they were entered with.

  void cover(int step) {
    first = std::min(first, step);
    last = std::max(last, step);
  }
};

struct BasicBlock {
  int first = 0;
  int last = 0;
  std::vector<int> predecessors;
};

std::vector<BasicBlock> basic_blocks(const std::vector<Step>& steps) {
  const int count = int(steps.size());
  std::vector<bool> leads(count + 1);
  for (int i = 0; i < count; ++i) {
    const Instruction& in = steps[i].instruction;
    if (in.control == Control::branch) leads[i + in.immediate] = leads[i + 1] = true;
    if (!falls_through(in)) leads[i + 1] = true;
  }
  std::vector<BasicBlock> blocks;
  std::vector<int> block_at(count);
  for (int i = 0; i < count; ++i) {
    if (i == 0 || leads[i]) blocks.push_back({i});
    blocks.back().last = i;
    block_at[i] = int(blocks.size()) - 1;
  }
  for (int b = 0; b < int(blocks.size()); ++b) {
    const Instruction& in = steps[blocks[b].last].instruction;
    if (falls_through(in)) blocks[b + 1].predecessors.push_back(b);
    if (in.control != Control::branch) continue;
    blocks[block_at[blocks[b].last + in.immediate]].predecessors.push_back(b);
  }
  return blocks;
}

std::vector<Life> uses(const Draft& draft, const std::vector<BasicBlock>& blocks) {
  std::vector<Life> lives(draft.registers.size());
  for (int b = 0; b < int(blocks.size()); ++b) {
    const auto lists = [&](const std::vector<int>& list) {
      return !list.empty() && list.back() == b;
    };
    for (int i = blocks[b].first; i <= blocks[b].last; ++i) {
      const auto& [in, operands] = draft.steps[i];
      const auto need = [&](const Operand& operand, bool read) {
        if (operand.constant) return;
        Life& life = lives[operand.offset];
        life.cover(i);
        life.read |= read;
        if (!lists(life.written_in) && !lists(life.needed_by)) life.needed_by.push_back(b);
      };
      if (in.guarded) need(in.guard, true);
      for (size_t s = in.dests; s < operands.size(); ++s) need(operands[s], true);
      for (int d = 0; d < in.dests; ++d) {
        Life& life = lives[operands[d].offset];
        life.cover(i);
        if (in.guarded) need(operands[d], false);  // The old value may live on.
        if (!in.guarded && !lists(life.written_in)) life.written_in.push_back(b);
      }
    }
  }
  return lives;
}

/// Stretches each life back from the blocks that need the value to those that write it.
std::vector<Life> lives_of(const Draft& draft) {
  const std::vector<BasicBlock> blocks = basic_blocks(draft.steps);
  std::vector<Life> lives = uses(draft, blocks);
  std::vector<const Life*> writes(blocks.size());
  std::vector<const Life*> seen(blocks.size());
  for (Life& life : lives) {
    for (const int b : life.written_in) writes[b] = &life;
    std::vector<int>& pending = life.needed_by;
    while (!pending.empty()) {
      const int b = pending.back();
      pending.pop_back();
      if (std::exchange(seen[b], &life) == &life) continue;
      life.cover(blocks[b].first);
      life.read_unwritten |= b == 0;
      for (const int from : blocks[b].predecessors) {
        life.cover(blocks[from].last);
        if (writes[from] != &life) pending.push_back(from);
      }
    }
  }
  return lives;
}

/// Places the registers of one width. Widths never share a place, because their lanes would not
/// line up, and lanes on another branch may still need theirs.
void place(Width width, const Draft& draft, const std::vector<Life>& lives, Function& function,
           std::vector<Operand>& places) {
  std::vector<uint32_t> waiting;
  for (uint32_t r = 0; r < lives.size(); ++r) {
    if (draft.registers[r] == width && lives[r].last >= 0) waiting.push_back(r);
  }
  std::ranges::stable_sort(waiting, {}, [&](uint32_t r) { return lives[r].first; });
  std::priority_queue<std::pair<int, uint32_t>> held;  // The soonest to end is on top.
  std::vector<Operand> free;
  for (const uint32_t r : waiting) {
    for (; !held.empty() && -held.top().first < lives[r].first; held.pop()) {
      free.push_back(places[held.top().second]);
    }
    if (free.empty()) {
      if (function.registers > UINT16_MAX) {
        reject(draft.steps[0].instruction.line, "more than 65536 registers are live at once");
      }
      free.push_back({function.register_bytes, uint16_t(function.registers++), false, width});
      function.register_bytes += bytes_of(width);
    }
    places[r] = free.back();
    free.pop_back();
    held.emplace(-lives[r].last, r);
  }
}

/// The immediate is the register's index in Function::unwritten_registers, or -1.
void fill_unwritten(Warp& warp, const Instruction& in, Mask lanes) {
  std::memset(warp.data(in.dest(0)), kUnwritten, bytes_of(in.dest(0).width));
  if (warp.block->checkers && in.immediate >= 0) mark_undefined(warp, in, lanes);
}

/// Empty for one of the decoder's own.
std::string declared_name(const Draft& draft, uint32_t number) {
  auto found = draft.declarations.upper_bound(number);
  if (found == draft.declarations.begin()) return {};
  const auto& [first, variable] = *--found;
  const uint32_t index = (number - first) / variable->elements;
  if (index >= variable->range.value_or(1)) return {};
  return std::string(variable->name) + (variable->range ? std::to_string(index) : "");
}

}  // namespace

void allocate_registers(Draft& draft, Function& function) {
  const std::vector<Life> lives = lives_of(draft);
  std::vector<Operand> places(lives.size());
  for (const Width width : {Width::wide, Width::word, Width::predicate}) {
    place(width, draft, lives, function, places);
  }
  for (auto& [in, operands] : draft.steps) {
    // Compilers write atom where red would do. Blocks that only reduce can run side by side.
    const bool atomic = in.flow == Flow::memory && in.dests == 1 && in.sources > 1;
    if (atomic && !lives[operands[0].offset].read) {
      operands.erase(operands.begin());
      in.dests = 0;
    }
    if (in.guarded && !in.guard.constant) in.guard = places[in.guard.offset];
    for (Operand& operand : operands) {
      if (!operand.constant) operand = places[operand.offset];
    }
  }
  std::vector<Step> fills;
  for (size_t r = 0; r < lives.size(); ++r) {
    if (!lives[r].read_unwritten) continue;
    std::string name = lives[r].read ? declared_name(draft, r) : "";
    const int64_t index = name.empty() ? -1 : std::ssize(function.unwritten_registers);
    if (index >= 0) function.unwritten_registers.push_back(std::move(name));
    fills.push_back({{.run = fill_unwritten, .dests = 1, .immediate = index}, {places[r]}});
  }
  draft.steps.insert(draft.steps.begin(), fills.begin(), fills.end());
}

}  // namespace adjudge::emulator
