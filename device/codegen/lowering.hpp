// From the syntax tree of one kernel or function to single-assignment form.
#pragma once

#include "device/codegen/builder.hpp"
#include "device/codegen/host.hpp"
#include "device/codegen/selection.hpp"

namespace adjudge::codegen {

/// What the functions of one source file share.
class Unit {
 public:
  Unit(std::shared_ptr<const syntax::Module> module,
       const std::map<std::string, std::string>& binds, int block_size, bool unrolls_as_warp);

  std::shared_ptr<const Function> kernel(const Host::Kernel& kernel, const TypeGuess& guess);
  /// A function for arguments of these types, compiled once.
  std::shared_ptr<const Function> specialise(const Closure& closure,
                                             const std::vector<Object>& arguments);

  Host host;
  const int block_size;
  const bool unrolls_as_warp;
  const int64_t max_unroll;  ///< Warp's option, as the file sets it.

 private:
  std::shared_ptr<const Function> lower(const Closure& closure, const std::string& name,
                                        const std::vector<Object>& arguments, bool is_kernel);

  struct Specialisation {
    std::vector<Object> arguments;
    std::shared_ptr<const Function> function;
  };
  std::map<std::pair<const syntax::Statement*, const Scope*>, std::vector<Specialisation>>
      functions_;
  const bool enables_backward_;
  std::vector<Closure> in_progress_;
  std::map<std::string, int> symbols_;
  size_t values_ = 0;
};

class Lowering {
 public:
  Lowering(Unit& unit, const Closure& closure, Function& function);

  /// Of an argument that is a value, only the type matters.
  void run(const std::vector<Object>& arguments);

 private:
  using Expression = syntax::Expression;
  using Statement = syntax::Statement;

  /// What an assignment changes: a place in memory, or the part of `variable` that `steps` reach.
  struct Target {
    Object current;
    std::string variable;
    std::vector<Step> steps;
  };

  /// Runs `action`, and reports a refusal in it as an error at `span`.
  template <class Action>
  auto at(const syntax::Span& span, const Action& action) {
    try {
      const Host::Level level(host_);
      return action();
    } catch (const Refusal& refusal) {
      host_.module()->fail(span, builder_.function().name, refusal.what());
    }
  }

  // statements.cpp
  void lower(const std::vector<Statement>& body);
  void lower(const Statement& statement);
  void find_last_mentions();
  /// Those that nothing from here on names. Each branch copies and merges all that are left.
  void drop_variables_before(const Statement& next);
  void lower_assignment(const Statement& statement);
  void lower_update(const Statement& statement);
  void lower_for(const Statement& loop);
  void lower_while(const Statement& loop);
  void lower_return(const Statement& statement);
  std::set<std::string> assigned_in(const Statement& loop) const;
  Target target_of(const Expression& expression);
  void write(const Target& target, const Object& value);
  void assign(const Expression& target, const Object& value);

  // expressions.cpp
  /// `results` is how many the caller unpacks.
  Object value_of(const Expression& expression, size_t results = 1);
  /// The same, but an element of an array is left as its place.
  Object reference_to(const Expression& expression, size_t results = 1);
  Object evaluate(const Expression& expression, size_t results);
  Object variable(const std::string& name);
  Step step_of(const Expression& expression);
  Object unary(const Expression& expression);
  Object binary(const std::string& sign, const Object& left, const Object& right);
  Object comparison(const Expression& chain, const Object& left, size_t link);
  Object static_value(const Expression& expression);

  // calls.cpp
  Object call(const Expression& expression, size_t results);
  Object call_path(const std::string& path, const Arguments& arguments, size_t results);
  /// Nothing if no overload fits; `why` then says, for each, why not.
  std::optional<Object> call_function(const Object& function, const Arguments& arguments,
                                      size_t results, std::string& why);
  std::optional<std::vector<Object>> fit(const Closure& closure, const Arguments& arguments,
                                         int leniency, std::string& why);
  /// A function of the user's that has a builtin's name comes before the builtin.
  Object call_operator(const std::string& name, const Arguments& arguments);

  Unit& unit_;
  Host& host_;
  Closure closure_;
  Builder builder_;
  std::multimap<uint32_t, std::string> last_mentions_;  ///< By where the statement begins.
  bool has_returned_ = false;
  int64_t unrolled_ = 1;  ///< How many copies are being made of the current statement.
};

}  // namespace adjudge::codegen
