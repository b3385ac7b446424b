// Branches, loops and jumps, as values that flow out of blocks.
#include <algorithm>

#include "device/codegen/builder.hpp"

namespace adjudge::codegen {
namespace {

// Variables of our own. Each jump sets its flag and the ones before it.
constexpr const char* kSkipping = "#skipping";  // the rest of this trip, or of the function
constexpr const char* kStopping = "#stopping";  // this loop
constexpr const char* kReturned = "#returned";
constexpr const char* kResult = "#result";
constexpr const char* kChoice = "#choice";

/// C++ compilers refuse more than 256 levels of braces.
constexpr size_t kMaxOpenBlocks = 120;

void substitute(Block& block, const std::map<ValueId, ValueId>& replacements) {
  const auto replace_in = [&](Values& values) {
    for (ValueId& id : values) {
      if (replacements.contains(id)) id = replacements.at(id);
    }
  };
  replace_in(block.yields);
  for_each_instruction(block, [&](Instruction& instruction) {
    replace_in(instruction.operands);
    for (Block& nested : instruction.blocks) replace_in(nested.yields);
  });
}

}  // namespace

/// Joins the variables of a branch's two sides, and gives the branch a result where they differ.
class Builder::Merger {
 public:
  Merger(Builder& builder, Instruction& branch, ValueId first_inner)
      : builder_(builder), branch_(branch), first_inner_(first_inner) {}

  Variables merge(const Variables& if_true, const Variables& if_false) {
    Variables merged;
    for (const auto& [name, operand] : if_true) {
      const auto other = if_false.find(name);
      merged[name] =
          other == if_false.end() ? one_sided(operand, true) : merge(operand, other->second);
    }
    for (const auto& [name, operand] : if_false) {
      if (!if_true.contains(name)) merged[name] = one_sided(operand, false);
    }
    for (const auto& [name, operand] : merged) builder_.name(operand, name);
    return merged;
  }

 private:
  /// The other side has returned, or leaves the variable undefined: any value will do there.
  Operand one_sided(const Operand& operand, bool is_true_side) {
    return map_leaves(operand, [&](ValueId id) {
      if (id < first_inner_ || builder_.function_[id].is_constant()) return id;
      const ValueId zero = builder_.zero(Type(builder_.function_[id].type)).id;
      return is_true_side ? merge(id, zero) : merge(zero, id);
    });
  }

  Operand merge(const Operand& a, const Operand& b) {
    if (a == b || !a.poison.empty()) return a;
    if (!b.poison.empty()) return b;
    const Values others = leaves_of(b);
    size_t next = 0;
    return map_leaves(a, [&](ValueId id) { return merge(id, others[next++]); });
  }

  ValueId merge(ValueId a, ValueId b) {
    const ValueId condition = branch_.operands[0];
    if (a == b) return a;
    if ((a == condition || a == builder_.flag(true).id) &&
        (b == condition || b == builder_.flag(false).id))
      return condition;
    const auto [result, is_new] = results_.try_emplace({a, b});
    if (is_new) {
      result->second = builder_.add_value({builder_.function_[a].type});
      branch_.results.push_back(result->second);
      branch_.blocks[0].yields.push_back(a);
      branch_.blocks[1].yields.push_back(b);
    }
    return result->second;
  }

