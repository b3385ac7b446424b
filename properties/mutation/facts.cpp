#include "properties/mutation/facts.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace adjudge::properties::mutation {
namespace {

using Wide = __int128_t;

int64_t sign_extended(uint64_t bits, int width) {
  return static_cast<int64_t>(bits << (64 - width)) >> (64 - width);
}

/// What a range and some bits say together. A range that would wrap says nothing.
Fact make(int width, Wide low, Wide high, uint64_t zeros = 0, uint64_t ones = 0) {
  const uint64_t all = mask_of(width);
  const uint64_t sign = uint64_t{1} << (width - 1);
  Fact fact = Fact::any(width);
  if (low >= fact.low && high <= fact.high) fact = {width, int64_t(low), int64_t(high)};
  const uint64_t shared = ~mask_of(std::bit_width(uint64_t(fact.low ^ fact.high)));
  fact.zeros = (zeros | (shared & ~fact.low)) & all;
  fact.ones = (ones | (shared & fact.low)) & all;
  fact.low = std::max(fact.low, sign_extended(fact.ones | (fact.unknown() & sign), width));
  fact.high = std::min(fact.high, sign_extended(fact.ones | (fact.unknown() & ~sign), width));
  return fact;
}

Fact of_bits(int width, uint64_t zeros, uint64_t ones) {
  return make(width, INT64_MIN, INT64_MAX, zeros, ones);
}

Fact resized(const Fact& fact, int width, bool is_signed) {
  if (width <= fact.width || is_signed || fact.low >= 0)
    return make(width, fact.low, fact.high, fact.zeros, fact.ones);
  return make(width, 0, mask_of(fact.width), fact.zeros, fact.ones);
}

Fact either(const Fact& a, const Fact& b) {
  if (a.width > b.width) return either(resized(a, b.width, false), b);
  if (a.width < b.width) return either(b, a);
  return make(a.width, std::min(a.low, b.low), std::max(a.high, b.high), a.zeros & b.zeros,
              a.ones & b.ones);
}

int known_low_bits(const Fact& fact) { return std::countr_one(fact.zeros | fact.ones); }

Fact with_low_bits(int width, Wide low, Wide high, int count, uint64_t bits) {
  return make(width, low, high, ~bits & mask_of(count), bits & mask_of(count));
}

Fact sum(const Fact& a, const Fact& b) {
  return with_low_bits(a.width, Wide{a.low} + b.low, Wide{a.high} + b.high,
                       std::min(known_low_bits(a), known_low_bits(b)), a.ones + b.ones);
}

Fact product(const Fact& a, const Fact& b) {
  const auto [low, high] = std::minmax(
      {Wide{a.low} * b.low, Wide{a.low} * b.high, Wide{a.high} * b.low, Wide{a.high} * b.high});
  const int count = std::min(known_low_bits(a), known_low_bits(b));
  const int zeros = std::countr_one(a.zeros) + std::countr_one(b.zeros);
  return with_low_bits(a.width, low, high, std::max(count, zeros),
                       zeros > count ? 0 : a.ones * b.ones);
}

Fact shifted_right(const Fact& a, const Fact& count, bool is_signed) {
  if (!count.is_constant()) return a.low >= 0 ? make(a.width, 0, a.high) : Fact::any(a.width);
  const auto asked = static_cast<uint32_t>(count.low);
  if (!is_signed && asked >= uint32_t(a.width)) return Fact::exactly(a.width, 0);
  const int by = std::min<uint32_t>(asked, a.width - 1);
  if (is_signed || a.low >= 0)
    return make(a.width, a.low >> by, a.high >> by, a.zeros >> by, a.ones >> by);
  return of_bits(a.width, ~((mask_of(a.width) & ~a.zeros) >> by), a.ones >> by);
}

Fact bit_field(const Fact& a, const Fact& first, const Fact& length, bool is_signed) {
  if (!first.is_constant() || !length.is_constant() || first.low < 0 || length.low < 1 ||
      first.low + length.low > a.width)
    return Fact::any(a.width);
  return resized(of_bits(int(length.low), a.zeros >> first.low, a.ones >> first.low), a.width,
                 is_signed);
}

Fact truth(bool always, bool never) {
  return always || never ? Fact::exactly(1, always ? 1 : 0) : Fact::any(1);
}

Fact compare(std::string_view test, Fact a, Fact b, bool is_signed) {
  if (test == "eq" || test == "ne") {
    const bool same = a.is_constant() && b.is_constant() && a.low == b.low;
    const bool apart =
        a.high < b.low || b.high < a.low || ((a.ones & b.zeros) | (a.zeros & b.ones)) != 0;
    return test == "eq" ? truth(same, apart) : truth(apart, same);
  }
  if (!is_signed) {
    // Flipping the sign bits turns the unsigned order into the signed one.
    const Fact sign = Fact::exactly(a.width, uint64_t{1} << (a.width - 1));
    for (Fact* fact : {&a, &b}) {
      const Wide shift = fact->low >= 0 ? Wide{sign.low} : -Wide{sign.low};
      *fact = make(a.width, fact->low + shift, fact->high + shift);
    }
  }
  if (test == "gt" || test == "ge") std::swap(a, b);
  if (test == "lt" || test == "gt") return truth(a.high < b.low, a.low >= b.high);
  if (test == "le" || test == "ge") return truth(a.high <= b.low, a.low > b.high);
  return Fact::any(1);
}

/// The operations that read two sources of the instruction's own type.
Fact combine(const Statement& in, Fact a, Fact b, bool is_signed) {
  const int width = a.width;
  const bool natural = a.low >= 0 && b.low >= 0;
  if (in.name == "add") return sum(a, b);
  if (in.name == "sub") return sum(a, product(b, Fact::exactly(width, ~uint64_t{0})));
  if (in.name == "and") {
    const int64_t high = std::min(a.low >= 0 ? a.high : INT64_MAX, b.low >= 0 ? b.high : INT64_MAX);
    return make(width, a.low >= 0 || b.low >= 0 ? 0 : INT64_MIN, high, a.zeros | b.zeros,
                a.ones & b.ones);
  }
  if (in.name == "or") return of_bits(width, a.zeros & b.zeros, a.ones | b.ones);
  if (in.name == "xor")
    return of_bits(width, (a.zeros & b.zeros) | (a.ones & b.ones),
                   (a.zeros & b.ones) | (a.ones & b.zeros));
  if (in.is({"min", "max"})) {
    const Fact one = either(a, b);
    if (!is_signed && !natural) return one;
    const auto choose = [&](int64_t x, int64_t y) { return (x < y) == (in.name == "min") ? x : y; };
    return make(width, choose(a.low, b.low), choose(a.high, b.high), one.zeros, one.ones);
  }
  if (in.name == "div" && natural && b.low > 0) return make(width, a.low / b.high, a.high / b.low);
  if (in.name == "rem" && natural && b.low > 0) {
    return a.is_constant() && b.is_constant() ? Fact::exactly(width, a.low % b.low)
                                              : make(width, 0, std::min(a.high, b.high - 1));
  }
  return Fact::any(width);
}

}  // namespace

