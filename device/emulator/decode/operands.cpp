// Resolves the operands of a statement: registers, literals, symbols and addresses.
#include <algorithm>
#include <charconv>

#include "device/emulator/addresses.hpp"
#include "device/emulator/decode/decoder.hpp"
#include "device/emulator/instructions/instructions.hpp"

namespace adjudge::emulator {
namespace {

using Term = ptx::Term;

std::string quoted(std::string_view name) { return "'" + std::string(name) + "'"; }

/// Finds %r12 in a scope that declares %r<20>.
std::optional<Symbol> find_in_range(const Scope& scope, std::string_view name) {
  const size_t digits = name.find_last_not_of("0123456789") + 1;
  for (size_t split = digits; split < name.size(); ++split) {
    const auto found = scope.find(name.substr(0, split));
    uint32_t number = UINT32_MAX;
    std::from_chars(name.begin() + split, name.end(), number);
    if (found == scope.end() || number >= found->second.range) continue;
    Symbol symbol = found->second;
    symbol.index += number * symbol.elements;
    return symbol;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Symbol> Decoder::find(std::string_view name) const {
  if (name.size() > 2 && name.rbegin()[1] == '.') {
    std::optional<Symbol> vector = find(name.substr(0, name.size() - 2));
    const size_t part = std::string_view("xyzwrgba").find(name.back());
    if (!vector || vector->elements == 1 || part == name.npos || part % 4 >= vector->elements) {
      return std::nullopt;
    }
    vector->index += part % 4;
    vector->elements = 1;
    return vector;
  }
  for (size_t i = scopes_.size(); i-- > 0;) {
    const Scope& scope = scopes_[i].names;
    if (const auto symbol = find_in_range(scope, name)) return symbol;
    const auto found = scope.find(name);
    if (found != scope.end() && found->second.range == 0) return found->second;
  }
  const auto found = linker.globals.find(name);
  return found == linker.globals.end() ? std::nullopt : std::optional(found->second);
}

const Symbol& Decoder::symbol(const Term& term, Symbol::Kind kind) {
  constexpr std::string_view kKinds[] = {"register", "variable", "function", "label",
                                         "list of branch targets"};
  const std::string wanted(kKinds[size_t(kind)]);
  if (term.kind != Term::Kind::name) fail("expected the name of a " + wanted);
  const auto found = find(term.name);
  if (!found || found->kind != kind) fail(quoted(term.name) + " is not a declared " + wanted);
  return found_ = *found;
}

const Term& Decoder::term(size_t i) {
  if (i >= operand_count()) fail("too few operands");
  operands_used_ = std::max(operands_used_, i + 1);
  return statement_->operands[i];
}

size_t Decoder::count_of(const Term& term) const {
  if (term.kind == Term::Kind::vector) return term.parts.size();
  const auto found = term.kind == Term::Kind::name ? find(term.name) : std::nullopt;
  return found && found->elements > 1 ? found->elements : 0;
}

std::span<const Term> Decoder::elements(const Term& term, size_t count) {
  if (term.kind != Term::Kind::vector && count == 1) return {&term, 1};
  if (term.kind == Term::Kind::vector && term.parts.size() == count) return term.parts;
  if (count_of(term) == count) {
    std::vector<Term>& parts = parts_.emplace_back(count, term);
    for (size_t i = 0; i < count; ++i) {
      parts[i].name = part_names_.emplace_back(std::string(term.name) + '.' + "xyzw"[i]);
    }
    return parts;
  }
  fail("expected a vector of " + std::to_string(count) + " operands");
}

Operand Decoder::register_operand(const Symbol& symbol, const Term& term, Type type,
                                  bool loose) const {
  const uint32_t has = size_of(symbol.type);
  const uint32_t needs = size_of(type);
  if (has != needs && !(loose && has > needs && needs > 0)) {
    fail(quoted(term.name) + " is a ." + std::string(name_of(symbol.type)) + " register, where ." +
         std::string(name_of(type)) + " is needed");
  }
  if (symbol.elements > 1) fail(quoted(term.name) + " is a vector, where one value is needed");
  if (term.minus) fail("this operand cannot be negated with '-'");
  return {.offset = symbol.index, .width = width_of(symbol.type)};
}

Operand Decoder::shared_address(const Symbol& symbol, uint64_t offset) {
  return compute({.run = read_shared_address, .mode = symbol.index, .immediate = int64_t(offset)},
                 Width::word, {});
}

Operand Decoder::address_of(const Symbol& symbol, uint64_t offset, Width width) {
  linker.note_use(symbol, function);
  if (symbol.skewed) {
    const Operand address = shared_address(symbol, offset);
    return width == Width::word ? address : compute(widen_handler(false), width, {address});
  }
  if (!symbol.in_frame) return constant(symbol.address + offset, width);
  const Operand address = compute(add_handler(Width::wide), Width::wide,
                                  {frame_base(), constant(symbol.address + offset, Width::wide)});
  return width == Width::wide ? address : compute(narrow_handler(), width, {address});
}

Operand Decoder::source(const Term& term, Type type, bool loose) {
  const Width width = width_of(type);
  if (term.kind != Term::Kind::name) {
    const auto bits = ptx::literal_bits(term, type);
    if (!bits) fail("an operand is not a value of type ." + std::string(name_of(type)));
    return constant(type == Type::pred && *bits != 0 ? kAllLanes : *bits, width);
  }
  if (term.negated && type != Type::pred) fail("only a predicate can be negated with '!'");
  const auto symbol = find(term.name);
  if (!symbol) {
    if (const auto special = special_register(*this, term.name, width)) return *special;
    fail(quoted(term.name) + " is not declared");
  }
  if (symbol->kind == Symbol::Kind::reg) {
    Operand operand = register_operand(*symbol, term, type, loose);
    if (term.value != 0) {
      if (is_float(type) || type == Type::pred) fail("only an integer can have an offset");
      operand = compute(add_handler(operand.width), operand.width,
                        {operand, constant(term.value, operand.width)});
    }
    if (term.negated) return compute(not_handler(width), width, {operand}, Flow::moves);
    if (operand.width == width) return operand;
    return compute(narrow_handler(), width, {operand}, Flow::moves);
  }
  const bool has_address =
      symbol->kind == Symbol::Kind::variable || symbol->kind == Symbol::Kind::function;
  if (!has_address || size_of(type) < 4) fail(quoted(term.name) + " is not a value");
  return address_of(*symbol, term.value, width);
}

Operand Decoder::dest(const Term& term, Type type, bool loose) {
  if (term.name == "_") return temporary(width_of(type));
  if (term.negated || term.value != 0) fail("a destination cannot be negated, or have an offset");
  const Operand operand = register_operand(symbol(term, Symbol::Kind::reg), term, type, loose);
  if (operand.width == width_of(type)) return operand;
  extensions_.push_back({operand, temporary(Width::word), is_signed(type)});
  return extensions_.back().from;
}

Decoder::Operands Decoder::all_sources(size_t arity, Type type) {
  Operands operands;
  for (size_t i = 1; i <= arity; ++i) operands.push_back(source(i, type));
  return operands;
}

Decoder::Operands Decoder::sources(size_t i, size_t count, Type type, bool loose) {
  Operands operands;
  for (const Term& part : elements(term(i), count)) operands.push_back(source(part, type, loose));
  return operands;
}

Decoder::Operands Decoder::dests(size_t i, size_t count, Type type, bool loose) {
  Operands operands;
  for (const Term& part : elements(term(i), count)) operands.push_back(dest(part, type, loose));
  return operands;
}

uint64_t Decoder::integer(size_t i) {
  if (term(i).kind != Term::Kind::integer) fail("expected an integer constant");
  return term(i).value;
}

AddressOperand Decoder::address(size_t i, Space space) {
  if (term(i).kind != Term::Kind::address || term(i).parts.size() != 1) fail("expected [address]");
  return address(term(i).parts[0], space);
}

AddressOperand Decoder::address(const Term& inner, Space space) {
  const auto offset = int64_t(inner.value);
  if (inner.kind == Term::Kind::integer) return {constant(0, Width::wide), offset, space};
  const auto found = find(inner.name);
  if (found && found->kind == Symbol::Kind::reg) {
    if (size_of(found->type) < 4) fail(quoted(inner.name) + " is too narrow to hold an address");
    const Operand base{.offset = found->index, .width = width_of(found->type)};
    if (space == Space::param && function.entry && base.width == Width::word) {
      // A short pointer holds only the offset in its window.
      return {compute(widen_handler(false), Width::wide, {base}),
              int64_t(inner.value + window_base(kParameterWindow)), Space::generic};
    }
    // The address of a kernel's parameter is generic, and that of a function's is local.
    if (space == Space::param) space = function.entry ? Space::generic : Space::local;
    return {base, offset, space};
  }
  const Symbol variable = symbol(inner, Symbol::Kind::variable);
  if (space != Space::generic && space != variable.space) {
    fail(quoted(inner.name) + " is in another state space");
  }
  linker.note_use(variable, function);
  if (variable.skewed) return {shared_address(variable, 0), offset, Space::shared};
  if (variable.in_frame) return {frame_base(), int64_t(variable.address + offset), Space::local};
  return {constant(0, Width::wide), int64_t(variable.address + offset), variable.space};
}

}  // namespace adjudge::emulator
