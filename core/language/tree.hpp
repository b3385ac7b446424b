// The typed tree of a kernel, which the compiler lowers and the reference interprets. Names,
// overloads and keywords are resolved, and host code is gone. Nothing of the kernel's own run is
// worked out: no arithmetic, and no position in an array or a vector.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/language/refusal.hpp"
#include "core/language/type.hpp"
#include "core/ops/math/builtins.hpp"

namespace adjudge::language {

struct Function;

/// One scalar of a constant, whose type says which member counts. A real has all the digits that
/// were written.
struct Component {
  double real = 0;
  int64_t integer = 0;
};

/// An expression. A condition is a scalar or an array, and holds unless it is zero or empty.
struct Node {
  enum class Kind : uint8_t {
    omitted,      ///< An open end of a slice, or a target that drops its value.
    constant,     ///< `components`. A string is `text`, and has no type.
    zero,         ///< Of any type.
    variable,     ///< Function::variables[index]
    field,        ///< Field `index` of the struct or tuple [0].
    subscript,    ///< [0] at [1], [2]...: in an array, a tile or a number. `v.x` is one too.
    slice,        ///< [0]:[1]:[2], only as an index. In a number, its parts are constants.
    record,       ///< A struct or a tuple of the operands.
    negation,     ///< not [0]
    logical,      ///< [0] text [1], with `and` or `or`. `index` is how deep [1] is written.
    conditional,  ///< [1] if [0] else [2]
    compare,      ///< [0] signs[0] [1] signs[1] [2]..., each pair converted as in C.
    builtin,      ///< The primitive `text`. See builtins.hpp.
    call,         ///< Of `callee`, with an operand for each parameter.
    assignment,   ///< Gives [0] to [1], [2]... and yields it. A `record` there unpacks.
    /// [0] = [1], a builtin or a call whose first operand is [0], which is located only once. If
    /// the atomic `text` can do that in memory, with the second operand of [1], it is named.
    update,
    refused,  ///< It could not be checked. That matters only if it is compiled or reached.
  };

  Kind kind = Kind::omitted;
  Type type;
  std::string text;
  std::vector<std::shared_ptr<Node>> operands;
  size_t index = 0;
  std::vector<Component> components;
  std::vector<std::string> signs;
  const Function* callee = nullptr;
  const math::Overload* overload = nullptr;  ///< Of a builtin of core/ops/math.
  std::optional<Refusal> refusal;
  /// Where keywords have moved the operands: their positions, in the order in which they run.
  std::vector<size_t> order;
  bool is_written_as_call = false;  ///< Not as an operator, say.
  /// Of an assignment: it changes the tiles that its target refers to, wherever they are stored.
  bool overwrites = false;
  std::shared_ptr<const Function> own_callee;  ///< `callee`, if that was made for this node.
  Location where;

  bool is(Kind other) const { return kind == other; }
  const Node& operator[](size_t operand) const { return *operands[operand]; }
  /// Whether it is an element of an array, or a part of one.
  bool is_in_memory() const {
    if (!is(Kind::field) && !is(Kind::subscript)) return false;
    const Node& whole = *operands[0];
    return whole.type.is(Type::Kind::array) ? !type.is(Type::Kind::array) : whole.is_in_memory();
  }
  /// Whether it is an element of a tile, or a part of one.
  bool is_in_tile() const {
    if (!is(Kind::field) && !is(Kind::subscript)) return false;
    const Node& whole = *operands[0];
    return whole.type.is(Type::Kind::tile) ? !type.is(Type::Kind::tile) : whole.is_in_tile();
  }

  /// evaluate(operand) for those from `first` on, called as they are written. Earlier ones are
  /// left empty.
  template <class Evaluate>
  auto map_operands(const Evaluate& evaluate, size_t first = 0) const {
    std::vector<decltype(evaluate(*this))> values(operands.size());
    for (size_t i = 0; i < operands.size(); ++i) {
      const size_t next = order.empty() ? i : order[i];
      if (next >= first) values[next] = evaluate(*operands[next]);
    }
    return values;
  }

  /// Whether test(node) holds for it or a node within it. Calls are not followed.
  template <class Test>
  bool has(const Test& test) const {
    return test(*this) ||
           std::ranges::any_of(operands, [&](const auto& operand) { return operand->has(test); });
  }
};

struct Statement {
  enum class Kind : uint8_t {
    expression,  ///< value. If that is refused, `body` has the statements that stood within it.
    block,       ///< body: what a constant chose, or an unrolled loop with a block for each trip.
    branch,      ///< if value: body, else: otherwise
    for_loop,    ///< for variable in value: body. The value is a tuple of start, stop and step.
    while_loop,  ///< while value: body
    break_loop,
    continue_loop,
    return_value,  ///< With or without value.
  };

  Kind kind = Kind::block;
  Location where;
  std::shared_ptr<const Node> value;
  std::vector<Statement> body;
  std::vector<Statement> otherwise;
  size_t variable = 0;
  int64_t copies = 1;             ///< Of a block: the trips that it unrolls.
  bool has_plain_limits = false;  ///< Of a `for`: Warp sees constants only in such limits.

  /// Of a `for`: whether it runs from the last item of its range to the first.
  bool is_reversed() const { return value->type.layout->name == "reversed"; }
  /// Whether it is a `break` or `continue`, or has one that is not a nested loop's.
  bool jumps() const;
  /// The variables that it changes, in whole or in part. Writing through an array changes none.
  std::set<size_t> assigned() const;

  /// Calls visit(statement) on it and on each statement within it.
  template <class Visit>
  void for_each(const Visit& visit) const {
    visit(*this);
    for (const Statement& inner : body) inner.for_each(visit);
    for (const Statement& inner : otherwise) inner.for_each(visit);
  }

  /// Whether test(node) holds for a node anywhere within it.
  template <class Test>
  bool has(const Test& test) const {
    bool found = false;
    for_each(
        [&](const Statement& each) { found = found || (each.value && each.value->has(test)); });
    return found;
  }
};

/// It has one type throughout, as in Warp, and a name that no other of its function has.
struct Variable {
  std::string name;
  Type type;
};

/// A kernel or a function, for one list of argument types.
struct Function {
  std::string name;
  Location where;
  const syntax::Statement* definition = nullptr;
  bool is_kernel = false;
  bool has_custom_gradient = false;
  size_t parameters = 0;  ///< They are the first variables.
  std::vector<Variable> variables;
  Type result = Type::nothing();
  std::vector<Statement> body;

  int task_axes = 0;  ///< The most results that it takes of wp.tid().
  // These include the functions that it calls.
  std::set<std::string, std::less<>> primitives;
  int depth = 0;  ///< How deep its nodes and statements nest. It is limited, so walks may recurse.
  bool is_cooperative = false;  ///< The threads of a block wait for each other in it.

  /// Sets `primitives` and `is_cooperative`, once the body is there.
  void note_contents();
};

}  // namespace adjudge::language
