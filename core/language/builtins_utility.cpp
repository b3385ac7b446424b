// The types of the small builtins that belong to no family.
#include "core/language/builtins.hpp"
#include "core/language/python.hpp"
#include "core/language/values.hpp"

namespace adjudge::language {
namespace {

Checked search_sorted(const Call& call, const Binding& given) {
  const Object& array = given["arr"];
  if (!array.is_value_of(Type::Kind::array) || array.type.rank != 1 ||
      !array.type.element->is(Type::Kind::scalar))
    return std::nullopt;
  const Type index = Type::of(Scalar::i32);
  const bool is_whole = given.size() == 2;
  const Checked begin = adapt(is_whole ? Object::of_integer(0) : given["arr_begin"], index);
  const Checked end = adapt(is_whole ? select(array, "shape").items[0] : given["arr_end"], index);
  const Checked value = adapt(given["value"], *array.type.element);
  if (!begin || !end || !value) return std::nullopt;
  return primitive(call.name, index, {array, *begin, *end, *value});
}

Checked count_bits(const Call& call, const Binding& given) {
  if (!type_of(given[0]).is_index()) return std::nullopt;
  return primitive(call.name, Type::of(Scalar::i32), {given[0]});
}

Checked reinterpret(const Call& /*call*/, const Binding& given) {
  const Object value = runtime(given["a"]);
  const Type& to = python::type_named_by(given["dtype"]);
  if (!value.type.is_number() || !to.is_number() || to.is_generic() || to.scalar == Scalar::boolean)
    lack("wp.cast from {} to {} is not supported", value.type.name(), to.name());
  const auto bytes = [](const Type& type) { return type.count() * size_of(type.scalar); };
  if (bytes(value.type) != bytes(to))
    refuse("{} has {} bytes, but {} has {}", value.type.name(), bytes(value.type), to.name(),
           bytes(to));
  return primitive(to.scalar == value.type.scalar ? "compose" : "reinterpret", to, {value});
}

Checked logical_not(const Call& /*call*/, const Binding& given) {
  return make({Node::Kind::negation, Type::of(Scalar::boolean)}, {condition_of(given[0])});
}

Checked breakpoint(const Call& /*call*/, const Binding& /*given*/) { return Object(); }

constexpr BuiltinRow kUtilityRows[] = {
    {"lower_bound", "arr value | arr arr_begin arr_end value", search_sorted},
    {"bit_count", "x", count_bits},
    {"cast", "a dtype", reinterpret},
    {"unot", "a", logical_not},
    {"breakpoint", "", breakpoint},
};

}  // namespace

std::span<const BuiltinRow> utility_builtins() { return kUtilityRows; }

}  // namespace adjudge::language
