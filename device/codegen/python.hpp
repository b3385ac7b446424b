// What Python's operators, and the libraries that host code uses, make of values that are known
// while compiling. All throw Refusal for anything else.
#pragma once

#include "device/codegen/binding.hpp"

namespace adjudge::codegen::python {

bool truth(const Object& object);
Object unary(const std::string& sign, const Object& operand);
Object binary(const std::string& sign, const Object& left, const Object& right);
bool compare(const std::string& sign, const Object& left, const Object& right);
Object tuple(std::vector<Object> items);
/// One of Python's functions on numbers, or of `math` or NumPy, by its last name.
std::optional<Object> apply(const std::string& name, const std::vector<Object>& operands);
/// The literal that it is, or that a typed scalar holds.
const Object& number_of(const Object& object);
/// Python's `int`, which cuts toward zero.
Wide whole_part(const Object& number);

/// One of Python's own names.
std::optional<Object> builtin(const std::string& name);
/// The type or constant that a dotted path names, or else the path in its shortest form.
Object resolve(const std::string& path);
Object attribute(const Object& base, const std::string& name);
Object subscript(const Object& base, const std::vector<Object>& indices);
Object call(const std::string& path, const Arguments& arguments);
/// A typed constant.
Object construct(const Type& type, const Arguments& arguments);

/// An integer or a tuple of them, as the extents of a vector, matrix or tile.
std::vector<int> extents_of(const Object& shape);
/// The scalar type that a `dtype` argument names.
Scalar scalar_of(const Object& dtype);

}  // namespace adjudge::codegen::python
