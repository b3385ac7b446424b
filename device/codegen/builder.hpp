// Builds one function in single-assignment form, and tracks which value each variable holds.
#pragma once

#include <functional>
#include <map>

#include "device/codegen/object.hpp"

namespace adjudge::codegen {

class Builder {
 public:
  using Action = std::function<void()>;

  explicit Builder(Function& function);

  Function& function() { return function_; }
  /// What new instructions are said to come from.
  syntax::Span span;
  syntax::Span statement;
  std::map<std::string, Object> variables;

  // Values.

  /// New values that no instruction defines yet: one, or one for each field.
  Object fresh(const Type& type);
  Object zero(const Type& type);
  /// A literal, converted to this type.
  Object constant(Scalar scalar, const Object& literal);
  Object index(int64_t value) { return constant(Scalar::i32, Object::of_integer(value)); }
  /// A constant that is written as this C++.
  Object verbatim(const Type& type, const std::string& literal);
  /// Gives a literal its default type. Refuses what cannot be a value in a kernel.
  Object runtime(const Object& object);
  /// The object as a value of this type, if it is one, or is a literal of the same class.
  std::optional<Object> adapt(const Object& object, const Type& type);
  /// A constant scalar as the literal that it is; anything else as it comes.
  Object folded(const Object& object) const;
  /// Whether it is not zero, or for an array, not null.
  Object truth(const Object& object);
  /// Names those of its values that have no name yet.
  void name(const Object& object, const std::string& name);

  // Instructions.

  Object emit(Op op, Rule rule, const std::vector<Object>& operands, const Type& result);
  /// For any number of results, or a call.
  std::vector<Object> emit(Instruction instruction, const std::vector<Object>& operands,
                           const std::vector<Type>& results);
  /// Like `emit`, but where the operand is defined, and once for all uses.
  Object emit_at_definition(Rule rule, const Object& operand, const Type& result);
  void include(const std::string& header) { function_.headers.insert(header); }

  // Control flow. A jump sets flags, and what follows it is built under a branch on them.

  /// Builds only one side if the condition is constant.
  void branch(const Object& condition, const Action& if_true, const Action& if_false);
  /// The value of one of two expressions.
  Object choose(const Object& condition, const std::function<Object()>& if_true,
                const std::function<Object()>& if_false);
  /// Builds step(0), step(1) and so on, each for the paths that have not jumped yet.
  void sequence(size_t count, const std::function<void(size_t)>& step, size_t first = 0);
  /// `assigned` names at least the variables that the body changes. It gets the trip's number.
  void loop(const Object& limit, const std::set<std::string>& assigned,
            const std::function<void(const Object&)>& body);
  void jump(Exit exit);
  void return_with(const std::vector<Object>& results);
  bool in_loop() const { return loops_ > 0; }
  /// Ends the function.
  void finish();

  /// Tiles that are transposed views of others, to the tile of each.
  std::map<ValueId, ValueId> views;

 private:
  using Variables = std::map<std::string, Object>;
  class Merger;

  ValueId add_value(Value value);
  Object fresh_like(const Object& model);
  Object zero_like(const Object& model);
  Object flag(bool value) { return constant(Scalar::boolean, Object::of_bool(value)); }
  void clear_jumps();
  void build(Block& block, const Action& action);
  /// The value that an unset variable has when a trip starts, now that its type is known.
  Object settle(const Object& unset, const Object& model);
  Object carry(Instruction& loop, const Object& first, const Object& current, const Object& next,
               std::map<ValueId, ValueId>& invariants);

  Function& function_;
  std::vector<Block*> open_;
  std::map<std::string, ValueId> constants_;
  std::map<ValueId, Object> at_definitions_;
  std::vector<std::optional<Object>> settled_;
  int loops_ = 0;
};

/// The same structure with each value replaced, in order.
Object map_leaves(Object object, const std::function<ValueId(ValueId)>& replace);

}  // namespace adjudge::codegen
