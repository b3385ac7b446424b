#include "device/ptx/dataflow.hpp"

#include "device/ptx/parser.hpp"

namespace adjudge::ptx {
namespace {

void collect_names(const Term& term, std::vector<std::string_view>& names) {
  if (term.kind == Term::Kind::name) names.push_back(term.name);
  for (const Term& part : term.parts) collect_names(part, names);
}

/// Whether an inner scope declares a name that is already in use around it.
bool hides_a_name(const Function& function) {
  using enum Statement::Kind;
  std::vector<std::set<std::string_view>> scopes(1);
  for (const Statement& statement : function.body) {
    if (statement.kind == open) scopes.emplace_back();
    if (statement.kind == close) scopes.pop_back();
    if (statement.kind != declaration) continue;
    const std::string_view name = function.variables[statement.variable].name;
    const std::string_view stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
    for (const auto& scope : scopes) {
      if (scope.contains(name) || scope.contains(stem)) return true;
    }
    scopes.back().insert(name);
  }
  return false;
}

/// A generic address may be global.
bool flushes(const Statement& in) {
  return in.is({"atom", "red"}) && in.has("add") && in.type() == Type::f32 &&
         !in.has_any({"shared", "shared::cta", "shared::cluster"});
}

}  // namespace

bool is_pure(const Statement& instruction) {
  return !instruction.has("cc") &&
         instruction.is({"mov",  "cvt", "cvta", "add",  "sub",      "mul",  "mad",
                         "fma",  "div", "rem",  "neg",  "abs",      "min",  "max",
                         "and",  "or",  "xor",  "not",  "shl",      "shr",  "shf",
                         "bfe",  "bfi", "prmt", "popc", "clz",      "brev", "bfind",
                         "setp", "set", "selp", "sqrt", "rsqrt",    "rcp",  "ex2",
                         "lg2",  "sin", "cos",  "tanh", "copysign", "testp"});
}

Dataflow::Dataflow(const Function& function)
    : function_(function), understood_(!hides_a_name(function)), graph_(link()) {
  for (const Statement& in : function.body) {
    Registers& read = reads_.emplace_back();
    Registers& written = writes_.emplace_back();
    if (in.kind != Statement::Kind::instruction) continue;
    if (!in.guard.empty()) read.push_back(in.guard);
    for (size_t at = 0; at < in.operands.size(); ++at) {
      const bool first = at == 0 && in.operands[0].kind != Term::Kind::address;
      if (first) collect_names(in.operands[at], written);
      // Of an instruction that is not known to write its first operand, that may be either.
      if (!first || !(is_pure(in) || in.is({"ld", "tex", "shfl", "vote", "atom"})))
        collect_names(in.operands[at], read);
    }
    for (const std::string_view name : written) writers_[name].push_back(int(writes_.size()) - 1);
  }
}

Graph Dataflow::link() {
  const int size = int(function_.body.size());
  std::map<std::string_view, int> labels;
  for (int i = 0; i < size; ++i) {
    const Statement& in = statement(i);
    if (in.kind == Statement::Kind::label) understood_ &= labels.emplace(in.name, i).second;
    if (in.kind == Statement::Kind::targets) understood_ = false;
  }
  const auto exits_of = [&](int i) -> Graph::Exits {
    const Statement& in = statement(i);
    return {in.is({"bra"}) ? labels[in.operands.at(0).name] : Graph::kNone,
            !in.is({"bra", "ret", "exit", "trap"}) || !in.guard.empty()};
  };
  return {size, exits_of};
}

const std::vector<int>& Dataflow::writers(std::string_view name) const {
  static const std::vector<int> kNone;
  const auto found = writers_.find(name);
  return found == writers_.end() ? kNone : found->second;
}

std::vector<int> Dataflow::readers(int writer, std::string_view name) const {
  std::vector<int> found;
  graph_.walk(writer, true, [&](int index) {
    const bool is_read = std::ranges::count(reads_[index], name) > 0;
    if (is_read) found.push_back(index);
    // A guarded write may leave the value in place, and so may one that is not certain.
    return std::ranges::count(writes_[index], name) == 0 || !statement(index).guard.empty() ||
           (is_read && !is_pure(statement(index)));
  });
  return found;
}

std::set<std::string_view> names_reached(const Unit& unit, std::string_view function) {
  std::map<std::string_view, std::vector<std::string_view>> named_by;
  for (const Variable& variable : unit.variables) {
    for (const Term& term : variable.initial) collect_names(term, named_by[variable.name]);
  }
  for (const Function& caller : unit.functions) {
    for (const Statement& in : caller.body) {
      for (const Term& term : in.operands) collect_names(term, named_by[caller.name]);
    }
  }
  std::set<std::string_view> reached;
  for (std::vector pending{function}; !pending.empty();) {
    reached.insert(pending.back());
    const auto named = named_by.extract(pending.back());
    pending.pop_back();
    if (named) pending.insert(pending.end(), named.mapped().begin(), named.mapped().end());
  }
  return reached;
}

bool uses_flushing_atomics(std::string_view text, std::string_view entry) try {
  const Unit unit = parse(text);
  const std::set<std::string_view> reached = names_reached(unit, entry);
  return std::ranges::any_of(unit.functions, [&](const Function& function) {
    return reached.contains(function.name) &&
           (!function.error.empty() || std::ranges::any_of(function.body, flushes));
  });
} catch (const Error&) {
  return true;
}

}  // namespace adjudge::ptx
