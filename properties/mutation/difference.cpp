// Follows the difference that a mutation makes in one register, to see whether it can ever matter.
#include <algorithm>
#include <bit>
#include <utility>

#include "properties/mutation/proof.hpp"

namespace adjudge::properties::mutation {
namespace {

constexpr uint64_t kEveryBit = ~uint64_t{0};
constexpr uint64_t kMostValuesTried = 4096;
constexpr size_t kMostStepsFollowed = 256;

/// Between a register of the original and of the mutant, at the same point of the same run.
struct Difference {
  uint64_t bits = 0;  ///< Those that may differ.
  /// If known: the two values that they hold whenever they differ.
  std::optional<std::pair<uint64_t, uint64_t>> values;

  /// Where they differ, neither is 0.
  bool same_truth = false;

  bool keeps_truth() const {
    return bits == 0 || same_truth || (values && values->first != 0 && values->second != 0);
  }
  static Difference between(const Fact& a, const Fact& b) {
    if (!a.is_constant() || !b.is_constant()) return {kEveryBit};
    return {a.ones ^ b.ones, {{a.ones, b.ones}}};
  }
  void merge(const Difference& other) {
    if (other.bits == 0) return;
    same_truth = keeps_truth() && other.keeps_truth();
    values = bits == 0 || values == other.values ? other.values : std::nullopt;
    bits |= other.bits;
  }
  bool operator==(const Difference&) const = default;
};

bool is_integer(const Statement& in) {
  return !is_float(in.type()) && !is_float(in.result_type()) && !in.has("sat");
}

/// The value of a source that is written as an integer.
std::optional<uint64_t> literal(const Statement& in, size_t operand) {
  if (operand >= in.operands.size() || in.operands[operand].kind != Term::Kind::integer) return {};
  return in.operands[operand].value;
}

class DifferenceAnalysis {
 public:
  DifferenceAnalysis(const Dataflow& flow, const Facts& facts, int index, const Mutation& mutation)
      : flow_(flow),
        index_(index),
        original_(flow.statement(index)),
        mutant_(mutation.instruction),
        is_cut_(mutation.form == Mutation::Form::cut),
        facts_(facts) {}

  std::optional<std::string> run() {
    const Difference first = is_cut_ ? Difference{kEveryBit} : at_source();
    if (first.bits == 0)
      return "it gives the same result for every value that its sources can have";
    std::vector<int> pending{index_};
    made_[index_] = first;
    for (size_t steps = 0; !pending.empty(); ++steps) {
      const int writer = pending.back();
      pending.pop_back();
      for (const std::string_view name : flow_.writes(writer)) {
        for (const int reader : flow_.readers(writer, name)) {
          const Statement& in = flow_.statement(reader);
          if (never_runs(in)) continue;
          if (reader == index_ || steps > kMostStepsFollowed || !is_pure(in) || in.guard == name)
            return {};
          taken_[reader][name].merge(made_[writer]);
          const Difference before = made_[reader];
          made_[reader].merge(through(reader));
          if (made_[reader] != before) pending.push_back(reader);
        }
      }
    }
    return made_.size() == 1 ? "nothing reads its result"
                             : "what it changes is masked before any branch, address or store";
  }

 private:
  bool never_runs(const Statement& in) const {
    return !in.guard.empty() && facts_(in.guard) == Fact::exactly(1, in.guard_negated ? 1 : 0);
  }

  Difference for_value(std::string_view name, uint64_t bits) const {
    const Lookup lookup{facts_, name, bits};
    return Difference::between(lookup.result(original_), lookup.result(mutant_));
  }

  /// Tries each value of a source that has few.
  Difference by_trial() const {
    Difference least = Difference::between(known_.result(original_), known_.result(mutant_));
    for (const std::string_view name : flow_.reads(index_)) {
      const Fact fact = facts_(name);
      const uint64_t span = uint64_t(fact.high) - uint64_t(fact.low);
      if (span >= kMostValuesTried) continue;
      Difference found;
      for (uint64_t i = 0; i <= span; ++i) {
        if (fact.admits(fact.low + i)) found.merge(for_value(name, fact.low + i));
      }
      if (std::popcount(found.bits) < std::popcount(least.bits)) least = found;
    }
    return least;
  }

