// What Python's operators, and the libraries that host code uses, make of values that are known
// while compiling. All throw Refusal for anything else.
#pragma once

#include "core/language/binding.hpp"

namespace adjudge::language::python {

bool truth(const Object& object);
Object unary(const std::string& sign, const Object& operand);
Object binary(const std::string& sign, const Object& left, const Object& right);
bool compare(const std::string& sign, const Object& left, const Object& right);
Object tuple(std::vector<Object> items);
/// The positions that a slice takes out of `extent` items.
std::vector<size_t> positions_of(const Object& slice, size_t extent);
/// Host code's `range`, as the tuple of its numbers.
Object range(const std::vector<Object>& limits);
/// How many items range(start, stop, step) has.
Wide length_of_range(Wide start, Wide stop, Wide step);
/// One of Python's functions on numbers, or of `math` or NumPy, by its last name.
std::optional<Object> apply(const std::string& name, const std::vector<Object>& operands);
/// The literal that it is, or that a scalar is known to hold.
const Object& number_of(const Object& object);
/// Python's `int`, which cuts toward zero.
Wide whole_part(const Object& number);

/// One of Python's own names.
std::optional<Object> builtin(const std::string& name);
/// The type or constant that a dotted path names, or else the path in its shortest form.
Object resolve(const std::string& path);
Object attribute(const Object& base, const std::string& name);
Object subscript(const Object& base, const std::vector<Object>& indices);
/// Whether `call` knows a method of this name, as "builtins.NAME" with its owner first.
bool is_method(const std::string& name);
/// Nothing if it is none of the functions that are known here.
std::optional<Object> call(const std::string& path, const Arguments& arguments);
/// NumPy's arrays and limits, and Python's functions on sequences and dictionaries.
std::optional<Object> call_numpy(const std::string& name, const Arguments& arguments);
std::optional<Object> call_on_items(const std::string& name, const std::vector<Object>& operands);
/// A tuple that NumPy has made, on which operators work item by item.
inline bool is_ndarray(const Object& object) {
  return object.is(Kind::tuple) && object.integer != 0;
}
/// A constant of a number type, from numbers and tuples of them.
Object construct(const Type& type, const Arguments& arguments);

/// An integer or a tuple of them, as the extents of a vector, matrix or tile.
Shape extents_of(const Object& shape);
/// Refuses anything but a type.
const Type& type_named_by(const Object& object);
/// The scalar type that a `dtype` argument names.
Scalar scalar_of(const Object& dtype);

}  // namespace adjudge::language::python
