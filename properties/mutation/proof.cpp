#include "properties/mutation/proof.hpp"

#include "properties/mutation/difference.hpp"
#include "properties/mutation/floats.hpp"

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
        is_one_of(in, {"bra", "ret", "exit", "trap", "shfl", "vote", "match", "mma", "tex"}))
      return;
    const bool plain = is_one_of(in, {"ld", "ldmatrix", "st", "atom", "red"});
    for (const std::string_view own : {"param", "local", "const", "nc"}) {
      if (plain && has_modifier(in, own)) return;
    }
    const unsigned spaces = plain && has_modifier(in, "shared")   ? kShared
                            : plain && has_modifier(in, "global") ? kGlobal
                                                                  : kShared | kGlobal;
    reads |= spaces;
    if (!is_one_of(in, {"ld", "ldmatrix"})) writes |= spaces;
  }
};

bool holds_whole_block(const Statement& in) {
  return is_one_of(in, {"bar", "barrier"}) && has_modifier(in, "sync") &&
         !has_modifier(in, "warp") && in.operands.size() == 1 && in.guard.empty();
}

/// Whether anything since the barriers before this one can conflict with anything up to the next.
bool orders_something(const Flow& flow, uint32_t barrier) {
  Traffic before;
  Traffic after;
  for (const bool forward : {false, true}) {
    flow.walk(barrier, forward, [&](uint32_t at) {
      if (holds_whole_block(flow.statement(at))) return at == barrier;
      (forward ? after : before).add(flow.statement(at));
      return true;
    });
  }
  return ((before.writes & after.reads) | (after.writes & before.reads)) != 0;
}

}  // namespace

std::optional<std::string> Prover::prove(uint32_t index, const Mutation& mutation) const {
  const Statement& in = flow_.statement(index);
  if (!flow_.understood()) return std::nullopt;
  if (is_entry_ && holds_whole_block(in) && !orders_something(flow_, index))
    return "no write on one side of this barrier meets an access on the other";
  if (!is_pure(in)) return std::nullopt;
  const Facts facts(flow_, index, mutation.instruction);
  if (mutation.kind == "rounding" && rounds_to_whole(in) && reads_whole(flow_, facts, index))
    return "it rounds a number that is already whole";
  if (mutation.form == Mutation::Form::cut &&
      leaves_low_bits(flow_, facts, index, mutation.cut_bits))
    return "its result always fits in the bits that are left";
  return why_masked(flow_, facts, index, mutation);
}

}  // namespace adjudge::properties::mutation
