// Walks a syntax tree. Host code has Python's arithmetic and is followed only as far as kernels
// need; kernel code has Warp's types, and runs as one thread.
#pragma once

#include <deque>

#include "reference/program/call.hpp"
#include "reference/program/place.hpp"

namespace adjudge::reference::program {

using syntax::Expression;
using syntax::Statement;
using Block = std::vector<Statement>;

/// Every Value that it gives may point into it. It needs a current Tape.
class Interpreter {
 public:
  explicit Interpreter(const syntax::Module& module) : module_(module) {}

  /// Runs the module's host code. `binds` are Python expressions that replace constants.
  const Scope& run_module(const std::map<std::string, std::string>& binds);
  /// Runs a host function that has been defined, with `binds` as its arguments.
  void run_factory(const Overload& factory, const std::map<std::string, std::string>& binds);
  /// What the last run of this `def` made, or null.
  const Function* definition_of(const Statement& def) const;
  const Overload* first_made_at(const Site& site) const;

  /// The annotation of a parameter; any type if it has none.
  Type parameter_type(const Overload& overload, size_t index);
  void run_kernel(const Overload& kernel, std::vector<Value> arguments, Thread& thread);
  /// One expression of a kernel, whose variables are in `scope`.
  Value evaluate_as(Thread& thread, Scope& scope, const Expression& expression);
  Fault placed(const Fault& mistake, const syntax::Span& span) const;

 private:
  enum class Flow : uint8_t { next, break_loop, continue_loop, returned };

  struct Frame {
    Scope* scope = nullptr;
    std::string_view function;
    Thread* thread = nullptr;  ///< Null in host code.
    Value result;
  };

  /// Makes a frame the current one for as long as it lives.
  class Entered {
   public:
    Entered(Interpreter& interpreter, Frame frame);
    ~Entered() { interpreter_.frame_ = std::move(outer_); }
    Entered(const Entered&) = delete;
    Entered& operator=(const Entered&) = delete;

   private:
    Interpreter& interpreter_;
    Frame outer_;
  };

  /// Runs one step of the walk within the limits, and gives a Fault its place in the source.
  template <class Step>
  auto at(const syntax::Span& span, const Step& step) {
    const int depth = depth_;
    try {
      count_step();
      auto result = step();
      depth_ = depth;
      return result;
    } catch (const Fault& mistake) {
      depth_ = depth;
      throw placed(mistake, span);
    }
  }
  void count_step();

  // expressions.cpp
  Value evaluate(const Expression& expression);
  Value evaluate_here(const Expression& expression);
  Value evaluate_in(const Scope& scope, const Expression& expression);
  Value look_up(const std::string& name) const;
  Place locate(const Expression& expression);
  Index index_of(const Expression& expression);
  Value unary(const std::string& symbol, const Value& operand);
  Value binary(std::string_view symbol, Value left, Value right);
  Value comparison(const Expression& expression);
  Value logical(const Expression& expression);
  /// Of a condition, as a bool with its margin. The thread's trace is told.
  Data decide(const Expression& condition);
  bool holds(const Expression& condition) { return decide(condition).words[0].integer != 0; }

  // calls.cpp
  Value evaluate_call(const Expression& expression, int results);
  Value call_value(const Value& callee, Call& call);
  Value call_symbol(Call& call);
  std::optional<Value> try_function(const Function& function, Call& call);
  std::optional<std::vector<Value>> arguments_for(const Overload& overload, Call& call, int pass);
  Value run_function(const Overload& overload, std::vector<Value> arguments, Thread* thread);

  // statements.cpp
  Flow execute(const Block& block);
  Flow execute_here(const Statement& statement);
  Flow for_loop(const Statement& loop);
  Flow while_loop(const Statement& loop);
  void assign(const Expression& target, const Value& value);
  void augment(const Statement& statement);

  // host.cpp
  Flow execute_host(const Block& block, bool certain);
  Flow execute_host(const Statement& statement, bool certain);
  Value attempt(const Expression& expression);
  Value evaluate_bind(const std::string& name, const std::string& text, const Scope& scope);
  void bind(const std::string& name, Value value, bool certain, const syntax::Span& span);
  void assign_host(const Expression& target, const Value& value, bool certain);
  void forget(const Expression& changed);
  Value define_function(const Statement& def);
  Value define_class(const Statement& definition);
  std::string decorator_of(const Statement& definition);

  const syntax::Module& module_;
  std::deque<Scope> scopes_;
  std::map<const Statement*, Function> definitions_;
  std::map<Site, std::shared_ptr<const Overload>> first_made_;
  std::map<std::string, std::string> module_binds_;
  Frame frame_;
  bool under_main_guard_ = false;
  int depth_ = 0;
  int64_t steps_ = 0;
  int64_t most_steps_ = 50'000;  ///< For a statement of host code, until a kernel runs.
};

/// A literal as the int32 or float32 that it is in a kernel's variable.
Value settled(Value value);

}  // namespace adjudge::reference::program
