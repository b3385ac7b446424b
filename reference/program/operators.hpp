// The kernel language's integer arithmetic, casts and comparisons.
#pragma once

#include "reference/program/value.hpp"

namespace adjudge::reference::program {

/// `name` is a builtin of integers: an operator's, or one such as min or abs. Empty if it does not
/// take these arguments.
std::optional<Data> call_on_integers(std::string_view name, const std::vector<Data>& arguments);

/// Every component, converted as in C.
Data cast(const Data& data, Scalar scalar);
/// Where rounding could change the answer of these two, the branch is uncertain.
bool truth_of(const Value& value);
bool compare(std::string_view symbol, const Data& left, const Data& right);
/// The integer at or below `x`, by such branches.
int64_t floor_to_integer(Number x);

}  // namespace adjudge::reference::program
