// Checking assignments, which also declare a function's variables.
#include "core/language/builtins.hpp"
#include "core/language/checker.hpp"
#include "core/language/syntax/walk.hpp"
#include "core/language/tiles/tiles.hpp"
#include "core/language/values.hpp"

namespace adjudge::language {

size_t Checker::declare(const std::string& name, const Type& type) {
  std::string unique = name;
  if (const auto earlier = locals_.find(name); earlier != locals_.end() && earlier->second.variable)
    unique += fmt::format("#{}", function_.variables.size());
  locals_[name] = {.variable = function_.variables.size(), .region = region_};
  function_.variables.push_back({unique, type});
  return function_.variables.size() - 1;
}

Object Checker::bind_name(const std::string& name, Object& value) {
  if (value.is(Kind::none) || value.type == Type::nothing())
    refuse("this gives no value to assign");
  Local& local = locals_[name];
  const bool is_static = type_of(value).is(Type::Kind::any) && !value.has_value() &&
                         (!value.is(Kind::path) || value.text.starts_with("warp."));
  if (is_static && !local.variable) {
    if (local.object && local.object != value && local.region != region_)
      lack("'{}' changes to {} as the kernel runs, which is not supported", name, describe(value));
    local = {.object = std::exchange(value, {}), .region = region_};
    return {};
  }
  // Warp lets a name go on to a view of another rank.
  const auto is_other_view = [&](const Type& old) {
    return old.is(Type::Kind::array) && value.is_value_of(Type::Kind::array) &&
           old.rank != value.type.rank && local.region == region_;
  };
  if (!local.variable || is_other_view(function_.variables[*local.variable].type))
    declare(name, runtime(value).type);
  const Type& type = function_.variables[*local.variable].type;
  if (!adapt(value, type))
    refuse("'{}' is {}, and cannot take {}", name, type.name(), describe(runtime(value)));
  value = unshared(*adapt(value, type));
  local.object = value.items.empty() ? std::nullopt : std::optional(value.items[0]);
  return make({.kind = Node::Kind::variable, .type = type, .index = *local.variable});
}

Object Checker::target_of(const syntax::Expression& target, Object& value) {
  if (target.kind == syntax::Expression::Kind::name) return bind_name(target.text, value);
  if (!is_sequence(target)) {
    const Object place = value_of(target);
    value = require(value, assignable(place).type,
                    place.node->is_in_memory() ? "the value to store" : "the new part");
    return place;
  }
  if (is_range(value) || (!value.is(Kind::tuple) && !value.is_value_of(Type::Kind::tuple)))
    refuse("{} cannot be unpacked", describe(runtime(value)));
  std::vector<Object> items = items_of(value);
  if (items.size() != target.operands.size())
    refuse("{} values cannot be unpacked into {}", items.size(), target.operands.size());
  std::vector<Object> places;
  std::vector<Type> types;
  for (Object& item : items) {
    places.push_back(target_of(target.operands[places.size()], item));
    if (item.is(Kind::none)) item = zero_of(Type::nothing());
    types.push_back(item.type);
  }
  const Node record{Node::Kind::record, Type::tuple(types)};
  if (value.is(Kind::tuple)) value = make(record, items);
  return make(record, places);
}

Object Checker::check_assignment(const syntax::Statement& source) {
  const syntax::Expression& first = source.targets[0];
  const syntax::Expression& written = *source.value;
  std::vector<Object> operands{value_of(written, is_sequence(first) ? first.operands.size() : 1)};
  const bool is_name = first.kind == syntax::Expression::Kind::name;
  if (is_sequence(written) && !is_sequence(first) &&
      (!is_name || written.kind == syntax::Expression::Kind::list))
    within(written.span, [] { refuse("a tuple or list cannot be used as a value"); });
  for (const syntax::Expression& target : source.targets) {
    const Object place = target_of(target, operands[0]);
    operands.push_back(place);
  }
  if (!is_name && !is_sequence(first)) forget(source);
  if (operands[0].is(Kind::none)) return {};
  if (operands.size() == 2 && is_view(*operands[1].node))
    return overwrite(operands[1], operands[0]);
  return make({Node::Kind::assignment, Type::nothing()}, operands);
}

Object Checker::check_update(const syntax::Statement& source) {
  static const std::map<std::string, std::string> kAtomics{
      {"+", "add"}, {"-", "sub"}, {"&", "and"}, {"|", "or"}, {"^", "xor"}};
  const Object place = value_of(source.targets[0]);
  const Object operand = value_of(*source.value);
  const auto atomic = kAtomics.find(source.text);
  // Only within a tile can structs be added.
  const bool adds_structs =
      assignable(place).node->is_in_tile() && place.type.is(Type::Kind::structure) &&
      type_of(operand) == place.type && (source.text == "+" || source.text == "-");
  const Object updated = adds_structs
                             ? primitive(atomic->second, place.type, {place, operand})
                             : require(call_operator(source.text, {{"", place}, {"", operand}}),
                                       place.type, "the updated value");
  locate(*updated.node, place.node->where);
  forget(source);
  // As in Warp, the other operators give the name a new tile.
  if (is_tile(place)) {
    return atomic != kAtomics.end() || is_view(*place.node) ? overwrite(place, updated)
                                                            : assignment(place, updated);
  }
  const bool is_atomic = atomic != kAtomics.end() && (*updated.node)[1].type == place.type &&
                         (place.node->is_in_tile() ||
                          (place.node->is_in_memory() && has_atomic(atomic->second, place.type)));
  return make({Node::Kind::update, Type::nothing(), is_atomic ? atomic->second : ""},
              {place, updated});
}

}  // namespace adjudge::language
