// Python's functions on sequences and dictionaries, and NumPy's small arrays and limits.
#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <ranges>

#include "core/language/python.hpp"

namespace adjudge::language::python {
namespace {

/// NumPy takes Python's own `int` and `float` to have 64 bits.
Scalar numpy_scalar(const Object& dtype) {
  if (dtype.text == "builtins.float") return Scalar::f64;
  return dtype.text == "builtins.int" ? Scalar::i64 : scalar_of(dtype);
}

/// A float32 keeps its type, so that what is computed from it rounds as in NumPy.
Object numpy_number(const Object& number, Scalar scalar) {
  const Object typed = python::construct(Type::of(scalar), {{"", number}});
  return is_float(scalar) && scalar != Scalar::f64 ? typed : typed.items[0];
}

Object limits_of(Scalar scalar) {
  Object limits{.kind = Kind::dictionary, .text = "attributes"};
  const auto add = [&](const char* name, const Object& value) {
    limits.items.insert(limits.items.end(), {Object::of_text(name), numpy_number(value, scalar)});
  };
  const int bits = 8 * size_of(scalar);
  if (is_integer(scalar)) {
    const Wide end = Wide{1} << (is_signed(scalar) ? bits - 1 : bits);
    add("min", Object::of_integer(is_signed(scalar) ? -end : 0));
    add("max", Object::of_integer(end - 1));
    return limits;
  }
  const int fraction = bits == 16 ? 10 : bits == 32 ? 23 : 52;
  const int bias = (1 << (bits - fraction - 2)) - 1;
  const double largest = std::ldexp(2 - std::ldexp(1, -fraction), bias);
  add("max", Object::of_real(largest));
  add("min", Object::of_real(-largest));
  add("eps", Object::of_real(std::ldexp(1, -fraction)));
  add("epsneg", Object::of_real(std::ldexp(1, -fraction - 1)));
  add("tiny", Object::of_real(std::ldexp(1, 1 - bias)));
  add("smallest_normal", Object::of_real(std::ldexp(1, 1 - bias)));
  add("smallest_subnormal", Object::of_real(std::ldexp(1, 1 - bias - fraction)));
  return limits;
}

Object ndarray_of(const Object& data, const Object& dtype) {
  if (!data.is(Kind::tuple))
    return dtype.is(Kind::none) ? number_of(data) : numpy_number(data, numpy_scalar(dtype));
  Object array = Object::of_items({});
  array.integer = 1;
  for (const Object& item : data.items) array.items.push_back(ndarray_of(item, dtype));
  return array;
}

Object filled(const Shape& shape, const Object& value) {
  Object whole = value;
  for (const int64_t extent : shape | std::views::reverse)
    whole = Object::of_items(std::vector<Object>(extent, whole));
  return whole;
}

Object entries_of(const Object& dictionary, const std::string& part) {
  std::vector<Object> keys;
  std::vector<Object> all;
  for (size_t i = 0; i < dictionary.items.size(); i += 2) {
    const Object& key = dictionary.items[i];
    if (compare("in", key, Object::of_items(keys))) continue;
    keys.push_back(key);
    const Object value = python::subscript(dictionary, {key});
    all.push_back(part == "keys" ? key : part == "values" ? value : Object::of_items({key, value}));
  }
  return tuple(std::move(all));
}

std::optional<Object> call_on_tuple(const std::string& name, std::vector<Object> items) {
  if (name == "any") return Object::of_bool(std::ranges::any_of(items, truth));
  if (name == "all") return Object::of_bool(std::ranges::all_of(items, truth));
  if (name == "sum") {
    Object sum = Object::of_integer(0);
    for (const Object& item : items) sum = binary("+", sum, item);
    return sum;
  }
  if (name == "enumerate") {
    for (size_t i = 0; i < items.size(); ++i)
      items[i] = Object::of_items({Object::of_integer(i), items[i]});
    return tuple(std::move(items));
  }
  return std::nullopt;
}

}  // namespace

bool is_method(const std::string& name) {
  return std::ranges::count(words_of("get keys values items bit_length"), name) > 0;
}

std::optional<Object> call_on_items(const std::string& name, const std::vector<Object>& operands) {
  if (operands.empty()) return std::nullopt;
  const Object& first = operands[0];
  if (first.is(Kind::dictionary) && name == "get" && operands.size() > 1) {
    if (compare("in", operands[1], first)) return python::subscript(first, {operands[1]});
    return operands.size() > 2 ? operands[2] : Object{};
  }
  if (operands.size() > 1) return std::nullopt;
  if (first.is(Kind::integer) && name == "bit_length") {
    return Object::of_integer(
        std::bit_width(static_cast<uint64_t>(first.integer < 0 ? -first.integer : first.integer)));
  }
  if (first.is(Kind::dictionary) && name == "len")
    return Object::of_integer(entries_of(first, "keys").items.size());
  if (first.is(Kind::dictionary) && (name == "keys" || name == "values" || name == "items"))
    return entries_of(first, name);
  if (first.is(Kind::dictionary) && name == "dict") return first;
  return first.is(Kind::tuple) ? call_on_tuple(name, first.items) : std::nullopt;
}

std::optional<Object> call_numpy(const std::string& name, const Arguments& arguments) {
  const Binding given("first dtype?", arguments);
  if (!given) return std::nullopt;
  const Object& first = given["first"];
  if (name == "finfo" || name == "iinfo") {
    const Scalar scalar = numpy_scalar(first);
    if (name == "finfo" ? !is_float(scalar) : !is_integer(scalar))
      refuse("np.{} does not take {}", name, describe(first));
    return limits_of(scalar);
  }
  if (name == "array" || name == "asarray") return ndarray_of(first, given["dtype"]);
  if (name == "zeros" || name == "ones") {
    return ndarray_of(filled(extents_of(first), Object::of_real(name == "ones" ? 1 : 0)),
                      given["dtype"]);
  }
  if (name != "eye" && name != "identity") return std::nullopt;
  Object matrix = filled(extents_of(Object::of_items({first, first})), Object::of_real(0));
  for (size_t i = 0; i < matrix.items.size(); ++i) matrix.items[i].items[i].real = 1;
  return ndarray_of(matrix, given["dtype"]);
}

}  // namespace adjudge::language::python
