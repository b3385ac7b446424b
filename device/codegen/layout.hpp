// How the types of the kernel language are written and laid out in generated code.
#pragma once

#include "core/language/type.hpp"

namespace adjudge::codegen {

using language::Scalar;
using language::Type;

/// "Vec<float, 3>". An array of rank 0 is the address of one element. Aggregates have no spelling.
std::string spelling_of(const Type& type);

/// A struct, a tuple or an array or tile of structs. The compiler takes each apart, into one value
/// a field.
bool is_aggregate(const Type& type);
/// Of an aggregate. Those of an array of structs are arrays, and those of a tile are tiles.
language::Fields fields_of(const Type& aggregate);

/// In bytes, of any type but an aggregate.
int bytes_of(const Type& type);
int alignment_of(const Type& type);

}  // namespace adjudge::codegen
