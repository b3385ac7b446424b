#include "properties/mutation/flow.hpp"

#include <algorithm>
#include <set>

namespace adjudge::properties::mutation {
namespace {

using Kind = Statement::Kind;

void collect_names(const Term& term, Flow::Names& names) {
  if (term.kind == Term::Kind::name) names.push_back(term.name);
  for (const Term& part : term.parts) collect_names(part, names);
}

bool holds(const Flow::Names& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

/// Whether an inner scope declares a name that is already in use around it.
bool hides_a_name(const ptx::Function& function) {
  std::vector<std::set<std::string_view>> scopes(1);
  for (const Statement& statement : function.body) {
    if (statement.kind == Kind::open) scopes.emplace_back();
    if (statement.kind == Kind::close) scopes.pop_back();
    if (statement.kind != Kind::declaration) continue;
    const std::string_view name = function.variables[statement.variable].name;
    const std::string_view stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
    for (const auto& scope : scopes) {
      if (scope.contains(name) || scope.contains(stem)) return true;
    }
    scopes.back().insert(name);
  }
  return false;
}

}  // namespace

bool is_one_of(const Statement& instruction, std::initializer_list<std::string_view> opcodes) {
  return instruction.kind == Kind::instruction &&
         std::ranges::find(opcodes, instruction.name) != opcodes.end();
}

bool is_pure(const Statement& instruction) {
  return !has_modifier(instruction, "cc") &&
         is_one_of(instruction,
                   {"mov",   "cvt",  "cvta", "add",      "sub",  "mul",   "mad",  "fma", "div",
                    "rem",   "neg",  "abs",  "min",      "max",  "and",   "or",   "xor", "not",
                    "shl",   "shr",  "shf",  "bfe",      "bfi",  "prmt",  "popc", "clz", "brev",
                    "bfind", "setp", "set",  "selp",     "sqrt", "rsqrt", "rcp",  "ex2", "lg2",
                    "sin",   "cos",  "tanh", "copysign", "testp"});
}

Flow::Flow(const ptx::Function& function)
    : function_(function), nodes_(function.body.size()), understood_(!hides_a_name(function)) {
  std::map<std::string_view, uint32_t> labels;
  for (uint32_t i = 0; i < size(); ++i) {
    const Statement& in = statement(i);
    if (in.kind == Kind::targets || (in.kind == Kind::label && !labels.emplace(in.name, i).second))
      understood_ = false;
  }
  for (uint32_t i = 0; i < size(); ++i) {
    const Statement& in = statement(i);
    Node& node = nodes_[i];
    if (is_one_of(in, {"bra"})) node.next.push_back(labels[in.operands[0].name]);
    const bool leaves = is_one_of(in, {"bra", "ret", "exit", "trap"}) && in.guard.empty();
    if (!leaves && i + 1 < size()) node.next.push_back(i + 1);
    for (const uint32_t next : node.next) nodes_[next].previous.push_back(i);
    if (in.kind != Kind::instruction) continue;

    if (!in.guard.empty()) node.reads.push_back(in.guard);
    for (size_t at = 0; at < in.operands.size(); ++at) {
      const bool first = at == 0 && in.operands[0].kind != Term::Kind::address;
      if (first) collect_names(in.operands[at], node.writes);
      // Of an instruction that is not known to write its first operand, that may be either.
      if (!first || !(is_pure(in) || is_one_of(in, {"ld", "tex", "shfl", "vote", "atom"})))
        collect_names(in.operands[at], node.reads);
    }
    for (const std::string_view name : node.writes) writers_[name].push_back(i);
  }
}

const std::vector<uint32_t>& Flow::writers(std::string_view name) const {
  static const std::vector<uint32_t> kNone;
  const auto found = writers_.find(name);
  return found == writers_.end() ? kNone : found->second;
}

void Flow::walk(uint32_t from, bool forward, const std::function<bool(uint32_t)>& visit) const {
  std::vector<bool> seen(size());
  std::vector<uint32_t> pending{from};
  while (!pending.empty()) {
    const Node& at = nodes_[pending.back()];
    pending.pop_back();
    for (const uint32_t index : forward ? at.next : at.previous) {
      if (seen[index]) continue;
      seen[index] = true;
      if (visit(index)) pending.push_back(index);
    }
  }
}

std::vector<uint32_t> Flow::readers(uint32_t writer, std::string_view name) const {
  std::vector<uint32_t> found;
  walk(writer, true, [&](uint32_t index) {
    const Node& at = nodes_[index];
    const bool reads = holds(at.reads, name);
    if (reads) found.push_back(index);
    // A guarded write may leave the value in place, and so may one that is not certain.
    return !holds(at.writes, name) || !statement(index).guard.empty() ||
           (reads && !is_pure(statement(index)));
  });
  return found;
}

}  // namespace adjudge::properties::mutation
