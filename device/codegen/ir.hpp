// Single-assignment form. Control flow is structured: there are branches and loops, which yield
// values, and no jumps. Structs have been taken apart into their fields.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/language/syntax/tree.hpp"
#include "device/codegen/layout.hpp"

namespace adjudge::codegen {

using ValueId = int;
using Values = std::vector<ValueId>;

struct Value {
  Type type;
  std::string name;                ///< The variable that first held it, if any: "p.mass".
  std::string literal;             ///< The C++ for a constant, which no instruction defines.
  std::optional<int64_t> integer;  ///< Of a constant integer or bool.
  std::optional<double> real;      ///< Of a constant float.

  bool is_constant() const { return !literal.empty(); }
};

/// How a builtin is written in C++. `$2` stands for the third operand and `$d2` for its adjoint,
/// `$r0` for the first result and `$g0` for its adjoint. What the reverse pass must have at hand is
/// read off these.
struct Rule {
  /// An expression for the only result, or a statement that sets each `$r`.
  std::string forward;
  /// Statements. One whose every `$d` belongs to an operand that needs no adjoint is left out.
  std::vector<std::string> adjoint;
  /// A partial derivative may be infinite, so the adjoint must not run on a seed of zero.
  bool guarded = false;
  /// Cheap and pure: it is written out where it is used, and has no variable.
  bool inlined = false;
  /// It reads arrays through an id, and its adjoint adds to their gradients.
  bool reads_object = false;
};

/// One `$` of a rule.
struct Placeholder {
  enum class Kind : uint8_t { operand, operand_adjoint, result, result_adjoint };
  Kind kind;
  size_t index;
  size_t begin;
  size_t end;
};
std::vector<Placeholder> placeholders_of(const std::string& pattern);

/// From `address` to `update`, operands[0] is an array or the address of an element.
enum class Op : uint8_t {
  compute,
  sum,         ///< Computes operands[0] + operands[1].
  difference,  ///< Computes operands[0] - operands[1].
  address,     ///< A view or an element.
  load,
  store,
  accumulate,  ///< Adds to memory. Its adjoint leaves the gradient there.
  update,      ///< Any other atomic.
  effect,      ///< Changes something that has no gradient.
  call,
  /// operands: the condition. blocks: for true and for false, each with a yield for every result.
  branch,
  /// operands: the most trips, then each carried value's first. results: the trips made, then
  /// each one's last. The block's parameters: the trip, then each one's current. Its yields:
  /// whether to stop, then each one's next.
  loop,
};

/// The literal that stands for the most trips of a `while` loop.
inline constexpr const char* kEndless = "kEndless";

struct Instruction;
struct Function;

/// The statement that a block always ends in. The code that it passes over is under a branch, so
/// only analyses that follow paths need this.
enum class Exit : uint8_t { none, continues, breaks, returns };

struct Block {
  Values parameters;
  std::vector<Instruction> body;
  Values yields;
  Exit exit = Exit::none;
};

struct Instruction {
  Op op = Op::compute;
  Values operands;
  Values results;
  Rule rule;
  std::shared_ptr<const Function> callee;
  /// Of a call: it is made for each element of the tiles among its operands and results.
  bool is_mapped = false;
  std::vector<Block> blocks;
  syntax::Span span;       ///< The expression that it comes from.
  syntax::Span statement;  ///< The statement around that.

  bool writes_memory() const { return op >= Op::store && op <= Op::update; }
  bool has_effect() const;
};

/// A kernel, or a function for one list of argument types.
struct Function {
  std::shared_ptr<const syntax::Module> module;
  std::string name;    ///< As the user knows it.
  std::string symbol;  ///< A C++ identifier that no other function of the module has.
  syntax::Span span;
  bool is_kernel = false;
  bool wants_adjoint = true;  ///< False for a kernel with enable_backward=False.
  bool has_effect = false;
  std::vector<Value> values;
  Block block;  ///< Its parameters and yields are the function's, with structs taken apart.

  // These include the needs of the functions that it calls.
  std::set<std::string> headers;  ///< In the kernels folder.
  int block_size = 0;             ///< The threads that share tiles; 0 without tiles.
  int shared_bytes = 0;

  const Value& operator[](ValueId id) const { return values[id]; }
};

/// Calls visit(instruction) on all within `block`, in order, each before those nested in it.
template <class AnyBlock, class Visit>
void for_each_instruction(AnyBlock& block, const Visit& visit) {
  for (auto& instruction : block.body) {
    visit(instruction);
    for (auto& nested : instruction.blocks) for_each_instruction(nested, visit);
  }
}

/// A name of the user's as part of a C++ identifier.
std::string identifier_of(const std::string& name);

/// By value: the instruction that defines it, or null for a parameter or a constant.
std::vector<const Instruction*> definitions_of(const Function& function);

}  // namespace adjudge::codegen
