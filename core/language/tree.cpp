#include "core/language/tree.hpp"

#include "core/language/tiles/tiles.hpp"

namespace adjudge::language {
namespace {

void add_variables_of(const Node& target, std::set<size_t>& variables) {
  if (target.is(Node::Kind::variable)) variables.insert(target.index);
  if (target.is_in_memory() || target.operands.empty()) return;
  const size_t parts = target.is(Node::Kind::record) ? target.operands.size() : 1;
  for (size_t i = 0; i < parts; ++i) add_variables_of(target[i], variables);
}

}  // namespace

bool Statement::jumps() const {
  if (kind != Kind::branch && kind != Kind::block)
    return kind == Kind::break_loop || kind == Kind::continue_loop;
  return std::ranges::any_of(body, &Statement::jumps) ||
         std::ranges::any_of(otherwise, &Statement::jumps);
}

std::set<size_t> Statement::assigned() const {
  std::set<size_t> variables;
  for_each([&](const Statement& each) {
    if (each.kind == Kind::for_loop) variables.insert(each.variable);
  });
  has([&](const Node& node) {
    if (node.is(Node::Kind::update)) add_variables_of(node[0], variables);
    for (size_t i = 1; node.is(Node::Kind::assignment) && i < node.operands.size(); ++i)
      add_variables_of(node[i], variables);
    return false;
  });
  return variables;
}

void Function::note_contents() {
  for (const Statement& statement : body) {
    statement.has([&](const Node& node) {
      if (node.is(Node::Kind::builtin)) primitives.insert(node.text);
      if (node.callee != nullptr)
        primitives.insert(node.callee->primitives.begin(), node.callee->primitives.end());
      is_cooperative = is_cooperative || language::is_cooperative(node);
      return false;
    });
  }
}

}  // namespace adjudge::language
