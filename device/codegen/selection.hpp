// Attributes and subscripts: reading a part of an object, and replacing one.
#pragma once

#include "device/codegen/builder.hpp"

namespace adjudge::codegen {

/// `.field`, or `[indices]`.
struct Step {
  std::string field;
  std::vector<Object> indices;
};

/// Of an array, the result is a view, or a place that has not been loaded.
Object select(Builder& builder, const Object& base, const Step& step);
/// A struct or a number with one part changed.
Object replace(Builder& builder, const Object& base, const Step& step, const Object& value);

/// What a place holds. Anything else is returned as it comes.
Object load(Builder& builder, const Object& object);
void store(Builder& builder, const Object& place, const Object& value);

/// The part of a number that starts at the component `first`.
Object extract(Builder& builder, const Object& whole, const Object& first, const Type& part);
/// A number from the components of the parts, which all have its scalar type.
Object join(Builder& builder, const Type& type, const std::vector<Object>& parts);
/// An array's shape as a vector; anything else as it comes.
Object shape_as_vector(Builder& builder, const Object& object);

/// `adapt`, or a refusal that says `what` needs the type.
Object require(Builder& builder, const Object& object, const Type& type, std::string_view what);

}  // namespace adjudge::codegen
