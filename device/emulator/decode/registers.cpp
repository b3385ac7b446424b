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

struct LiveRange {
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

std::vector<LiveRange> uses(const Draft& draft, const std::vector<ptx::Graph::BasicBlock>& blocks) {
  std::vector<LiveRange> ranges(draft.registers.size());
  for (int b = 0; b < int(blocks.size()); ++b) {
    const auto lists = [&](const std::vector<int>& list) {
      return !list.empty() && list.back() == b;
    };
    for (int i = blocks[b].first; i <= blocks[b].last; ++i) {
      const auto& [in, operands] = draft.steps[i];
      const auto need = [&](const Operand& operand, bool read) {
        if (operand.constant) return;
        LiveRange& range = ranges[operand.offset];
        range.cover(i);
        range.read |= read;
        if (!lists(range.written_in) && !lists(range.needed_by)) range.needed_by.push_back(b);
      };
      if (in.guarded) need(in.guard, true);
      for (size_t s = in.dests; s < operands.size(); ++s) need(operands[s], true);
      for (int d = 0; d < in.dests; ++d) {
        LiveRange& range = ranges[operands[d].offset];
        range.cover(i);
        if (in.guarded) need(operands[d], false);  // The old value may live on.
        if (!in.guarded && !lists(range.written_in)) range.written_in.push_back(b);
      }
    }
  }
  return ranges;
}

/// Extends each live range back from the blocks that need the value to those that write it.
std::vector<LiveRange> live_ranges(const Draft& draft) {
  const auto blocks = graph_of(draft).blocks;
  std::vector<LiveRange> ranges = uses(draft, blocks);
  std::vector<const LiveRange*> writes(blocks.size());
  std::vector<const LiveRange*> seen(blocks.size());
  for (LiveRange& range : ranges) {
    for (const int b : range.written_in) writes[b] = &range;
    std::vector<int>& pending = range.needed_by;
    while (!pending.empty()) {
      const int b = pending.back();
      pending.pop_back();
      if (std::exchange(seen[b], &range) == &range) continue;
      range.cover(blocks[b].first);
      range.read_unwritten |= b == 0;
      for (const int from : blocks[b].predecessors) {
        range.cover(blocks[from].last);
        if (writes[from] != &range) pending.push_back(from);
      }
    }
  }
  return ranges;
}

/// Places the registers of one width. Widths never share a place, because their lanes would not
/// line up, and lanes on another branch may still need theirs.
void place(Width width, const Draft& draft, const std::vector<LiveRange>& ranges,
           Function& function, std::vector<Operand>& places) {
  std::vector<uint32_t> waiting;
  for (uint32_t r = 0; r < ranges.size(); ++r) {
    if (draft.registers[r] == width && ranges[r].last >= 0) waiting.push_back(r);
  }
  std::ranges::stable_sort(waiting, {}, [&](uint32_t r) { return ranges[r].first; });
  std::priority_queue<std::pair<int, uint32_t>> held;  // The soonest to end is on top.
  std::vector<Operand> free;
  for (const uint32_t r : waiting) {
    for (; !held.empty() && -held.top().first < ranges[r].first; held.pop()) {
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
    held.emplace(-ranges[r].last, r);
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
  const std::vector<LiveRange> ranges = live_ranges(draft);
  std::vector<Operand> places(ranges.size());
  for (const Width width : {Width::wide, Width::word, Width::predicate}) {
    place(width, draft, ranges, function, places);
  }
  for (auto& [in, operands] : draft.steps) {
    // Compilers write atom where red would do. Blocks that only reduce can run in parallel.
    const bool atomic = in.flow == Flow::memory && in.dests == 1 && in.sources > 1;
    if (atomic && !ranges[operands[0].offset].read) {
      operands.erase(operands.begin());
      in.dests = 0;
    }
    if (in.guarded && !in.guard.constant) in.guard = places[in.guard.offset];
    for (Operand& operand : operands) {
      if (!operand.constant) operand = places[operand.offset];
    }
  }
  std::vector<Step> fills;
  for (size_t r = 0; r < ranges.size(); ++r) {
    if (!ranges[r].read_unwritten) continue;
    std::string name = ranges[r].read ? declared_name(draft, r) : "";
    const int64_t index = name.empty() ? -1 : std::ssize(function.unwritten_registers);
    if (index >= 0) function.unwritten_registers.push_back(std::move(name));
    fills.push_back({{.run = fill_unwritten, .dests = 1, .immediate = index}, {places[r]}});
  }
  draft.steps.insert(draft.steps.begin(), fills.begin(), fills.end());
}

}  // namespace adjudge::emulator
