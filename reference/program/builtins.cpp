// Finds a primitive by its name, and holds those that are about threads, memory and math.
#include "core/language/builtins.hpp"

#include <algorithm>
#include <cmath>

#include "core/language/tiles/tiles.hpp"
#include "reference/math/definitions.hpp"
#include "reference/program/call.hpp"
#include "reference/program/operators.hpp"
#include "reference/program/tiles/tiles.hpp"

namespace adjudge::reference::program {
namespace {

math::Value to_math(const Data& data) {
  // By Kind, from `scalar` on.
  constexpr std::array kKinds{math::Kind::scalar, math::Kind::vector, math::Kind::matrix,
                              math::Kind::quaternion, math::Kind::transform};
  const bool real = is_float(data.type.scalar);
  math::Value value{
      {real ? kKinds.at(static_cast<size_t>(data.type.kind) - 1) : math::Kind::integer,
       data.type.rows(), data.type.columns()}};
  for (const Word& word : data.words)
    value.at.push_back(real ? word.real : Number(static_cast<double>(word.integer)));
  return value;
}

Data from_math(const math::Value& value, const Type& type) {
  if (value.type.kind == math::Kind::integer)
    return Data::integer(floor_to_integer(value[0]), type.scalar);
  Data data{type};
  for (const Number number : value.at)
    data.words.push_back({number.is_literal() ? convert(number, dtype_of(type.scalar)) : number});
  return data;
}

/// Products of integer vectors and matrices take the formula for floats, as long as that is exact.
Data through_doubles(const std::string& name, const std::vector<Data>& integers, const Type& type) {
  std::vector<math::Value> arguments;
  arguments.reserve(integers.size());
  for (const Data& each : integers) arguments.push_back(to_math(cast(each, Scalar::f64)));
  const math::Value exact = math::call(name, arguments)[0];
  Data result{type};
  for (const Number number : exact.at) {
    const auto is_too_wide = [](Number x) { return !(std::abs(x.value()) < 0x1p53); };
    if (number.error() >= 0.5 || is_too_wide(number) ||
        std::ranges::any_of(arguments,
                            [&](auto& a) { return std::ranges::any_of(a.at, is_too_wide); }))
      throw Undetermined(fmt::format("wp.{} meets integers beyond 2^53", name));
    result.words.push_back({.integer = wrap(std::llround(number.value()), type.scalar)});
  }
  return result;
}

Value thread_index(const Call& call) {
  const Shape task = call.thread.task();
  const auto along = [&](size_t axis) {
    return Data::integer(axis < task.size() ? task[axis] : 0);
  };
  if (call.node.type.is_number()) return along(0);
  Record all;
  while (all.fields.size() < call.node.type.fields().size())
    all.fields.emplace_back(along(all.fields.size()));
  return all;
}

int64_t extent_of(const Call& call) {
  const auto axis = static_cast<int>(call.node.index);
  if (const auto* array = call.arguments[0].as<Array>()) return array->axes[axis].extent;
  const Tensor& texels = call.thread.launch().given.input(call.arguments[0].as<Resource>()->name);
  return texels.extent(texels.rank() - 2 - axis);
}

Data compose(const Call& call) {
  Data whole{call.node.type};
  for (const Value& part : call.arguments)
    whole.words.insert(whole.words.end(), part.data().words.begin(), part.data().words.end());
  return whole;
}

}  // namespace

Value call_math(const std::string& name, const std::vector<Value>& arguments, const Type& result) {
  if (!is_float(arguments[0].data().type.scalar)) {
    std::vector<Data> integers;
    integers.reserve(arguments.size());
    for (const Value& argument : arguments) integers.push_back(argument.data());
    if (std::optional<Data> direct = call_on_integers(name, integers)) return std::move(*direct);
    return through_doubles(name, integers, result);
  }
  std::vector<math::Value> operands;
  operands.reserve(arguments.size());
  for (const Value& argument : arguments) operands.push_back(to_math(argument.data()));
  const std::vector<math::Value> values = math::call(name, operands);
  if (values.size() == 1) return from_math(values[0], result);
  Record all;
  for (const auto& field : result.fields())
    all.fields.emplace_back(from_math(values[all.fields.size()], field.second));
  return all;
}

Value call_atomic(const Call& call, const Slot& element) {
  static const std::map<std::string_view, std::string_view> kUpdates{
      {"atomic_add", "add"},    {"atomic_sub", "add"},     {"atomic_min", "min"},
      {"atomic_max", "max"},    {"atomic_and", "bit_and"}, {"atomic_or", "bit_or"},
      {"atomic_xor", "bit_xor"}};
  Thread& thread = call.thread;
  const auto update = kUpdates.find(call.name);
  const Value& value = call.arguments.back();
  const Value operand = call.name == "atomic_sub" ? call_math("neg", {value}, element.type) : value;
  if (OwnMemory::holds(element.array)) {
    // No other thread sees it.
    Value old = thread.load(element);
    if (update != kUpdates.end()) {
      Data updated = old.data();
      for (size_t i = 0; Word& word : updated.words)
        word = combine(update->second, word, operand.data().words[i++], element.type.scalar);
      thread.store(element, updated);
    } else if (call.name == "atomic_exch" || compare("==", old.data(), call.data(1))) {
      thread.store(element, value);
    }
    return old;
  }
  if (update == kUpdates.end())
    return thread.exchange(element, call.name == "atomic_cas" ? &call.data(1) : nullptr,
                           value.data());
  Value old = call.is_used ? thread.load_atomically(element) : Value();
  thread.update_in_each_lane(update->second, element, operand.data());
  return old;
}

Value call_primitive(const Call& call) {
  const std::string& name = call.name;
  const Type& type = call.node.type;
  if (name == "native") return call_native(call);
  if (language::is_on_tiles(call.node)) {
    const int block = call.thread.launch().options.tile_block;
    if (block == 0) {
      fault({Need::Kind::tiles},
            "tiles need a launch in blocks, which the param 'tile_block' gives");
    }
    if (name == "block_dim") return Data::integer(block);
    for (const auto family :
         {call_tile_storage, call_tile_arithmetic, call_tile_reduction, call_tile_factors}) {
      if (std::optional<Value> result = family(call)) return std::move(*result);
    }
  } else if (type.is(Kind::structure) && (name == "add" || name == "sub")) {
    return by_field(name, call.arguments);
  } else if (call.node.overload != nullptr || language::is_bitwise(name)) {
    return call_math(name, call.arguments, type);
  }
  if (name == "tid") return thread_index(call);
  if (name == "extent") return Data::integer(extent_of(call));
  if (name == "cast") return cast(call.data(0), type.scalar);
  if (name == "compose") return compose(call);
  if (name == "splat") return Data{type, std::vector<Word>(type.count(), call.data(0).words[0])};
  if (name == "where") return call.arguments[truth_of(call.arguments[0]) ? 1 : 2];
  if (std::optional<Value> result = call_utility(call)) return std::move(*result);
  if (name == "print" || name == "printf") return Record();
  if (std::optional<Value> result = call_sampling(call)) return std::move(*result);
  if (std::optional<Value> result = call_geometry(call)) return std::move(*result);
  lack("wp.{} is not supported", name);
}

}  // namespace adjudge::reference::program
