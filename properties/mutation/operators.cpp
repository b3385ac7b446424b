#include "properties/mutation/operators.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>

namespace adjudge::properties::mutation {
namespace {

using Form = Mutation::Form;
using ptx::Names;
using Swap = std::pair<std::string_view, std::string_view>;

constexpr Swap kOpcodes[] = {{"add", "sub"}, {"sub", "add"}, {"min", "max"}, {"max", "min"},
                             {"and", "or"},  {"or", "and"},  {"xor", "or"},  {"rem", "div"},
                             {"shl", "shr"}, {"sin", "cos"}, {"cos", "sin"}};
constexpr Swap kOperations[] = {{"any", "all"}, {"all", "any"}, {"up", "down"}, {"down", "up"},
                                {"bfly", "up"}, {"min", "max"}, {"max", "min"}, {"hi", "lo"}};
// These two go both ways.
constexpr Swap kNegations[] = {{"eq", "ne"},   {"lt", "ge"},   {"le", "gt"},  {"equ", "neu"},
                               {"ltu", "geu"}, {"leu", "gtu"}, {"num", "nan"}};
constexpr Swap kBoundaries[] = {{"lt", "le"}, {"gt", "ge"}, {"ltu", "leu"}, {"gtu", "geu"}};

constexpr Swap kWholeRoundings[] = {{"rmi", "rzi"}, {"rmi", "rni"}, {"rpi", "rzi"},
                                    {"rni", "rzi"}, {"rzi", "rni"}, {"rzi", "rmi"}};
constexpr Swap kFloatRoundings[] = {
    {"rn", "rz"}, {"rna", "rz"}, {"rz", "rn"}, {"rm", "rp"}, {"rp", "rm"}};
constexpr Swap kAxes[] = {
    {"%tid.x", "%tid.y"},       {"%tid.y", "%tid.x"},       {"%tid.z", "%tid.x"},
    {"%ntid.x", "%ntid.y"},     {"%ntid.y", "%ntid.x"},     {"%ntid.z", "%ntid.x"},
    {"%ctaid.x", "%ctaid.y"},   {"%ctaid.y", "%ctaid.x"},   {"%ctaid.z", "%ctaid.x"},
    {"%nctaid.x", "%nctaid.y"}, {"%nctaid.y", "%nctaid.x"}, {"%nctaid.z", "%nctaid.x"}};

/// An f32 keeps the 11 bits of an f16, and an f64 the 24 of an f32.
constexpr int kCutOfFloat = 13;
constexpr int kCutOfDouble = 29;

std::string_view bit_type(Type type) {
  if (type == Type::pred) return "pred";
  return size_of(type) == 8 ? "b64" : size_of(type) == 4 ? "b32" : "b16";
}

/// Twice the number; 1 in place of 0, an infinity or NaN.
template <class Real, class Bits>
uint64_t other_real(uint64_t bits) {
  const auto value = std::bit_cast<Real>(static_cast<Bits>(bits));
  return std::bit_cast<Bits>(value == 0 || !std::isfinite(value) ? Real{1} : 2 * value);
}

class Mutator {
 public:
  explicit Mutator(const Statement& instruction) : in_(instruction), type_(instruction.type()) {}

  std::vector<Mutation> all() && {
    operators();
    comparisons();
    constants();
    roundings();
    indices();
    effects();
    return std::move(found_);
  }

 private:
  bool is(Names opcodes) const { return in_.is(opcodes); }
  bool has(std::string_view modifier) const { return in_.has(modifier); }
  bool copies_async() const { return is({"cp"}) && (has("ca") || has("cg")); }

  /// Adds a copy of the instruction, for the caller to change.
  Statement& add(std::string_view kind, Form form = Form::replaced) {
    return found_.emplace_back(kind, form, in_).instruction;
  }

  Statement& rename(std::string_view opcode, Names without = {}) {
    Statement& changed = add("operator");
    changed.name = opcode;
    for (const std::string_view modifier : without) std::erase(changed.modifiers, modifier);
    return changed;
  }

  void swap_modifiers(std::string_view kind, std::span<const Swap> swaps, bool both_ways = false) {
    for (const auto& [from, to] : swaps) {
      if (has(from)) std::ranges::replace(add(kind).modifiers, from, to);
      if (both_ways && has(to)) std::ranges::replace(add(kind).modifiers, to, from);
    }
  }

