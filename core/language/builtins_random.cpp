// The types of the builtins of random numbers and noise. core/ops/random has their signatures.
#include <fmt/ranges.h>

#include "core/language/builtins.hpp"
#include "core/language/tiles/tiles.hpp"
#include "core/language/values.hpp"
#include "core/ops/random/builtins.hpp"

namespace adjudge::language {
namespace {

Type type_of_parameter(const random::Parameter& parameter) {
  if (parameter.length > 0) return Type::vector(Scalar::f32, parameter.length);
  const Type type = Type::of(parameter.is_real()             ? Scalar::f32
                             : parameter.dtype == DType::i32 ? Scalar::i32
                                                             : Scalar::u32);
  return parameter.is_table ? Type::array(type, 1) : type;
}

Checked try_random(const Arguments& arguments, size_t index) {
  const random::Overload& overload = random::overloads()[index];
  std::vector<Formal> formals;
  formals.reserve(overload.parameters.size());
  for (const random::Parameter& parameter : overload.parameters)
    formals.push_back({parameter.name, parameter.fallback.has_value()});
  const Binding given(formals, arguments);
  if (!given) return std::nullopt;
  std::vector<Object> operands;
  for (const random::Parameter& parameter : overload.parameters) {
    const Type type = type_of_parameter(parameter);
    const Checked operand = given.has(parameter.name)
                                ? adapt(given[parameter.name], type)
                                : convert(Object::of_real(*parameter.fallback), type.scalar);
    if (!operand) return std::nullopt;
    operands.push_back(*operand);
  }
  if (overload.name == "sample_cdf")
    return call_builtin(
        {"lower_bound", {{"", operands[1]}, {"", call_builtin({"randf", {{"", operands[0]}}})}}});

  const Object& state = operands[0];
  const Type value = type_of_parameter(overload.result);
  const Type type = overload.advances ? Type::tuple({value, state.type}) : value;
  Object result = primitive("random", type, operands);
  result.node->index = index;
  if (!overload.advances) return result;
  // Warp advances a copy of a field or an element.
  if (state.node->is(Node::Kind::variable)) {
    result = make({Node::Kind::assignment, type},
                  {result, make({Node::Kind::record, type}, {{}, state})});
  }
  return items_of(result)[0];
}

Checked random_call(const Call& call, const Binding& /*given*/) {
  std::vector<std::string> forms;
  for (size_t i = 0; i < random::overloads().size(); ++i) {
    const random::Overload& overload = random::overloads()[i];
    if (overload.name != call.name) continue;
    if (Checked result = try_random(call.arguments, i)) return result;
    std::vector<std::string> parameters;
    parameters.reserve(overload.parameters.size());
    for (const random::Parameter& parameter : overload.parameters)
      parameters.push_back(parameter.name + ": " + type_of_parameter(parameter).name());
    forms.push_back(fmt::format("({})", fmt::join(parameters, ", ")));
  }
  refuse_arguments(call, fmt::to_string(fmt::join(forms, " or ")));
}

Checked random_tile(const Call& call, const Binding& given) {
  const Type element = Type::of(call.name == "tile_randf" ? Scalar::f32 : Scalar::i32);
  std::vector<Object> operands{require(given["rng"], Type::of(Scalar::u32), "'rng'")};
  for (const char* limit : {"min", "max"}) {
    if (given.has(limit)) operands.push_back(require(given[limit], element, "a limit"));
  }
  const auto drawn = std::ranges::find_if(random::overloads(), [&](const random::Overload& each) {
    return call.name.ends_with(each.name) && each.parameters.size() == operands.size();
  });
  Object tile = primitive("tile_random", tile_type(element, given["shape"]), operands);
  tile.node->index = drawn - random::overloads().begin();
  return tile;
}

}  // namespace

std::span<const BuiltinRow> random_builtins() {
  static const std::vector<BuiltinRow> kRows = [] {
    std::vector<BuiltinRow> rows{
        {"tile_randf tile_randi", "shape rng storage? | shape rng min max storage?", random_tile}};
    for (const random::Overload& overload : random::overloads())
      rows.push_back({overload.name, "...", random_call});
    return rows;
  }();
  return kRows;
}

}  // namespace adjudge::language
