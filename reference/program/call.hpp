// A call's arguments, and Python's rules for giving them to parameters.
#pragma once

#include "reference/program/value.hpp"

namespace adjudge::reference::program {

class Thread;

struct Argument {
  std::string keyword;
  Value value;
  const syntax::Expression* written = nullptr;
  bool changed = false;  ///< A builtin has put a result here, for the caller's variable.
};

struct Call {
  /// For each parameter its argument, or null where none is given.
  using Bound = std::vector<Argument*>;

  std::string name;
  std::vector<Argument> arguments;
  int results = 1;           ///< How many the caller unpacks; 0 if it discards them.
  Thread* thread = nullptr;  ///< Null in host code.

  /// Empty if the arguments do not fit, or one of the first `required` is missing.
  std::optional<Bound> try_bind(const std::vector<std::string_view>& parameters, size_t required);
  Bound bind(const std::vector<std::string_view>& parameters, size_t required);
  /// Removes a keyword argument.
  std::optional<Value> take(std::string_view keyword);
  /// Throws the Fault that lists the arguments' types.
  [[noreturn]] void no_overload() const;
  /// Throws a Fault in host code.
  Thread& device() const;
};

/// Each of these is empty if the builtin is not one of its own.
std::optional<Value> call_constructor(Call& call);
std::optional<Value> call_math(Call& call);
std::optional<Value> call_atomic(Call& call);
std::optional<Value> call_sampling(Call& call);
std::optional<Value> call_tile(Call& call);

/// `wp.NAME(...)`, with NAME as the call's name.
Value call_builtin(Call& call);
/// `TYPE(...)`: a cast or a constructor.
Value construct(const Type& type, Call& call);

}  // namespace adjudge::reference::program
