// What the names from outside a file mean: Warp's types and constants, and a little of Python's own
// library, which host code uses to work out constants.
#pragma once

#include "reference/program/call.hpp"

namespace adjudge::reference::program {

/// A type or a constant if it is one, and otherwise a Symbol.
Value value_of_path(const std::string& path);
/// A name that no scope has: one of Python's builtins, or of Warp's, which need no prefix.
std::optional<Value> predefined(const std::string& name);
/// `owner.name`, for a module, a class or a type.
Value member_of(const Value& owner, const std::string& name);
/// `generic[arguments]`, as in `wp.array2d[float]`.
Value parameterised(const Value& generic, const std::vector<Value>& arguments);

/// Python's own functions, by their paths. Empty if this call is not Python's to do.
std::optional<Value> call_python(Call& call);
/// `wp.array(dtype=float)` and the like, in host code.
std::optional<Value> call_type_maker(const Value& maker, Call& call);

/// Whether there is a math builtin of this name.
bool is_math_builtin(std::string_view name);

}  // namespace adjudge::reference::program
