#include "properties/mutation/proof.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "properties/mutation/difference.hpp"

namespace adjudge::properties::mutation {
namespace {

/// How large a float can be, if it is a whole number. Infinite for one that may also be an infinity
/// or NaN.
using Whole = std::optional<double>;

bool rounds_to_whole(const Statement& in) {
  return in.name == "cvt" && (has_modifier(in, "rmi") || has_modifier(in, "rpi") ||
                              has_modifier(in, "rni") || has_modifier(in, "rzi"));
}

/// Follows a float back through the instructions that keep it whole.
class WholeNumbers {
 public:
  WholeNumbers(const Flow& flow, const Facts& facts) : flow_(flow), facts_(facts) {}

  Whole source(uint32_t index, size_t operand, int depth = kDepth) const {
    const Term& term = flow_.statement(index).operands[operand];
    if (term.kind == Term::Kind::real32 || term.kind == Term::Kind::real64) {
      const double value = term.kind == Term::Kind::real64
                               ? std::bit_cast<double>(term.value)
                               : std::bit_cast<float>(uint32_t(term.value));
      return value == std::floor(value) ? Whole(std::abs(value)) : std::nullopt;
    }
    if (term.kind != Term::Kind::name || depth == 0) return std::nullopt;
    const std::vector<uint32_t>& writers = flow_.writers(term.name);
    Whole largest = writers.empty() ? std::nullopt : Whole(0);
    flow_.walk(index, false, [&](uint32_t at) {
      if (!largest) return false;
      if (!std::ranges::binary_search(writers, at)) return true;
      const Whole one = result(at, depth - 1);
      largest = one ? Whole(std::max(*largest, *one)) : std::nullopt;
      return !flow_.statement(at).guard.empty();
    });
    return largest;
  }

  Whole result(uint32_t index, int depth = kDepth) const {
    const Statement& in = flow_.statement(index);
    const Type type = result_type_of(in);
    if (type != Type::f32 && type != Type::f64) return std::nullopt;
    if (rounds_to_whole(in)) return INFINITY;
    if (in.name == "cvt" && !emulator::is_float(type_of(in))) {
      const Fact from = fact_of(in.operands[1], width_of(type_of(in)), std::cref(facts_));
      if (from.low < 0 && !emulator::is_signed(type_of(in))) return std::ldexp(1.0, from.width);
      return std::max(-double(from.low), double(from.high));
    }
    if (is_one_of(in, {"mov", "neg", "abs"})) return source(index, 1, depth);
    if (!is_one_of(in, {"min", "max", "selp", "add", "sub"})) return std::nullopt;
    const Whole a = source(index, 1, depth);
    const Whole b = a ? source(index, 2, depth) : std::nullopt;
    if (!b) return std::nullopt;
    return is_one_of(in, {"add", "sub"}) ? *a + *b : std::max(*a, *b);
  }

 private:
  static constexpr int kDepth = 6;

  const Flow& flow_;
  const Facts& facts_;
};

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
  constexpr double kLargestUncut = 2048;
  const Statement& in = flow_.statement(index);
  if (!flow_.understood()) return std::nullopt;
  if (is_entry_ && holds_whole_block(in) && !orders_something(flow_, index))
    return "no write on one side of this barrier meets an access on the other";
  if (!is_pure(in)) return std::nullopt;
  const Facts facts(flow_, index, mutation.instruction);
  const WholeNumbers whole(flow_, facts);
  if (mutation.kind == "rounding" && rounds_to_whole(in) && whole.source(index, 1))
    return "it rounds a number that is already whole";
  if (mutation.form == Mutation::Form::cut &&
      whole.result(index).value_or(INFINITY) <= kLargestUncut)
    return "its result is a whole number that fits in the bits that are left";
  return why_masked(flow_, facts, index, mutation);
}

}  // namespace adjudge::properties::mutation