  void operators() {
    for (const auto& [from, to] : kOpcodes) {
      if (in_.name == from) rename(to);
    }
    if (is({"vote", "shfl", "redux", "atom", "red", "mul"}))
      swap_modifiers("operator", kOperations);
    if (is({"shr"})) rename("shl").modifiers = {bit_type(type_)};
    if (is({"mul"}) && !has("wide") && !has("hi")) rename("add", {"lo"});
    if (is({"div"})) rename(is_float(type_) ? "mul" : "rem", {"approx", "full"});
    // Before sm_90, fma is all the arithmetic that bf16 has.
    if (is({"mad", "fma"}) && !is_bfloat(type_)) rename("mul").operands.pop_back();
    if (is({"neg", "abs", "not", "sqrt", "rsqrt", "rcp", "ex2", "lg2", "tanh"}) ||
        (is({"popc", "clz", "brev", "bfind"}) && size_of(type_) == 4)) {
      rename("mov").modifiers = {bit_type(type_)};
    }
    if (is({"selp"})) {
      std::vector<Term>& operands = add("operator").operands;
      std::swap(operands[1], operands[2]);
    }
    if (is({"cvt"}) && has("sat")) rename("cvt", {"sat"});
    if (is({"cvt"}) && size_of(in_.result_type()) > size_of(type_)) {
      if (type_ == Type::s8) add("operator").modifiers.back() = "u8";
      if (type_ == Type::s16) add("operator").modifiers.back() = "u16";
    }
  }

  void comparisons() {
    if (!is({"setp", "set"})) return;
    swap_modifiers("comparison", kNegations, true);
    // Against an integer constant, moving the constant already moves the boundary.
    if (in_.operands[2].kind != Term::Kind::integer)
      swap_modifiers("comparison", kBoundaries, true);
  }

  void constants() {
    size_t end = in_.operands.size();
    if (is({"shfl"})) {
      end = 3;  // The rest say which lanes take part.
    } else if (!is({"mov",  "add",  "sub", "mul",  "mad", "fma",  "div", "rem", "min",
                    "max",  "and",  "or",  "xor",  "shl", "shr",  "shf", "bfe", "bfi",
                    "prmt", "setp", "set", "selp", "st",  "atom", "red"})) {
      return;
    }
    for (size_t i = 1; i < end; ++i) {
      const auto change = [&](uint64_t value) { add("constant").operands[i].value = value; };
      const auto& term = in_.operands[i];
      if (term.kind == Term::Kind::real32) change(other_real<float, uint32_t>(term.value));
      if (term.kind == Term::Kind::real64) change(other_real<double, uint64_t>(term.value));
      if (term.kind != Term::Kind::integer) continue;
      if (type_ == Type::pred) {
        change(term.value == 0 ? 1 : 0);
        continue;
      }
      // A shift or a bit field has no negative count, and nothing divides by 0.
      const bool counts = i >= 2 && is({"shl", "shr", "bfe", "bfi", "shf"});
      const bool divides = i == 2 && is({"div", "rem"});
      if (!divides || term.value + 1 != 0) change(term.value + 1);
      if (!(counts && term.value == 0) && !(divides && term.value == 1)) change(term.value - 1);
    }
  }

  void roundings() {
    const bool arithmetic = is({"add", "sub", "mul", "fma", "mad", "div", "sqrt", "rcp"});
    if (is({"cvt"})) {
      swap_modifiers("rounding", kWholeRoundings);
      if (is_float(type_)) swap_modifiers("rounding", kFloatRoundings);
    } else if (arithmetic && !has("rn")) {
      swap_modifiers("rounding", kFloatRoundings);
    }
    if ((type_ == Type::f32 || type_ == Type::f64) &&
        (arithmetic || is({"rsqrt", "ex2", "lg2", "sin", "cos", "tanh"}))) {
      add("precision", Form::cut);
      found_.back().cut_bits = type_ == Type::f32 ? kCutOfFloat : kCutOfDouble;
    }
  }

