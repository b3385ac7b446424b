// Rules for what tile compilers emit: masked loads, and reductions over a warp's lanes.
#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "properties/mutation/proof.hpp"

namespace adjudge::properties::mutation {
namespace {

/// Predicates. A register is the same in the original and the mutant wherever one of them is true.
using Shields = std::set<std::string_view>;

bool writes_register(const Dataflow& flow, int index, std::string_view name) {
  return std::ranges::count(flow.writes(index), name) > 0;
}

/// Those of what `writer` put in a register, as `reader` finds it. They last for one basic block,
/// since the next turn of a loop has other masks.
Shields shields_at(const Dataflow& flow, int writer, int reader, std::string_view name,
                   Shields shields) {
  if (reader <= writer || flow.graph().block_of[reader] != flow.graph().block_of[writer] ||
      !flow.statement(writer).guard.empty())
    return {};
  for (int at = writer; at < reader; ++at) {
    const Statement& in = flow.statement(at);
    if (in.is({"ld"}) && !in.guard.empty() && !in.guard_negated && writes_register(flow, at, name))
      shields.insert(in.guard);
    for (const std::string_view written : flow.writes(at)) shields.erase(written);
  }
  return shields;
}

/// Whether an instruction takes no notice of a register where all the shields are false.
bool ignores(const Statement& in, std::string_view name, const Shields& shields) {
  if (!in.guard_negated && shields.contains(in.guard) && in.guard != name) return true;
  return in.name == "selp" && in.guard.empty() && shields.contains(in.operands[3].name) &&
         !in.operands[3].negated && in.operands[2].name != name && in.operands[3].name != name;
}

/// x = shfl.bfly(source, mask); result = combine(source, x)
struct ButterflyStep {
  int shuffle;
  int combine;
  uint64_t mask;
};

bool is_literal(const Term& term, uint32_t value) {
  return term.kind == Term::Kind::integer && uint32_t(term.value) == value;
}

std::optional<uint64_t> butterfly_mask(const Statement& in) {
  if (!in.is({"shfl"}) || !in.has("bfly") || !in.guard.empty() || in.operands.size() != 5 ||
      in.operands[0].kind != Term::Kind::name || in.operands[2].kind != Term::Kind::integer ||
      in.operands[2].value >= 32 || !is_literal(in.operands[3], 31) ||
      !is_literal(in.operands[4], ~0U))
    return std::nullopt;
  return in.operands[2].value;
}

std::optional<ButterflyStep> step_at(const Dataflow& flow, int shuffle) {
  const std::optional<uint64_t> mask = butterfly_mask(flow.statement(shuffle));
  if (!mask) return std::nullopt;
  const std::string_view other = flow.statement(shuffle).operands[0].name;
  const std::string_view own = flow.statement(shuffle).operands[1].name;
  const std::vector<int> readers = flow.readers(shuffle, other);
  if (readers.size() != 1 || readers[0] < shuffle || own == other ||
      flow.graph().block_of[readers[0]] != flow.graph().block_of[shuffle])
    return std::nullopt;
  const Statement& in = flow.statement(readers[0]);
  if (!in.is({"add", "min", "max", "and", "or", "xor"}) || !in.guard.empty() ||
      in.operands.size() != 3 || in.has_any({"sat", "cc", "xorsign"}) ||
      std::minmax(in.operands[1].name, in.operands[2].name) != std::minmax(own, other))
    return std::nullopt;
  for (int at = shuffle; at < readers[0]; ++at) {
    if (writes_register(flow, at, own)) return std::nullopt;
  }
  return ButterflyStep{shuffle, readers[0], *mask};
}

/// The step that alone reads this one's result, and does the same with it.
std::optional<ButterflyStep> step_after(const Dataflow& flow, const ButterflyStep& step) {
  const Statement& combine = flow.statement(step.combine);
  const std::string_view result = combine.operands[0].name;
  const std::vector<int> readers = flow.readers(step.combine, result);
  if (readers.size() != 2 || flow.writers(result).size() != 1) return std::nullopt;
  const auto [first, second] = std::minmax(readers[0], readers[1]);
  const std::optional<ButterflyStep> next = step_at(flow, first);
  if (!next || first < step.combine || next->combine != second ||
      flow.graph().block_of[first] != flow.graph().block_of[step.combine] ||
      flow.statement(second).name != combine.name ||
      flow.statement(second).modifiers != combine.modifiers)
    return std::nullopt;
  return next;
}

/// How often each lane's value is in lane 0's result. The other lanes follow by symmetry.
using LaneCounts = std::array<uint64_t, 32>;

LaneCounts after_step(const LaneCounts& counts, uint64_t mask) {
  LaneCounts next = counts;
  for (size_t lane = 0; lane < counts.size(); ++lane) next[lane] += counts[lane ^ mask];
  return next;
}

}  // namespace

bool only_fills_masked_lanes(const Dataflow& flow, int index) {
  constexpr int kMostSteps = 4096;
  std::map<int, Shields> differing{{index, {}}};
  std::vector<int> pending{index};
  for (int steps = 0; !pending.empty(); ++steps) {
    const int writer = pending.back();
    pending.pop_back();
    for (const std::string_view name : flow.writes(writer)) {
      for (const int reader : flow.readers(writer, name)) {
        const Statement& in = flow.statement(reader);
        const Shields shields = shields_at(flow, writer, reader, name, differing.at(writer));
        if (ignores(in, name, shields)) continue;
        if (!is_pure(in) || in.guard == name || steps > kMostSteps) return false;
        // A result is shielded by what shields all of its differing sources.
        const auto [known, is_new] = differing.try_emplace(reader, shields);
        const auto is_lost = [&](std::string_view shield) { return !shields.contains(shield); };
        if (std::erase_if(known->second, is_lost) > 0 || is_new) pending.push_back(reader);
      }
    }
  }
  return true;
}

const Statement* reordered_reduction(const Dataflow& flow, int index, const Mutation& mutation) {
  const std::optional<uint64_t> changed = butterfly_mask(mutation.instruction);
  std::optional<ButterflyStep> step = step_at(flow, index);
  if (!step || !changed || *changed == step->mask) return nullptr;
  const Statement* combine = &flow.statement(step->combine);
  LaneCounts original = after_step({1}, step->mask);
  LaneCounts mutant = after_step({1}, *changed);
  while ((step = step_after(flow, *step))) {
    original = after_step(original, step->mask);
    mutant = after_step(mutant, step->mask);
    if (original == mutant) return combine;
  }
  return nullptr;
}

}  // namespace adjudge::properties::mutation