  Builder& builder_;
  Instruction& branch_;
  ValueId first_inner_;
  std::map<std::pair<ValueId, ValueId>, ValueId> results_;
};

void Builder::clear_jumps() {
  for (const char* name : {kSkipping, kStopping, kReturned}) variables[name] = flag(false);
  variables.erase(kResult);
}

void Builder::jump(Exit exit) {
  variables[kSkipping] = flag(true);
  variables[kStopping] = flag(exit >= Exit::breaks);
  variables[kReturned] = flag(exit == Exit::returns);
}

void Builder::return_with(const Operand& result) {
  std::erase_if(variables, [&](const auto& variable) { return !lasting.contains(variable.first); });
  variables[kResult] = {.items = {result}};
  jump(Exit::returns);
}

void Builder::finish(const Type& result) {
  function_.block.yields =
      leaves_of(variables.contains(kResult) ? variables.at(kResult) : zero(result));
}

void Builder::build(Block& block, const Action& action) {
  if (open_.size() > kMaxOpenBlocks)
    lack("more than {} branches, loops and early exits are nested here", kMaxOpenBlocks);
  const syntax::Span outer_span = span;
  const syntax::Span outer_statement = statement;
  open_.push_back(&block);
  action();
  open_.pop_back();
  span = outer_span;
  statement = outer_statement;
  const auto is_set = [&](const char* name) { return variables.at(name) == flag(true); };
  block.exit = is_set(kReturned)   ? Exit::returns
               : is_set(kStopping) ? Exit::breaks
               : is_set(kSkipping) ? Exit::continues
                                   : Exit::none;
}

void Builder::branch(const Operand& condition, const Action& if_true, const Action& if_false) {
  if (const std::optional<int64_t> known = function_[condition.id].integer) {
    (*known != 0 ? if_true : if_false)();
    return;
  }
  Instruction branch{
      .op = Op::branch, .operands = {condition.id}, .span = span, .statement = statement};
  branch.blocks.resize(2);
  Merger merger(*this, branch, static_cast<ValueId>(function_.values.size()));
  Variables other = variables;
  build(branch.blocks[0], if_true);
  std::swap(other, variables);
  build(branch.blocks[1], if_false);
  variables = merger.merge(other, variables);
  open_.back()->body.push_back(std::move(branch));
}

Operand Builder::choose(const Operand& condition, const std::function<Operand()>& if_true,
                        const std::function<Operand()>& if_false) {
  if (const std::optional<int64_t> known = function_[condition.id].integer)
    return *known != 0 ? if_true() : if_false();
  const auto side = [&](const std::function<Operand()>& evaluate) {
    return [&] {
      const Operand value = evaluate();
      variables[kChoice] = value;
    };
  };
  branch(condition, side(if_true), side(if_false));
  Operand chosen = variables.extract(kChoice).mapped();
  for (const ValueId id : leaves_of(chosen)) {
    if (function_[id].name.starts_with(kChoice)) function_.values[id].name.clear();
  }
  return chosen;
}

void Builder::sequence(size_t count, const std::function<void(size_t)>& step, size_t first) {
  for (size_t i = first; i < count; ++i) {
    const Operand skipping = variables.at(kSkipping);
    if (skipping == flag(false)) {
      step(i);
      continue;
    }
    branch(
        skipping, [] {},
        [&] {
          clear_jumps();
          sequence(count, step, i);
        });
    return;
  }
}

Operand Builder::carry(Instruction& loop, const Operand& first, const Operand& current,
                       const Operand& next, std::map<ValueId, ValueId>& invariants) {
  const Values firsts = leaves_of(first);
  const Values nexts = leaves_of(next);
  size_t leaf = 0;
  return map_leaves(current, [&](ValueId parameter) {
    const size_t i = leaf++;
    if (nexts[i] == parameter) return invariants[parameter] = firsts[i];
    loop.operands.push_back(firsts[i]);
    loop.blocks[0].parameters.push_back(parameter);
    loop.blocks[0].yields.push_back(nexts[i]);
    loop.results.push_back(add_value({function_[parameter].type}));
    return loop.results.back();
  });
}

void Builder::loop(const Operand& limit, const std::map<std::string, Type>& assigned,
                   const std::function<void(const Operand&)>& body) {
  Instruction loop{.op = Op::loop, .operands = {limit.id}, .span = span, .statement = statement};
  Block& block = loop.blocks.emplace_back();
  const Operand trip = fresh(limit.type);
  name(trip, "trip");
  Variables outer = variables;
  for (const auto& [name, type] : assigned) {
    variables[name] = fresh(type);
    if (outer.contains(name)) variables[name].poison = outer[name].poison;
    this->name(variables[name], name);
    for (const ValueId id : leaves_of(variables[name])) block.parameters.push_back(id);
  }
  const Variables entry = variables;
  ++loops_;
  build(block, [&] { body(trip); });
  --loops_;

  block.parameters = {trip.id};
  block.yields = {variables.at(kStopping).id};
  loop.results = {fresh(limit.type).id};
  function_.values[loop.results[0]].name = "trips";
  std::map<ValueId, ValueId> invariants;
  for (const auto& [name, type] : assigned) {
    const Operand& current = entry.at(name);
    const Operand next = variables.contains(name) ? variables.at(name) : current;
    const bool was_set = outer.contains(name);
    if (was_set && !next.poison.empty() && read.contains(current.items.at(0).id))
      lack("after a trip of this loop, '{}' {}", name, next.poison);
    outer[name] = carry(loop, was_set ? outer[name] : zero(type), current, next, invariants);
    outer[name].poison = next.poison;
    this->name(outer[name], name);
  }
  if (variables.at(kReturned) != flag(false)) {
    for (const char* name : {kReturned, kResult}) {
      const Operand& next = variables.at(name);
      const auto zero_like = [&](ValueId id) { return zero(Type(function_[id].type)).id; };
      const auto fresh_like = [&](ValueId id) { return add_value({function_[id].type}); };
      outer[name] =
          carry(loop, map_leaves(next, zero_like), map_leaves(next, fresh_like), next, invariants);
      this->name(outer[name], name);
    }
    outer[kSkipping] = outer[kStopping] = outer[kReturned];
  }
  substitute(block, invariants);
  variables = std::move(outer);
  open_.back()->body.push_back(std::move(loop));
}

}  // namespace adjudge::codegen