  void indices() {
    for (const auto& [from, to] : kAxes) {
      if (is({"mov", "cvt"}) && in_.operands[1].name == from) add("index").operands[1].name = to;
    }
    if (has("param")) return;
    const bool whole_chunks = copies_async() || is({"ldmatrix"});
    const bool accesses = whole_chunks || is({"ld", "st", "atom", "red"});
    const uint64_t bytes = whole_chunks ? 16 : size_of(type_) * (has("v4") ? 4 : has("v2") ? 2 : 1);
    for (size_t i = 0; i < in_.operands.size(); ++i) {
      const Term& term = in_.operands[i];
      if (accesses && term.kind == Term::Kind::address)
        add("index").operands[i].parts[0].value += bytes;
      if (term.kind == Term::Kind::vector && term.parts.size() > 1 &&
          to_text(term.parts[0]) != to_text(term.parts[1])) {
        std::vector<Term>& parts = add("index").operands[i].parts;
        std::swap(parts[0], parts[1]);
      }
    }
    if (is({"ldmatrix"}) && has("trans")) std::erase(add("index").modifiers, "trans");
  }

  void effects() {
    if ((is({"st"}) && !has("param")) || copies_async()) add("store", Form::dropped);
    if (is({"atom", "red"})) {
      add("atomic", Form::dropped);
      if (has("add") && size_of(type_) >= 4 && !is_half(type_) && in_.guard.empty())
        add("atomic", Form::not_atomic);
    }
    if ((is({"bar", "barrier"}) && has("sync")) || is({"membar", "fence"}) ||
        (is({"cp"}) && (has("wait_all") || has("wait_group")))) {
      add("barrier", Form::dropped);
    }
  }

  const Statement& in_;
  Type type_;
  std::vector<Mutation> found_;
};

/// As an f32 variable in its place would, but for the range. A NaN stays as it is.
std::string rounded_to_float(const Statement& in) {
  return fmt::format(
      "{0}; {{ .reg .b64 bits; .reg .pred number; setp.num.f64 number, {1}, {1}; "
      "mov.b64 bits, {1}; add.s64 bits, bits, {2}; and.b64 bits, bits, {3}; "
      "@number mov.b64 {1}, bits; }}",
      to_text(in), to_text(in.operands[0]), int64_t{1} << (kCutOfDouble - 1),
      -(int64_t{1} << kCutOfDouble));
}

std::string without_atomicity(const Statement& in) {
  const std::string_view space = in.has("global") ? ".global" : in.has("shared") ? ".shared" : "";
  const size_t count = in.operands.size();
  return fmt::format(
      "{{ .reg .{0} old, sum; ld{1}.{0} old, {2}; add.{0} sum, old, {3}; st{1}.{0} {2}, sum; {4}}}",
      name_of(in.type()), space, to_text(in.operands[count - 2]), to_text(in.operands[count - 1]),
      in.name == "atom"
          ? fmt::format("mov.{} {}, old; ", bit_type(in.type()), to_text(in.operands[0]))
          : "");
}

}  // namespace

std::string Mutation::code() const {
  if (form == Form::dropped) return "";
  if (form == Form::not_atomic) return without_atomicity(instruction);
  if (form == Form::replaced) return to_text(instruction) + ";";
  if (cut_bits == kCutOfDouble && instruction.guard.empty()) return rounded_to_float(instruction);
  Statement mask = instruction;
  mask.name = "and";
  mask.modifiers = {bit_type(instruction.type())};
  mask.operands = {instruction.operands[0], instruction.operands[0],
                   Term{.value = ~uint64_t{0} << cut_bits}};
  return fmt::format("{}; {};", to_text(instruction), to_text(mask));
}

std::string Mutation::summary(const Statement& original) const {
  const std::string before = to_text(original, true);
  if (form == Form::dropped) return before + " -> dropped";
  if (form == Form::not_atomic) return before + " -> not atomic";
  if (form == Form::cut)
    return fmt::format("{} -> cut to {} bits", before, cut_bits == kCutOfFloat ? 11 : 24);
  const std::string after = to_text(instruction, true);
  if (after != before) return before + " -> " + after;
  size_t first = 0;
  while (first + 1 < original.operands.size() &&
         to_text(original.operands[first]) == to_text(instruction.operands[first]))
    ++first;
  return fmt::format("{} -> swapped at operand {}", before, first + 1);
}

std::vector<Mutation> mutations_of(const Statement& instruction) {
  if (instruction.kind != Statement::Kind::instruction) return {};
  return Mutator(instruction).all();
}

}  // namespace adjudge::properties::mutation
