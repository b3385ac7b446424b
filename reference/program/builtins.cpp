// Finds a builtin by its name, and holds those that are about threads, memory and math.
#include <algorithm>

#include "reference/math/definitions.hpp"
#include "reference/program/names.hpp"
#include "reference/program/operators.hpp"
#include "reference/program/thread.hpp"

namespace adjudge::reference::program {
namespace {

using Names = std::vector<std::string_view>;

constexpr std::array<std::pair<Kind, math::Kind>, 5> kKinds{
    {{Kind::scalar, math::Kind::scalar},
     {Kind::vector, math::Kind::vector},
     {Kind::matrix, math::Kind::matrix},
     {Kind::quaternion, math::Kind::quaternion},
     {Kind::transform, math::Kind::transform}}};

math::Value to_math(const Data& data) {
  const bool real = is_float(data.type.scalar);
  const auto kind = std::ranges::find(kKinds, data.type.kind, &std::pair<Kind, math::Kind>::first);
  math::Value value{{real ? kind->second : math::Kind::integer, data.type.rows, data.type.columns}};
  for (const Word& word : data.words) {
    value.at.push_back(real ? word.real : Number(static_cast<double>(word.integer)));
  }
  return value;
}

Data from_math(const math::Value& value, Scalar scalar, std::string_view builtin) {
  if (value.type.kind == math::Kind::integer) {
    return Data::integer(floor_to_integer(value[0]),
                         builtin.starts_with("arg") ? Scalar::u32 : Scalar::boolean);
  }
  const auto kind =
      std::ranges::find(kKinds, value.type.kind, &std::pair<Kind, math::Kind>::second);
  Data data{{kind->first, scalar, value.type.rows, value.type.columns}};
  for (const Number number : value.at) {
    data.words.push_back({number.is_literal() ? convert(number, dtype_of(scalar)) : number});
  }
  return data;
}

/// The type that a literal takes: that of the first argument of its own sort that has one.
Scalar scalar_beside(const Literal& literal, const Call& call) {
  for (const Argument& argument : call.arguments) {
    const auto* data = argument.value.as<Data>();
    if (data != nullptr && data->type.scalar != Scalar::boolean &&
        is_float(data->type.scalar) == literal.is_real) {
      return data->type.scalar;
    }
  }
  return literal.is_real ? Scalar::f32 : Scalar::i32;
}

std::vector<Data> data_of_all(const Call::Bound& given, const Call& call) {
  std::vector<Data> all;
  for (const Argument* argument : given) {
    const auto* literal = argument->value.as<Literal>();
    if (literal == nullptr && !argument->value.is<Data>()) call.no_overload();
    all.push_back(literal != nullptr ? literal->as(scalar_beside(*literal, call))
                                     : *argument->value.as<Data>());
  }
  return all;
}

/// With `outputs`, the results go to further arguments, as in `wp.svd3(A, U, sigma, V)`.
std::optional<Value> try_overload(const adjudge::math::Overload& overload, Call& call,
                                  bool outputs) {
  Names names;
  for (const auto& parameter : overload.parameters) names.emplace_back(parameter.name);
  for (size_t i = 0; outputs && i < overload.results.size(); ++i) {
    names.emplace_back(overload.results[i].name);
  }
  const std::optional<Call::Bound> given = call.try_bind(names, names.size());
  if (!given) return std::nullopt;
  std::vector<Data> data = data_of_all(*given, call);
  data.resize(overload.parameters.size());

  std::vector<math::Value> arguments;
  std::vector<math::Type> types;
  std::optional<Scalar> scalar;
  for (const Data& each : data) {
    const bool real = is_float(each.type.scalar);
    if (real ? scalar.value_or(each.type.scalar) != each.type.scalar
             : each.type.kind != Kind::scalar) {
      return std::nullopt;
    }
    if (real) scalar = each.type.scalar;
    types.push_back(arguments.emplace_back(to_math(each)).type);
  }
  if (!scalar || !resolve(overload, types)) return std::nullopt;

  Tuple results;
  for (const math::Value& result : math::call(call.name, arguments)) {
    results.items.emplace_back(from_math(result, *scalar, call.name));
  }
  if (!outputs) return results.items.size() == 1 ? results.items[0] : Value(results);
  for (size_t i = 0; i < results.items.size(); ++i) {
    (*given)[data.size() + i]->value = results.items[i];
    (*given)[data.size() + i]->changed = true;
  }
  return Value();
}

std::optional<Value> try_integers(Call& call) {
  const auto integral = [](const Argument& argument) {
    const std::optional<Type> type = type_of(argument.value);
    return type && type->is_numeric() && !is_float(type->scalar);
  };
  if (call.arguments.empty() || !std::ranges::all_of(call.arguments, integral)) return std::nullopt;
  const size_t count = call.arguments.size();
  for (const Names& names : {Names{"a", "b"}, Names{"x"}, Names{"a"}, Names{"x", "low", "high"}}) {
    const std::optional<Call::Bound> given =
        names.size() == count ? call.try_bind(names, count) : std::nullopt;
    if (given) return call_on_integers(call.name, data_of_all(*given, call));
  }
  return std::nullopt;
}

Value thread_index(Call& call) {
  const Thread& thread = call.device();
  const Shape& coordinates = thread.coordinates();
  const int count = std::max(call.results, 1);
  if (count > 4 || !call.arguments.empty()) call.no_overload();
  if (thread.launch().options.tile_block > 0 && count > std::ssize(coordinates)) {
    lack("a thread's place within its block of tiles is not supported");
  }
  Tuple all;
  for (int axis = 0; axis < count; ++axis) {
    all.items.emplace_back(Data::integer(axis < std::ssize(coordinates) ? coordinates[axis] : 0));
  }
  return count == 1 ? all.items[0] : Value(all);
}

Value where(Call& call) {
  const Call::Bound given = call.bind({"cond", "value_if_true", "value_if_false"}, 3);
  std::array<Value, 2> sides{given[1]->value, given[2]->value};
  for (size_t i = 0; i < 2; ++i) {
    const std::optional<Type> other = type_of(sides[1 - i]);
    if (sides[i].is<Literal>() && other && other->kind == Kind::scalar) {
      sides[i] = sides[i].as<Literal>()->as(other->scalar);
    }
  }
  if (type_of(sides[0]) != type_of(sides[1])) call.no_overload();
  return sides[truth_of(given[0]->value) ? 0 : 1];
}

Value set_part_of_transform(Call& call, bool rotation) {
  const Call::Bound given = call.bind({"xform", rotation ? "q" : "p"}, 2);
  Data* whole = given[0]->value.as<Data>();
  const Data part = data_of(given[1]->value, "a transform's part");
  const Scalar scalar = part.type.scalar;
  if (whole == nullptr || whole->type != Type::transform(scalar) ||
      part.type != (rotation ? Type::quaternion(scalar) : Type::vector(scalar, 3))) {
    call.no_overload();
  }
  std::ranges::copy(part.words, whole->words.begin() + (rotation ? 3 : 0));
  given[0]->changed = true;
  return {};
}

std::optional<Value> call_other(Call& call) {
  const std::string& name = call.name;
  if (name == "tid") return thread_index(call);
  if (name == "where") return where(call);
  if (name == "copy") return call.bind({"a"}, 1)[0]->value;
  if (name == "transform_set_translation" || name == "transform_set_rotation") {
    return set_part_of_transform(call, name == "transform_set_rotation");
  }
  if (name == "print" || name == "printf" || name.starts_with("expect_")) return Value();
  return std::nullopt;
}

}  // namespace

bool is_math_builtin(std::string_view name) { return adjudge::math::find_builtin(name) != nullptr; }

std::optional<Value> call_atomic(Call& call) {
  static const std::map<std::string_view, std::string_view> updates{
      {"atomic_add", "add"},     {"atomic_sub", "add"},     {"atomic_min", "min"},
      {"atomic_max", "max"},     {"atomic_and", "bit_and"}, {"atomic_or", "bit_or"},
      {"atomic_xor", "bit_xor"}, {"atomic_exch", ""},       {"atomic_cas", ""}};
  const auto update = updates.find(call.name);
  if (update == updates.end()) return std::nullopt;

  const bool compares = call.name == "atomic_cas";
  const size_t rank = call.arguments.size() - (compares ? 3 : 2);
  if (rank < 1 || rank > 4) call.no_overload();
  Names names{"arr", "i", "j", "k", "l"};
  names.resize(1 + rank);
  if (compares) names.emplace_back("compare");
  names.emplace_back("value");
  const Call::Bound given = call.bind(names, names.size());
  const auto* array = given[0]->value.as<Array>();
  if (array == nullptr || !array->element.is_numeric()) call.no_overload();

  Shape indices;
  for (size_t i = 1; i <= rank; ++i) indices.push_back(integer_of(given[i]->value, "an index"));
  const Slot slot = element_of(*array, indices);
  const auto operand = [&](size_t i) {
    const auto* literal = given[i]->value.as<Literal>();
    return literal != nullptr ? literal->as(slot.type.scalar) : data_of(given[i]->value, "a value");
  };
  Data value = operand(names.size() - 1);
  Thread& thread = call.device();
  if (update->second.empty()) {
    const Data expected = operand(rank + 1);
    return thread.exchange(slot, compares ? &expected : nullptr, value);
  }
  if (call.name == "atomic_sub") {
    Call negation{"neg", {{"", value}}};
    value = data_of(call_builtin(negation), "a value");
  }
  Value old = call.results > 0 ? thread.load_atomically(slot) : Value();
  thread.update_in_each_lane(update->second, slot, value);
  return old;
}

std::optional<Value> call_math(Call& call) {
  if (std::optional<Value> result = try_integers(call)) return result;
  const adjudge::math::Builtin* builtin = adjudge::math::find_builtin(call.name);
  const bool bitwise = call.name.starts_with("bit_") || call.name.ends_with("shift");
  if (builtin == nullptr && !bitwise && call.name != "invert") return std::nullopt;
  for (size_t i = 0; builtin != nullptr && i < builtin->overloads.size(); ++i) {
    const adjudge::math::Overload& overload = builtin->overloads[i];
    std::optional<Value> result = try_overload(overload, call, false);
    if (!result && overload.results.size() > 1) result = try_overload(overload, call, true);
    if (result) return result;
  }
  call.no_overload();
}

Value call_builtin(Call& call) {
  for (const auto family :
       {call_other, call_constructor, call_atomic, call_sampling, call_tile, call_math}) {
    if (std::optional<Value> result = family(call)) return std::move(*result);
  }
  lack("wp.{} is not supported", call.name);
}

}  // namespace adjudge::reference::program