  Difference at_source() const {
    const Statement& in = original_;
    if (!is_integer(in) || in.operands[0].kind != Term::Kind::name) return {kEveryBit};
    const Difference tried = by_trial();
    if (tried.bits != kEveryBit || in.name != mutant_.name || in.operands.size() < 3) return tried;
    const int width = width_of(in.type());
    const Fact a = known_.source(in.operands[1], width);
    if (in.name == "setp" && in.modifiers != mutant_.modifiers) {
      // Only a test that goes the same way differs at equality alone.
      Statement equal = in;
      equal.modifiers[0] = "eq";
      const bool boundary = in.modifiers[0][0] == mutant_.modifiers[0][0];
      return {boundary && known_.result(equal) == Fact::exactly(1, 0) ? 0 : kEveryBit};
    }
    if (in.name == "selp") return between_choices();
    if (in.name == "bfi" && literal(in, 3) && literal(in, 3) == literal(mutant_, 3) &&
        literal(in, 4))
      return {*literal(in, 3) + std::min(*literal(in, 4), *literal(mutant_, 4)) >= uint64_t(width)
                  ? 0
                  : kEveryBit};
    const std::optional<uint64_t> before = literal(in, 2);
    const std::optional<uint64_t> after = literal(mutant_, 2);
    if (!before || before == after) return tried;
    const uint64_t changed = (*before ^ *after) & mask_of(width);
    if (in.name == "and") return {changed & ~a.zeros};
    if (in.name == "or") return {changed & ~a.ones};
    // Bits that are added to zeros carry nowhere.
    if (in.name == "add" && changed <= mask_of(std::countr_one(a.zeros))) return {changed};
    if (in.name == "shr" && is_signed(in.type()) &&
        std::min(*before, *after) >= uint64_t(width - 1))
      return {};
    if (in.name != "setp" || in.operands[1].kind != Term::Kind::name) return tried;
    // Tests against neighbouring constants can differ only at those two, unless one of them wraps.
    const uint64_t top = mask_of(is_signed(in.type()) ? width - 1 : width);
    if ((*before & mask_of(width)) == top || (*after & mask_of(width)) == top) return tried;
    Difference found;
    for (const uint64_t value : {*before, *after}) {
      if (a.admits(value)) found.merge(for_value(in.operands[1].name, value));
    }
    return found;
  }

  Difference between_choices() const {
    const int width = width_of(original_.type());
    Difference found;
    for (const size_t i : {1, 2}) {
      if (to_text(original_.operands[i]) == to_text(mutant_.operands[i])) continue;
      found.merge(Difference::between(known_.source(original_.operands[i], width),
                                      known_.source(mutant_.operands[i], width)));
    }
    return found;
  }

  /// What the differences in a pure instruction's sources make of its result.
  Difference through(int reader) const {
    const Statement& in = flow_.statement(reader);
    if (!is_integer(in) || in.operands[0].kind != Term::Kind::name) return {kEveryBit};
    const Fact result = known_.result(in);
    const std::map<std::string_view, Difference>& sources = taken_.at(reader);
    const auto& [name, only] = *sources.begin();
    if (sources.size() == 1 && only.values) {
      if (in.name == "selp" && in.operands[3].name != name) return only;
      const Difference exact =
          Difference::between(Lookup{facts_, name, only.values->first}.result(in),
                              Lookup{facts_, name, only.values->second}.result(in));
      if (exact.values) return exact;
    }
    const bool flags = passes_truth(in, sources);
    if (flags && in.name == "setp") return {};
    // A result narrower than its register may be extended through it.
    const uint64_t bits = spread(in, sources) & result.unknown();
    return {.bits = bits != 0 && in.name == "cvt" && result.width < 32
                        ? bits | ~mask_of(result.width)
                        : bits,
            .same_truth = flags};
  }