int width_of(Type type) { return type == Type::pred ? 1 : 8 * int(size_of(type)); }

uint64_t mask_of(int width) { return width >= 64 ? ~uint64_t{0} : (uint64_t{1} << width) - 1; }

Fact Fact::any(int width) { return {width, INT64_MIN >> (64 - width), INT64_MAX >> (64 - width)}; }

Fact Fact::exactly(int width, uint64_t bits) { return of_bits(width, ~bits, bits); }

uint64_t Fact::unknown() const { return mask_of(width) & ~(zeros | ones); }

bool Fact::admits(uint64_t bits) const {
  const int64_t value = sign_extended(bits, width);
  return value >= low && value <= high && (bits & zeros) == 0 && (bits & ones) == ones;
}

Fact Lookup::source(const Term& term, int width) const {
  if (term.kind == Term::Kind::integer)
    return Fact::exactly(width, width == 1 && term.value != 0 ? 1 : term.value);
  if (term.kind != Term::Kind::name || term.negated || term.value != 0) return Fact::any(width);
  Fact fact = facts(term.name);
  if (term.name == assumed) fact = Fact::exactly(fact.width, bits);
  return fact.width >= width ? resized(fact, width, false) : of_bits(width, fact.zeros, fact.ones);
}

Fact Lookup::result(const Statement& in) const {
  const Type type = in.type();
  const int width = width_of(type);
  const bool is_signed = ptx::is_signed(type);
  const int result_width =
      in.name == "setp" ? 1 : width_of(in.result_type()) * (in.has("wide") ? 2 : 1);
  const auto operand = [&](size_t i) { return source(in.operands[i], width); };
  // A load extends a small integer through its whole register.
  if (in.name == "ld" && width < 32 && (is_signed || type == Type::u8 || type == Type::u16))
    return resized(Fact::any(width), 64, is_signed);
  if (!is_pure(in) || in.operands[0].kind != Term::Kind::name) return Fact::any(64);
  if (is_float(type) || is_float(in.result_type()) || in.has("sat") || in.has("hi") ||
      in.has("relu")) {
    return Fact::any(result_width);
  }
  if (in.name == "mov") return operand(1);
  if (in.name == "cvt") return resized(operand(1), result_width, is_signed);
  if (in.name == "not")
    return make(width, ~operand(1).high, ~operand(1).low, operand(1).ones, operand(1).zeros);
  if (in.name == "neg") return product(operand(1), Fact::exactly(width, ~uint64_t{0}));
  if (in.name == "popc" || in.name == "clz") return make(32, 0, width);
  if (in.name == "selp") {
    const Fact chooses = source(in.operands[3], 1);
    return chooses.is_constant() ? operand(chooses.low != 0 ? 1 : 2)
                                 : either(operand(1), operand(2));
  }
  if (in.name == "setp" && in.operands.size() == 3)
    return compare(in.modifiers[0], operand(1), operand(2), is_signed);
  if (in.name == "mul" || in.name == "mad") {
    const Fact times = product(resized(operand(1), result_width, is_signed),
                               resized(operand(2), result_width, is_signed));
    return in.name == "mul" ? times : sum(times, source(in.operands[3], result_width));
  }
  if (in.name == "shr") return shifted_right(operand(1), source(in.operands[2], 32), is_signed);
  if (in.name == "bfe")
    return bit_field(operand(1), source(in.operands[2], 32), source(in.operands[3], 32), is_signed);
  if (in.name == "shl") {
    const Fact count = source(in.operands[2], 32);
    if (!count.is_constant()) return Fact::any(width);
    return product(operand(1),
                   Fact::exactly(width, uint32_t(count.low) < 64 ? uint64_t{1} << count.low : 0));
  }
  return in.is({"add", "sub", "and", "or", "xor", "min", "max", "div", "rem"})
             ? combine(in, operand(1), operand(2), is_signed)
             : Fact::any(result_width);
}

