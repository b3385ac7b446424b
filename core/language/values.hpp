// Making the nodes of the typed tree from objects: conversions, constructors and parts. These throw
// Refusal, and leave the nodes' locations to `locate`.
#pragma once

#include "core/language/binding.hpp"

namespace adjudge::language {

/// Each operand becomes a value of its own type. None is `omitted`.
Object make(Node node, const std::vector<Object>& operands = {});
inline Object primitive(std::string name, Type type, const std::vector<Object>& operands = {}) {
  return make({Node::Kind::builtin, std::move(type), std::move(name)}, operands);
}
inline Object zero_of(Type type) { return make({Node::Kind::zero, std::move(type)}); }
/// Gives this location to the node, and to those within it, that have none.
void locate(Node& node, const Location& where);

/// As a value. A literal takes its default type.
Object runtime(const Object& object);
/// As a value of this type, if it is one, or is a literal of the same class.
std::optional<Object> adapt(const Object& object, const Type& type);
/// `adapt`, or a refusal that says `what` needs the type.
Object require(const Object& object, const Type& type, std::string_view what);
/// As a scalar or an array, which can be tested.
Object condition_of(const Object& object);
/// A literal as a scalar of this type; anything else with each component converted.
Object convert(const Object& object, Scalar to);

/// A call of a type. Scalar::any and extents of 0 are left to the arguments.
Object construct(const Type& type, const Arguments& arguments);
/// The identity matrix, quaternion or transform.
Object identity_of(const Type& type);

/// `base.name`
Object select(const Object& base, const std::string& name);
/// An integer or a slice, as an operand of a subscript.
Object index_of(const Object& index);
/// `base[indices]`
Object subscript(const Object& base, const std::vector<Object>& indices);
/// The items of a tuple. Anything else is its own only item.
std::vector<Object> items_of(const Object& object);
/// Refuses a value that cannot be assigned to.
Object assignable(Object target);
/// Stores `value` in `target`, and has no result.
Object assignment(const Object& target, const Object& value);

}  // namespace adjudge::language
