// Runs one call of a kernel or a function, on its typed tree, as one thread.
#pragma once

#include <span>

#include "reference/program/place.hpp"

namespace adjudge::reference::program {

using language::Node;
using language::Statement;

/// It needs a current Tape.
class Interpreter {
 public:
  enum class Flow : uint8_t { next, break_loop, continue_loop, returned };

  Interpreter(Thread& thread, const language::Function& function, std::vector<Value> arguments);

  Flow execute(std::span<const Statement> block);
  Value evaluate(const Node& node, bool is_used = true);
  std::vector<Value> operands_of(const Node& node, size_t first = 0);
  /// These also tell the thread's trace which way it went.
  bool holds(const Node& condition) { return decide(condition).words[0].integer != 0; }
  /// A condition as a bool, with its margin.
  Data decide(const Node& condition);
  Progression trips_of(const Statement& loop);
  /// What the function returned.
  Value finish();

  /// One that is not set has no value yet.
  std::vector<Value> variables;
  /// Values that have been worked out for some nodes, each to stand for its next evaluation.
  std::map<const Node*, Value> prepared;

 private:
  Flow execute(const Statement& statement);
  Value evaluate_here(const Node& node, bool is_used);
  /// A builtin or a call.
  Value apply(const Node& node, std::vector<Value> operands, bool is_used = true);
  Place locate(const Node& node);
  void assign(const Node& target, const Value& value);
  void update(const Node& node);
  Data comparison(const Node& chain);
  Data logical(const Node& node);

  Thread& thread_;
  const language::Function& function_;
  Value result_;
};

/// Gives its result.
Value call_function(Thread& thread, const language::Function& function,
                    std::vector<Value> arguments, bool is_used = true);

}  // namespace adjudge::reference::program