  /// Whether an instruction treats its differing sources as flags: small numbers of which it only
  /// matters whether they are 0.
  bool passes_truth(const Statement& in,
                    const std::map<std::string_view, Difference>& sources) const {
    constexpr uint64_t kLargestFlag = 127;
    const auto is_flag = [&](const auto& source) {
      const Fact fact = facts_(source.first);
      return source.second.keeps_truth() && fact.width >= 8 && fact.low >= 0 &&
             std::cmp_less_equal(fact.high, kLargestFlag);
    };
    const auto is_plain = [](const Term& term) { return term.kind != Term::Kind::vector; };
    if (!std::ranges::all_of(sources, is_flag) || !std::ranges::all_of(in.operands, is_plain))
      return false;
    if (in.name == "and") return (literal(in, 2).value_or(0) & kLargestFlag) == kLargestFlag;
    if (in.name != "setp") return in.is({"mov", "cvt", "or", "selp"});
    return in.operands.size() == 3 && literal(in, 2) == 0 && (in.has("eq") || in.has("ne"));
  }

  uint64_t spread(const Statement& in,
                  const std::map<std::string_view, Difference>& sources) const {
    const int width = width_of(in.type());
    const auto differs = [&](size_t i) -> uint64_t {
      if (i >= in.operands.size()) return 0;
      if (in.operands[i].kind == Term::Kind::vector) return kEveryBit;
      const auto found = sources.find(in.operands[i].name);
      return found == sources.end() ? 0 : found->second.bits;
    };
    const auto fact = [&](size_t i) { return known_.source(in.operands[i], width); };
    const uint64_t a = differs(1) & mask_of(width);
    const uint64_t b = differs(2);
    const bool sign_differs = is_signed(in.type()) && a >> (width - 1) != 0;
    if (in.is({"mov", "not", "xor"})) return a | b;
    if (in.name == "and") return (a & ~fact(2).zeros) | (b & ~fact(1).zeros);
    if (in.name == "or") return (a & ~fact(2).ones) | (b & ~fact(1).ones);
    if (in.name == "selp" && differs(3) == 0) return a | b;
    if (in.name == "cvt" && !sign_differs) return a;
    if (in.is({"add", "sub", "mul", "mad", "neg"}) && !in.has("hi")) {
      const uint64_t any = a | b | differs(3);
      return any | -any;  // Carries only go up.
    }
    const std::optional<uint64_t> constant = literal(in, 2);
    if (in.name == "shl" && constant && *constant < 64) return a << *constant;
    if (in.name == "shr" && constant && *constant < 64 && !sign_differs) return a >> *constant;
    if (in.name == "setp" && constant && in.operands.size() == 3) {
      // A threshold on a multiple of 2^k does not see the k lowest bits.
      const std::string_view test = in.modifiers[0];
      const uint64_t unseen = mask_of(std::bit_width(a));
      if ((test == "lt" || test == "ge") && !sign_differs && (*constant & unseen) == 0) return 0;
      if ((test == "gt" || test == "le") && !sign_differs && (~*constant & unseen) == 0) return 0;
    }
    return kEveryBit;
  }

  const Dataflow& flow_;
  int index_;
  const Statement& original_;
  const Statement& mutant_;
  bool is_cut_;
  const Facts& facts_;
  const Lookup known_{facts_};
  std::map<int, Difference> made_;                               ///< In results, by node.
  std::map<int, std::map<std::string_view, Difference>> taken_;  ///< In sources, by node.
};

}  // namespace

std::optional<std::string> why_masked(const Dataflow& flow, const Facts& facts, int index,
                                      const Mutation& mutation) {
  return DifferenceAnalysis(flow, facts, index, mutation).run();
}

}  // namespace adjudge::properties::mutation
