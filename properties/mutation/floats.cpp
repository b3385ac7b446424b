// What is known of a float register for every input, from the instructions that can have set it.
#include <algorithm>
#include <bit>
#include <cmath>

#include "properties/mutation/proof.hpp"

namespace adjudge::properties::mutation {
namespace {

/// An upper limit on something about a float, if there is one.
using Limit = std::optional<double>;

std::optional<double> real_of(const Term& term) {
  if (term.kind == Term::Kind::real64) return std::bit_cast<double>(term.value);
  if (term.kind == Term::Kind::real32) return std::bit_cast<float>(uint32_t(term.value));
  return std::nullopt;
}

bool rounds_to_whole(const Statement& in) {
  return in.name == "cvt" && in.has_any({"rmi", "rpi", "rni", "rzi"});
}

/// Follows a float back through the instructions that keep a limit on it.
class Tracer {
 public:
  explicit Tracer(const Dataflow& flow) : flow_(flow) {}
  virtual ~Tracer() = default;

  Limit source(int index, size_t operand, int depth = kDepth) const {
    const Term& term = flow_.statement(index).operands[operand];
    if (const std::optional<double> value = real_of(term)) return of_constant(*value);
    if (term.kind != Term::Kind::name || depth == 0) return std::nullopt;
    const std::vector<int>& writers = flow_.writers(term.name);
    Limit largest = writers.empty() ? std::nullopt : Limit(0);
    flow_.graph().walk(index, false, [&](int at) {
      if (!largest) return false;
      if (!std::ranges::binary_search(writers, at)) return true;
      const Limit one = result(at, depth - 1);
      largest = one ? Limit(std::max(*largest, *one)) : std::nullopt;
      return !flow_.statement(at).guard.empty();
    });
    return largest;
  }

  Limit result(int index, int depth = kDepth) const {
    const Statement& in = flow_.statement(index);
    const Type type = in.result_type();
    if (type != Type::f32 && type != Type::f64) return std::nullopt;
    if (in.is({"mov", "neg", "abs"})) return source(index, 1, depth);
    if (!in.is({"min", "max", "selp"})) return of_arithmetic(in, index, depth);
    const Limit a = source(index, 1, depth);
    const Limit b = a ? source(index, 2, depth) : std::nullopt;
    return b ? Limit(std::max(*a, *b)) : std::nullopt;
  }

 private:
  static constexpr int kDepth = 6;

  virtual Limit of_constant(double value) const = 0;
  virtual Limit of_arithmetic(const Statement& in, int index, int depth) const = 0;

  const Dataflow& flow_;
};

/// How large a whole number can be. Infinite for one that may also be an infinity or NaN.
class WholeSize : public Tracer {
 public:
  WholeSize(const Dataflow& flow, const Facts& facts) : Tracer(flow), facts_(facts) {}

 private:
  Limit of_constant(double value) const override {
    return value == std::floor(value) ? Limit(std::abs(value)) : std::nullopt;
  }

  Limit of_arithmetic(const Statement& in, int index, int depth) const override {
    if (rounds_to_whole(in)) return INFINITY;
    if (in.name == "cvt" && !is_float(in.type())) {
      const Fact from = Lookup{facts_}.source(in.operands[1], width_of(in.type()));
      if (from.low < 0 && !is_signed(in.type())) return std::ldexp(1.0, from.width);
      return std::max(-double(from.low), double(from.high));
    }
    if (!in.is({"add", "sub"})) return std::nullopt;
    const Limit a = source(index, 1, depth);
    const Limit b = a ? source(index, 2, depth) : std::nullopt;
    return b ? Limit(*a + *b) : std::nullopt;
  }

  const Facts& facts_;
};

/// How many significant bits a number can have that came from a narrower type. It stays normal in
/// the wider one, since only a few small powers of two are followed.
class SignificantBits : public Tracer {
 public:
  using Tracer::Tracer;

 private:
  static bool is_near_one(double value) {
    return std::abs(value) >= 0x1p-16 && std::abs(value) <= 0x1p16;
  }

  Limit of_constant(double value) const override {
    if (value == 0 || std::isinf(value)) return 0;
    if (!is_near_one(value)) return std::nullopt;
    return 53 - std::min(52, std::countr_zero(std::bit_cast<uint64_t>(value)));
  }

  Limit of_arithmetic(const Statement& in, int index, int depth) const override {
    const Type from = in.type();
    if (in.name == "cvt" && from == Type::f16) return 11;
    if (in.name == "cvt" && from == Type::f32 && in.result_type() == Type::f64) return 24;
    // The PTX ISA clears the low word of these two.
    if (in.is({"rcp", "rsqrt"}) && from == Type::f64 && in.has("approx") && in.has("ftz"))
      return 21;
    if (in.name == "copysign") return source(index, 2, depth);
    if (in.name == "add" && to_text(in.operands[1]) == to_text(in.operands[2]))
      return source(index, 1, depth);
    const std::optional<double> factor = in.name == "mul" ? real_of(in.operands[2]) : std::nullopt;
    if (factor == 0) return 0;
    return factor && of_constant(*factor) == 1 ? source(index, 1, depth) : std::nullopt;
  }
};

}  // namespace

std::optional<std::string> why_exact(const Dataflow& flow, const Facts& facts, int index,
                                     const Mutation& mutation) {
  const Statement& in = flow.statement(index);
  const WholeSize whole(flow, facts);
  if (mutation.kind == "rounding" && rounds_to_whole(in) && whole.source(index, 1))
    return "it rounds a number that is already whole";
  if (mutation.form != Mutation::Form::cut) return std::nullopt;
  const int kept = (in.result_type() == Type::f64 ? 53 : 24) - mutation.cut_bits;
  if (whole.result(index).value_or(INFINITY) <= std::ldexp(1.0, kept) ||
      SignificantBits(flow).result(index).value_or(INFINITY) <= kept)
    return "its result always fits in the bits that are left";
  return std::nullopt;
}

}  // namespace adjudge::properties::mutation