Facts::Facts(const Dataflow& flow, int index, const Statement& mutant,
             std::optional<ptx::Extent> thread) {
  constexpr std::string_view kThread[] = {"%tid.x", "%tid.y", "%tid.z"};
  const std::optional<ptx::Extent>& block = flow.function().required_threads;
  for (size_t axis = 0; axis < 3; ++axis) {
    if (block) known_[kThread[axis]] = make(32, 0, (*block)[axis] - 1);
    if (thread) known_[kThread[axis]] = Fact::exactly(32, (*thread)[axis]);
  }
  // A range that still grows after this many passes is a loop's counter, and is given up.
  constexpr int kPassesBeforeWidening = 2;
  bool grew = true;
  for (int pass = 0; std::exchange(grew, false); ++pass) {
    const bool widen = pass >= kPassesBeforeWidening;
    for (int i = 0; i < std::ssize(flow.function().body); ++i) {
      grew |= learn(flow.statement(i), flow.writes(i), widen);
      if (i == index) grew |= learn(mutant, flow.writes(i), widen);
    }
  }
}

bool Facts::learn(const Statement& instruction, const Dataflow::Registers& writes, bool widen) {
  bool grew = false;
  for (const std::string_view name : writes) {
    const Fact written = Lookup{*this}.result(instruction);
    const auto [slot, is_new] = known_.try_emplace(name, written);
    const Fact both = either(slot->second, written);
    const Fact& before = slot->second;
    if (!is_new && both.width == before.width && both.low >= before.low &&
        both.high <= before.high && (before.zeros & ~both.zeros) == 0 &&
        (before.ones & ~both.ones) == 0)
      continue;
    const uint64_t low_bits = mask_of(known_low_bits(both));
    slot->second = widen ? of_bits(both.width, both.zeros & low_bits, both.ones & low_bits) : both;
    grew = true;
  }
  return grew;
}

Fact Facts::operator()(std::string_view name) const {
  if (const auto found = known_.find(name); found != known_.end()) return found->second;
  if (name.starts_with("%tid.")) return make(32, 0, 1023);
  if (name.starts_with("%ntid.")) return make(32, 1, 1024);
  if (name.starts_with("%ctaid.")) return make(32, 0, INT32_MAX - 1);
  if (name.starts_with("%nctaid.")) return make(32, 1, INT32_MAX);
  return name == "%laneid" ? make(32, 0, 31) : Fact::any(64);
}

}  // namespace adjudge::properties::mutation
