// The types of the small builtins that belong to no family.
#include "core/language/builtins.hpp"
#include "core/language/python.hpp"
#include "core/language/tiles/tiles.hpp"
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

/// zeros and empty, and array from a pointer.
Checked make_array(const Call& call, const Binding& /*given*/) {
  if (call.function == nullptr) lack("wp.{} cannot be evaluated while compiling", call.name);
  const bool is_view = call.name == "array";
  const Binding given(is_view ? "ptr shape dtype" : "shape dtype", call.arguments);
  if (!given) refuse_arguments(call, is_view ? "(ptr, shape, dtype)" : "(shape, dtype)");
  const Type& element = python::type_named_by(given["dtype"]);
  if (element.is_generic() || !(element.is_number() || element.is(Type::Kind::structure)))
    lack("an array of {} is not supported", element.name());
  std::vector<Object> operands;
  if (!is_view) python::extents_of(given["shape"]);  // It refuses what is no constant.
  for (const Object& extent : items_of(given["shape"]))
    operands.push_back(require(extent, Type::of(Scalar::i32), "an extent"));
  const auto rank = static_cast<int>(operands.size());
  if (rank < 1 || rank > 4) refuse("an array has 1 to 4 dimensions");
  if (is_view) operands.push_back(require(given["ptr"], Type::of(Scalar::u64), "'ptr'"));
  return primitive(call.name, Type::array(element, rank), operands);
}

/// wp.grad(f) is a tuple of f, marked as that. Calling it comes here again, with f first.
Checked gradient(const Call& call, const Binding& /*given*/) {
  const Arguments& arguments = call.arguments;
  if (arguments.empty()) return std::nullopt;
  if (arguments.size() == 1) return Object::of_items({arguments[0].object}, call.name);
  std::vector<Object> operands;
  std::vector<Type> types;
  for (const auto& [keyword, object] : std::span(arguments).subspan(1)) {
    if (!keyword.empty()) lack("keywords in a call of wp.grad are not supported");
    types.push_back(operands.emplace_back(runtime(object)).type);
    if (!types.back().is_number()) lack("wp.grad by {} is not supported", types.back().name());
  }
  const Type type = types.size() == 1 ? types[0] : Type::tuple(types);
  return calling(primitive(call.name, type, operands),
                 function_applying(call, arguments[0].object, operands));
}

constexpr BuiltinRow kUtilityRows[] = {
    {"lower_bound", "arr value | arr arr_begin arr_end value", search_sorted},
    {"bit_count", "x", count_bits},
    {"cast", "a dtype", reinterpret},
    {"zeros empty array", "...", make_array},
    {"grad", "...", gradient},
    {"unot", "a", logical_not},
    {"breakpoint", "", breakpoint},
};

}  // namespace

std::span<const BuiltinRow> utility_builtins() { return kUtilityRows; }

}  // namespace adjudge::language
