// Walks over a syntax tree. Each node comes before those within it.
#pragma once

#include "core/language/syntax/tree.hpp"

namespace adjudge::syntax {

template <class Visit>
void for_each_part(const Expression& expression, const Visit& visit) {
  visit(expression);
  for (const Expression& operand : expression.operands) for_each_part(operand, visit);
}

/// The expressions of a statement itself, without those of its blocks.
template <class Visit>
void for_each_part(const Statement& statement, const Visit& visit) {
  for (const Expression& target : statement.targets) for_each_part(target, visit);
  if (statement.value) for_each_part(*statement.value, visit);
}

template <class Visit>
void for_each_statement(const Statement& statement, const Visit& visit) {
  visit(statement);
  for (const Statement& inner : statement.body) for_each_statement(inner, visit);
  for (const Statement& inner : statement.otherwise) for_each_statement(inner, visit);
}

template <class Visit>
void for_each_statement(const std::vector<Statement>& block, const Visit& visit) {
  for (const Statement& statement : block) for_each_statement(statement, visit);
}

/// Whether it is written as a tuple or a list.
inline bool is_sequence(const Expression& expression) {
  return expression.kind == Expression::Kind::tuple || expression.kind == Expression::Kind::list;
}

/// The variable that an assignment to `target` changes or reaches through; empty if none.
inline std::string root_name(const Expression& target) {
  if (target.kind == Expression::Kind::attribute || target.kind == Expression::Kind::subscript)
    return root_name(target.operands[0]);
  return target.kind == Expression::Kind::name ? target.text : "";
}

/// "a.b.c", if it is a name or a chain of attributes of one; otherwise empty.
inline std::string dotted_name(const Expression& expression) {
  if (expression.kind == Expression::Kind::name) return expression.text;
  if (expression.kind != Expression::Kind::attribute) return "";
  const std::string base = dotted_name(expression.operands[0]);
  return base.empty() ? base : base + "." + expression.text;
}

/// Whether it is `mark`, as in `*x`, `**x` and `x for y in z`.
inline bool is_marked(const Expression& expression, std::string_view mark) {
  return expression.kind == Expression::Kind::unsupported && !expression.words.empty() &&
         expression.words[0] == mark;
}

inline bool is_definition(const Statement& statement) {
  return statement.kind == Statement::Kind::function ||
         statement.kind == Statement::Kind::class_type;
}

/// Calls `visit` on the statements that run in the scope of `statement`, itself first.
template <class Visit>
void for_each_in_scope(const Statement& statement, const Visit& visit) {
  visit(statement);
  if (is_definition(statement)) return;
  for (const auto* block : {&statement.body, &statement.otherwise}) {
    for (const Statement& inner : *block) for_each_in_scope(inner, visit);
  }
}

template <class Visit>
void for_each_in_scope(const std::vector<Statement>& block, const Visit& visit) {
  for (const Statement& statement : block) for_each_in_scope(statement, visit);
}

/// The names that an assignment to `target` binds: none for `a.b` or `a[i]`.
template <class Visit>
void for_each_bound_name(const Expression& target, const Visit& visit) {
  if (target.kind == Expression::Kind::name) visit(target.text);
  if (!is_sequence(target)) return;
  for (const Expression& item : target.operands) for_each_bound_name(item, visit);
}

/// Whether it is a `break` or `continue`, or has one that is not a nested loop's.
inline bool jumps(const Statement& statement) {
  if (statement.kind != Statement::Kind::branch) {
    return statement.kind == Statement::Kind::break_loop ||
           statement.kind == Statement::Kind::continue_loop;
  }
  for (const auto* block : {&statement.body, &statement.otherwise}) {
    for (const Statement& inner : *block) {
      if (jumps(inner)) return true;
    }
  }
  return false;
}

/// Whether it is a call of `NAME` or of `anything.NAME`.
inline bool calls(const Expression& expression, std::string_view name) {
  return expression.kind == Expression::Kind::call && expression.operands[0].text == name;
}

/// The decorator that is spelled `NAME`, `anything.NAME` or a call of those; null if none is.
inline const Expression* decorator_named(const Statement& definition, std::string_view name) {
  for (const Expression& decorator : definition.decorators) {
    if (decorator.text == name || calls(decorator, name)) return &decorator;
  }
  return nullptr;
}

}  // namespace adjudge::syntax
