// Builds one function in single-assignment form, and tracks which value each variable holds.
#pragma once

#include <functional>
#include <map>

#include "core/language/builtins.hpp"
#include "device/codegen/ir.hpp"

namespace adjudge::codegen {

using language::lack;
using language::Node;
using language::refuse;

/// What an expression stands for: one value, or the fields of an aggregate or parts of a slice.
struct Operand {
  Type type;
  ValueId id = -1;
  std::vector<Operand> items;
  std::string poison;  ///< Of a variable that may not be read: why.

  /// An element of an array that has not been loaded.
  bool is_place() const { return type.is(Type::Kind::array) && type.rank == 0; }
  bool operator==(const Operand&) const = default;
};

class Builder {
 public:
  using Action = std::function<void()>;

  explicit Builder(Function& function);

  Function& function() { return function_; }
  /// What new instructions are said to come from.
  syntax::Span span;
  syntax::Span statement;
  std::map<std::string, Operand> variables;

  // Values.

  /// New values that no instruction defines yet: one, or one for each field.
  Operand fresh(const Type& type);
  Operand zero(const Type& type);
  Operand constant(const Type& number, const std::vector<language::Component>& components);
  Operand index(int64_t value) { return constant(Type::of(Scalar::i32), {{.integer = value}}); }
  Operand flag(bool value) {
    return constant(Type::of(Scalar::boolean), {{.integer = value ? 1 : 0}});
  }
  /// A constant that is written as this C++.
  Operand verbatim(const Type& type, const std::string& literal);
  /// Of a constant integer or bool.
  std::optional<int64_t> integer_of(const Operand& operand) const {
    return operand.id < 0 ? std::nullopt : function_[operand.id].integer;
  }
  /// Whether it is not zero, or for an array, not null.
  Operand truth(const Operand& operand);
  /// Names those of its values that have no name yet.
  void name(const Operand& operand, const std::string& name);

  // Instructions.

  Operand emit(Op op, Rule rule, const std::vector<Operand>& operands, const Type& result);
  Operand emit(Instruction instruction, const std::vector<Operand>& operands, const Type& result);
  /// Like `emit`, but where the operand is defined, and once for all uses.
  Operand emit_at_definition(Rule rule, const Operand& operand, const Type& result);
  /// Has `emit_at_definition` give `known` for a value.
  void know_at_definition(ValueId id, const Operand& known) { at_definitions_[id] = known; }
  void use_shared(int bytes) { function_.shared_bytes = std::max(function_.shared_bytes, bytes); }
  void include(const std::string& header) { function_.headers.insert(header); }

  // Control flow. A jump sets flags, and what follows it is built under a branch on them.

  /// Builds only one side if the condition is constant.
  void branch(const Operand& condition, const Action& if_true, const Action& if_false);
  /// The value of one of two expressions.
  Operand choose(const Operand& condition, const std::function<Operand()>& if_true,
                 const std::function<Operand()>& if_false);
  /// Builds step(0), step(1) and so on, each for the paths that have not jumped yet.
  void sequence(size_t count, const std::function<void(size_t)>& step, size_t first = 0);
  /// `assigned` has at least the variables that the body changes. It gets the trip's number.
  void loop(const Operand& limit, const std::map<std::string, Type>& assigned,
            const std::function<void(const Operand&)>& body);
  void jump(Exit exit);
  void return_with(const Operand& result);
  bool in_loop() const { return loops_ > 0; }
  /// Ends the function.
  void finish(const Type& result);

  /// The variables that outlast a `return`.
  std::set<std::string> lasting;
  /// Variables' values that have been read, for loops to tell whether poison matters.
  std::set<ValueId> read;

 private:
  using Variables = std::map<std::string, Operand>;
  class Merger;

  ValueId add_value(Value value);
  void clear_jumps();
  void build(Block& block, const Action& action);
  Operand carry(Instruction& loop, const Operand& first, const Operand& current,
                const Operand& next, std::map<ValueId, ValueId>& invariants);

  Function& function_;
  std::vector<Block*> open_;
  std::map<std::string, ValueId> constants_;
  std::map<ValueId, Operand> at_definitions_;
  int loops_ = 0;
};

/// The values in it, in order.
Values leaves_of(const Operand& operand);
/// The same structure with each value replaced, in order.
Operand map_leaves(Operand operand, const std::function<ValueId(ValueId)>& replace);

}  // namespace adjudge::codegen
