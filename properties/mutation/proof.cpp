#include "properties/mutation/proof.hpp"

namespace adjudge::properties::mutation {
namespace {

/// Accesses to memory that the threads of a block share, as a bit for each space.
struct Traffic {
  unsigned reads = 0;
  unsigned writes = 0;

  void add(const Statement& in) {
    constexpr unsigned kShared = 1;
    constexpr unsigned kGlobal = 2;
    if (in.kind != Statement::Kind::instruction || is_pure(in) ||
        in.is({"bra", "ret", "exit", "trap", "shfl", "vote", "match", "mma", "tex"}))
      return;
    const bool plain = in.is({"ld", "ldmatrix", "st", "atom", "red"});
    if (plain && in.has_any({"param", "local", "const", "nc"})) return;
    const unsigned spaces = plain && in.has("shared")   ? kShared
                            : plain && in.has("global") ? kGlobal
                                                        : kShared | kGlobal;
    reads |= spaces;
    if (!in.is({"ld", "ldmatrix"})) writes |= spaces;
  }
};

bool holds_whole_block(const Statement& in) {
  return in.is({"bar", "barrier"}) && in.has("sync") && !in.has("warp") &&
         in.operands.size() == 1 && in.guard.empty();
}

/// Whether anything since the barriers before this one can conflict with anything up to the next.
bool orders_something(const Dataflow& flow, int barrier) {
  Traffic before;
  Traffic after;
  for (const bool forward : {false, true}) {
    flow.graph().walk(barrier, forward, [&](int at) {
      if (holds_whole_block(flow.statement(at))) return at == barrier;
      (forward ? after : before).add(flow.statement(at));
      return true;
    });
  }
  return ((before.writes & after.reads) | (after.writes & before.reads)) != 0;
}

/// What is computed from the thread's index, as a tile's layout is, is a constant to each thread.
bool is_masked_in_each_thread(const Dataflow& flow, int index, const Mutation& mutation) {
  if (!flow.function().required_threads || is_float(flow.statement(index).result_type()))
    return false;
  const auto [x, y, z] = *flow.function().required_threads;
  // From the last, since few mutants differ in thread 0.
  for (uint32_t t = x * y * z; t-- > 0;) {
    const Facts facts(flow, index, mutation.instruction, {{t % x, t / x % y, t / x / y}});
    if (!why_masked(flow, facts, index, mutation)) return false;
  }
  return true;
}

}  // namespace

bool only_reorders_a_sum(const Dataflow& flow, int index, const Mutation& mutation) {
  const Statement* step = flow.understood() ? reordered_reduction(flow, index, mutation) : nullptr;
  return step != nullptr && step->name == "add" && is_float(step->type());
}

std::optional<std::string> prove(const Dataflow& flow, int index, const Mutation& mutation) {
  const Statement& in = flow.statement(index);
  if (!flow.understood()) return std::nullopt;
  if (flow.function().entry && holds_whole_block(in) && !orders_something(flow, index))
    return "no write on one side of this barrier meets an access on the other";
  if (reordered_reduction(flow, index, mutation) && !only_reorders_a_sum(flow, index, mutation))
    return "it reduces the same lanes in another order, which this operation cannot tell";
  if (!is_pure(in)) return std::nullopt;
  const Facts facts(flow, index, mutation.instruction);
  if (auto why = why_exact(flow, facts, index, mutation)) return why;
  if (auto why = why_masked(flow, facts, index, mutation)) return why;
  if (only_fills_masked_lanes(flow, index))
    return "it fills the lanes that a load leaves out, and the same mask drops them later";
  if (is_masked_in_each_thread(flow, index, mutation))
    return "in each thread of the block, it changes no branch, address or store";
  return std::nullopt;
}

}  // namespace adjudge::properties::mutation
