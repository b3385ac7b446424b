#include "properties/mutation/floats.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace adjudge::properties::mutation {
namespace {

/// An upper limit on something about a float, if there is one.
using Limit = std::optional<double>;

std::optional<double> real_of(const Term& term) {
  if (term.kind == Term::Kind::real64) return std::bit_cast<double>(term.value);
  if (term.kind == Term::Kind::real32) return std::bit_cast<float>(uint32_t(term.value));
  return std::nullopt;
}

/// Follows a float back through the instructions that keep a limit on it.
class Tracer {
 public:
  explicit Tracer(const Flow& flow) : flow_(flow) {}
  virtual ~Tracer() = default;

  Limit source(uint32_t index, size_t operand, int depth = kDepth) const {
    const Term& term = flow_.statement(index).operands[operand];
    if (const std::optional<double> value = real_of(term)) return of_constant(*value);
    if (term.kind != Term::Kind::name || depth == 0) return std::nullopt;
    const std::vector<uint32_t>& writers = flow_.writers(term.name);
    Limit largest = writers.empty() ? std::nullopt : Limit(0);
    flow_.walk(index, false, [&](uint32_t at) {
      if (!largest) return false;
      if (!std::ranges::binary_search(writers, at)) return true;
      const Limit one = result(at, depth - 1);
      largest = one ? Limit(std::max(*largest, *one)) : std::nullopt;
      return !flow_.statement(at).guard.empty();
    });
    return largest;
  }

  Limit result(uint32_t index, int depth = kDepth) const {
    const Statement& in = flow_.statement(index);
    const Type type = result_type_of(in);
    if (type != Type::f32 && type != Type::f64) return std::nullopt;
    if (is_one_of(in, {"mov", "neg", "abs"})) return source(index, 1, depth);
    if (!is_one_of(in, {"min", "max", "selp"})) return of_arithmetic(in, index, depth);
    const Limit a = source(index, 1, depth);
    const Limit b = a ? source(index, 2, depth) : std::nullopt;
    return b ? Limit(std::max(*a, *b)) : std::nullopt;
  }

 private:
  static constexpr int kDepth = 6;

  virtual Limit of_constant(double value) const = 0;
  virtual Limit of_arithmetic(const Statement& in, uint32_t index, int depth) const = 0;

  const Flow& flow_;
};

/// How large a whole number can be. Infinite for one that may also be an infinity or NaN.
class WholeSize : public Tracer {
 public:
  WholeSize(const Flow& flow, const Facts& facts) : Tracer(flow), facts_(facts) {}

 private:
  Limit of_constant(double value) const override {
    return value == std::floor(value) ? Limit(std::abs(value)) : std::nullopt;
  }

  Limit of_arithmetic(const Statement& in, uint32_t index, int depth) const override {
    if (rounds_to_whole(in)) return INFINITY;
    if (in.name == "cvt" && !emulator::is_float(type_of(in))) {
      const Fact from = fact_of(in.operands[1], width_of(type_of(in)), std::cref(facts_));
      if (from.low < 0 && !emulator::is_signed(type_of(in))) return std::ldexp(1.0, from.width);
      return std::max(-double(from.low), double(from.high));
    }
    if (!is_one_of(in, {"add", "sub"})) return std::nullopt;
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

  Limit of_arithmetic(const Statement& in, uint32_t index, int depth) const override {
    const Type from = type_of(in);
    if (in.name == "cvt" && from == Type::f16) return 11;
    if (in.name == "cvt" && from == Type::f32 && result_type_of(in) == Type::f64) return 24;
    // The PTX ISA clears the low word of these two.
    if (is_one_of(in, {"rcp", "rsqrt"}) && from == Type::f64 && has_modifier(in, "approx") &&
        has_modifier(in, "ftz"))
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

bool rounds_to_whole(const Statement& in) {
  return in.name == "cvt" && (has_modifier(in, "rmi") || has_modifier(in, "rpi") ||
                              has_modifier(in, "rni") || has_modifier(in, "rzi"));
}

bool reads_whole(const Flow& flow, const Facts& facts, uint32_t index) {
  return WholeSize(flow, facts).source(index, 1).has_value();
}

bool leaves_low_bits(const Flow& flow, const Facts& facts, uint32_t index, int count) {
  const int kept = (result_type_of(flow.statement(index)) == Type::f64 ? 53 : 24) - count;
  return WholeSize(flow, facts).result(index).value_or(INFINITY) <= std::ldexp(1.0, kept) ||
         SignificantBits(flow).result(index).value_or(INFINITY) <= kept;
}

}  // namespace adjudge::properties::mutation
