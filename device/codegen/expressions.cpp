// Lowering expressions and assignments.
#include <utility>

#include "device/codegen/builtins.hpp"
#include "device/codegen/lowering.hpp"

namespace adjudge::codegen {

Operand Lowering::value_of(const Node& node) {
  const Operand reference = reference_to(node);
  const syntax::Span outer = std::exchange(builder_.span, node.where);
  Operand value = load(builder_, reference);
  builder_.span = outer;
  return value;
}

Operand Lowering::reference_to(const Node& node) {
  const syntax::Span outer = std::exchange(builder_.span, node.where);
  Operand operand = language::at(node.where, source_.name, [&] { return evaluate(node); });
  builder_.span = outer;
  return operand;
}

std::vector<Operand> Lowering::operands_of(const Node& node, size_t first) {
  return node.map_operands([&](const Node& operand) { return value_of(operand); }, first);
}

Operand Lowering::variable(const std::string& name) {
  const auto found = builder_.variables.find(name);
  if (found == builder_.variables.end()) refuse("'{}' has no value here", name);
  if (!found->second.poison.empty()) lack("'{}' {}", name, found->second.poison);
  if (!found->second.items.empty()) builder_.read.insert(found->second.items[0].id);
  return found->second;
}

Operand Lowering::evaluate(const Node& node) {
  if (selects_in_tile(node)) return read_in_tile(node);
  switch (node.kind) {
    case Node::Kind::omitted:
      return {};
    case Node::Kind::constant:
      return node.type.is_number() ? builder_.constant(node.type, node.components) : Operand{};
    case Node::Kind::zero:
      return builder_.zero(node.type);
    case Node::Kind::variable:
      return variable(source_.variables[node.index].name);
    case Node::Kind::field:
    case Node::Kind::subscript: {
      const Operand base = reference_to(node[0]);
      return select(builder_, base, {&node, operands_of(node, 1)});
    }
    case Node::Kind::slice:
    case Node::Kind::record:
      return {.type = node.type, .items = operands_of(node)};
    case Node::Kind::negation: {
      const Operand truth = builder_.truth(value_of(node[0]));
      const std::optional<int64_t> known = builder_.integer_of(truth);
      return known ? builder_.flag(*known == 0)
                   : builder_.emit(Op::compute, {"!$0"}, {truth}, node.type);
    }
    case Node::Kind::logical: {
      Operand left = builder_.truth(value_of(node[0]));
      const std::function<Operand()> first = [&] { return left; };
      const std::function<Operand()> second = [&] { return builder_.truth(value_of(node[1])); };
      return node.text == "and" ? builder_.choose(left, second, first)
                                : builder_.choose(left, first, second);
    }
    case Node::Kind::conditional:
      return builder_.choose(
          builder_.truth(value_of(node[0])), [&] { return value_of(node[1]); },
          [&] { return value_of(node[2]); });
    case Node::Kind::compare:
      return comparison(node, value_of(node[0]), 0);
    case Node::Kind::builtin:
      if (node.text.starts_with("atomic_")) {
        const Operand place = reference_to(node[0]);
        std::vector<Operand> operands = operands_of(node, 1);
        operands[0] = place;
        return apply(node, operands);
      }
      return apply(node, operands_of(node));
    case Node::Kind::call: {
      const auto has_tiles = [](const auto& argument) { return holds_tiles(argument->type); };
      if (std::ranges::any_of(node.operands, has_tiles) || uses_.leads_to_store(node))
        return call_with_tiles(node);
      return apply(node, operands_of(node));
    }
    case Node::Kind::assignment: {
      if (!node.overwrites && node[1].is(Node::Kind::variable) && selects_in_tile(node[1])) {
        bind_view(node[1].index, node[0]);
        return {};
      }
      Operand value = value_if_running(node[0]);
      for (size_t i = 1; i < node.operands.size(); ++i)
        node.overwrites ? overwrite(node[i], value) : assign(node[i], value);
      return value;
    }
    case Node::Kind::update:
      update(node);
      return {};
    case Node::Kind::refused:
      break;
  }
  throw *node.refusal;
}

std::shared_ptr<const Function> Lowering::callee_of(const Node& node) {
  if (node.callee->has_custom_gradient)
    lack("'{}' has a wp.func_grad, which is not supported", node.callee->name);
  std::shared_ptr<const Function> callee = unit_.lower(*node.callee);
  Function& caller = builder_.function();
  caller.headers.insert(callee->headers.begin(), callee->headers.end());
  caller.block_size = std::max(caller.block_size, callee->block_size);
  caller.shared_bytes = std::max(caller.shared_bytes, callee->shared_bytes);
  return callee;
}

Operand Lowering::apply(const Node& node, const std::vector<Operand>& operands) {
  const std::shared_ptr<const Function> callee = node.callee != nullptr ? callee_of(node) : nullptr;
  if (node.is(Node::Kind::builtin))
    return lower_primitive({builder_, node, operands, unit_.block_size, callee});
  return builder_.emit({.op = Op::call, .callee = callee}, operands, node.type);
}

Operand Lowering::comparison(const Node& chain, const Operand& left, size_t link) {
  const Operand right = value_of(chain[link + 1]);
  Operand holds = compare(builder_, chain.signs[link], left, right);
  if (link + 1 == chain.signs.size()) return holds;
  return builder_.choose(
      holds, [&] { return comparison(chain, right, link + 1); }, [&] { return holds; });
}

Lowering::Target Lowering::target_of(const Node& node) {
  if (!node.is(Node::Kind::field) && !node.is(Node::Kind::subscript))
    return {reference_to(node),
            node.is(Node::Kind::variable) ? source_.variables[node.index].name : ""};
  Target target = target_of(node[0]);
  target.steps.push_back({&node, operands_of(node, 1)});
  target.current = language::at(node.where, source_.name, [&] {
    return select(builder_, target.current, target.steps.back());
  });
  return target;
}

void Lowering::write(const Target& target, const Operand& value) {
  if (target.current.is_place()) return store(builder_, target.current, value);
  std::vector<Operand> wholes{builder_.variables.at(target.variable)};
  for (const Step& step : target.steps) wholes.push_back(select(builder_, wholes.back(), step));
  Operand changed = value;
  for (size_t i = target.steps.size(); i-- > 0;)
    changed = replace(builder_, wholes[i], target.steps[i], changed);
  builder_.name(changed, target.variable);
  builder_.variables[target.variable] = changed;
}

void Lowering::assign(const Node& target, const Operand& value) {
  if (target.is(Node::Kind::record)) {
    for (size_t i = 0; i < value.items.size(); ++i) assign(target[i], value.items[i]);
  } else if (target.is_in_tile()) {
    store_element(target, "exch", value);
  } else if (target.is(Node::Kind::variable)) {
    if_running([&] { set_variable(target.index, value); });
  } else if (!target.is(Node::Kind::omitted)) {
    if_running([&] {
      const Target resolved = target_of(target);
      builder_.span = target.where;
      write(resolved, value);
    });
  }
}

void Lowering::update(const Node& node) {
  if (node[0].is_in_tile()) {
    const bool is_atomic = !node.text.empty();
    return store_element(node[0], is_atomic ? node.text : "exch",
                         value_if_running(is_atomic ? node[1][1] : node[1]));
  }
  const Target target = target_of(node[0]);
  std::vector<Operand> operands = operands_of(node[1], 1);
  builder_.span = node[0].where;
  if (!node.text.empty() && atomic(builder_, node.text, {target.current, operands[1]})) return;
  operands[0] = load(builder_, target.current);
  write(target, apply(node[1], operands));
}

}  // namespace adjudge::codegen
