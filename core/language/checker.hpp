// From the syntax tree of a kernel or function to its typed tree.
#pragma once

#include <deque>

#include "core/language/host.hpp"

namespace adjudge::language {

/// The functions of one source file, each checked once for a list of argument types.
class Functions {
 public:
  explicit Functions(Host& host) : host(host) {}

  /// Of an argument that is a value, only the type matters. A statement that cannot be checked
  /// becomes a refused node; this throws only if that leaves the result's type open.
  const Function& instance(const Closure& closure, const std::string& name,
                           std::vector<Object> arguments, int block_size);
  /// Those of a definition that have been checked.
  std::vector<Closure> closures_of(const syntax::Statement& definition) const;

  Host& host;
  std::set<Closure> kernels;
  int64_t statements = 0;  ///< Checked so far for the current kernel.

 private:
  struct Instance {
    std::vector<Object> arguments;
    int block_size;
    std::variant<Function, Refusal> function;
  };
  std::map<Closure, std::deque<Instance>> instances_;
  std::set<Closure> in_progress_;
};

class Checker {
 public:
  Checker(Functions& functions, const Closure& closure, Function& function, int block_size)
      : functions_(functions),
        host_(functions.host),
        closure_(closure),
        function_(function),
        block_size_(block_size) {}

  void run(const std::vector<Object>& arguments);

 private:
  using Block = std::vector<syntax::Statement>;

  /// What a name of the function stands for, at the statement being checked.
  struct Local {
    std::optional<size_t> variable;
    /// The variable's value if that is known; without one, a type, a function or the like.
    std::optional<Object> object;
    int region = 0;                  ///< The block of a branch or loop in which the name was bound.
    std::optional<Refusal> refusal;  ///< Why the assignment that would declare it failed.
  };

  Location location_of(const syntax::Span& span) const { return {span, closure_.scope->file}; }

  /// Runs `action` one level deeper, and gives a refusal in it this place.
  template <class Action>
  auto within(const syntax::Span& span, const Action& action) {
    return at(location_of(span), function_.name, [&] {
      const Host::Level level(host_);
      function_.depth = std::max(function_.depth, level.depth() - outer_depth_);
      return action();
    });
  }

  // checker.cpp
  std::vector<Statement> check(const Block& body);
  /// A block that may run any number of times.
  std::vector<Statement> check_region(const Block& body);
  void check(const syntax::Statement& source, Statement& statement);
  Statement refused(const syntax::Statement& source, const Refusal& refusal);
  void check_branch(const syntax::Statement& source, Statement& statement);
  void check_for(const syntax::Statement& source, Statement& statement);
  void check_query_loop(const syntax::Statement& source, Object query, Statement& statement);
  void unroll(const syntax::Statement& source, const std::vector<Object>& limits, int64_t trips,
              Statement& statement);
  Object check_return(const syntax::Statement& source);
  /// What the variables that `source` assigns hold is no longer known.
  void forget(const syntax::Statement& source);
  /// The same for those that a builtin assigns through its arguments, if this calls one.
  void forget_arguments(const syntax::Expression& call);

  // assignments.cpp
  Object check_assignment(const syntax::Statement& source);
  Object check_update(const syntax::Statement& source);
  /// Declares the names in `target`, and gives `value` its type. None if no code is needed.
  Object target_of(const syntax::Expression& target, Object& value);
  Object bind_name(const std::string& name, Object& value);
  size_t declare(const std::string& name, const Type& type);

  // expressions.cpp
  /// `results` is how many the caller unpacks.
  Object value_of(const syntax::Expression& expression, size_t results = 1);
  Object evaluate(const syntax::Expression& expression, size_t results);
  /// A value of its own that spans `expression`, so that a run can tell whether it got there.
  Object located(const Object& object, const syntax::Expression& expression) const;
  Object condition(const syntax::Expression& expression);
  /// A part that may be passed over is refused only if it is reached.
  Object deferred(const syntax::Expression& expression, bool is_condition);
  Object variable(const std::string& name);
  Object unary(const syntax::Expression& expression);
  Object logical(const syntax::Expression& expression);
  Object conditional(const syntax::Expression& expression);
  Object comparison(const syntax::Expression& expression);
  Object static_value(const syntax::Expression& expression);

  // calls.cpp
  Object call(const syntax::Expression& expression, size_t results);
  /// The arguments that `*starred` stands for.
  std::vector<Object> unpacked(const syntax::Expression& starred);
  /// Nothing if no overload fits; `why` then says, for each, why not.
  std::optional<Object> call_function(const Object& function, const Arguments& arguments,
                                      size_t results, std::string& why);
  std::optional<std::vector<Object>> fit(const Closure& closure, const Arguments& arguments,
                                         int leniency, std::string& why);
  /// A function of the user's that has the name of an operator's builtin comes before that.
  Object call_operator(const std::string& sign, const Arguments& operands);

  Functions& functions_;
  Host& host_;
  Closure closure_;
  Function& function_;
  int block_size_;
  int outer_depth_ = 0;
  std::map<std::string, Local> locals_;
  std::optional<Type> result_;  ///< Once a `return` has been checked.
  std::vector<Refusal> refusals_;
  int region_ = 0;
  int regions_ = 0;
  int loops_ = 0;
  int64_t copies_ = 1;  ///< How many are being made of the current statement.
};

}  // namespace adjudge::language
