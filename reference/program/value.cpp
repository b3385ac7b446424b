#include "reference/program/value.hpp"

#include <algorithm>
#include <cmath>

namespace adjudge::reference::program {
namespace {

std::vector<Value>* parts_of(Value& value) {
  if (auto* tuple = value.as<Tuple>()) return &tuple->items;
  auto* record = value.as<Record>();
  return record != nullptr ? &record->fields : nullptr;
}

constexpr int kDeepest = 64;
constexpr int kMaxFields = 4096;
constexpr int kMaxParts = 1 << 16;

int fields_in(const Type& type, int depth) {
  if (depth > kDeepest) return kMaxFields + 1;
  int count = type.element ? fields_in(*type.element, depth + 1) : 1;
  for (size_t i = 0; type.layout && i < type.layout->fields.size() && count <= kMaxFields; ++i)
    count += fields_in(type.layout->fields[i].second, depth + 1);
  return count;
}

int parts_in(const Tuple& tuple, int depth) {
  int count = depth > kDeepest ? kMaxParts + 1 : 1;
  for (size_t i = 0; i < tuple.items.size() && count <= kMaxParts; ++i) {
    const auto* inner = tuple.items[i].as<Tuple>();
    count += inner != nullptr ? parts_in(*inner, depth + 1) : 1;
  }
  return count;
}

}  // namespace

void require_modest(const Tuple& tuple) {
  if (parts_in(tuple, 0) <= kMaxParts) return;
  lack("a tuple of more than {} items or {} levels is not supported", kMaxParts, kDeepest);
}

void require_modest(const Type& type) {
  if (fields_in(type, 0) <= kMaxFields) return;
  lack("a type of more than {} fields or {} levels is not supported", kMaxFields, kDeepest);
}

Data Data::truth(bool value, Margin margin) {
  Data data = integer(value ? 1 : 0, Scalar::boolean);
  data.margin = margin;
  return data;
}

Data Data::zeros(const Type& type) {
  const Word zero = Literal().as(type.scalar).words[0];
  return {type, std::vector<Word>(type.count(), zero)};
}

Data Data::integer(int64_t value, Scalar scalar) {
  return {Type::of(scalar), {{.integer = wrap(value, scalar)}}};
}

Data Literal::as(Scalar scalar) const {
  if (is_float(scalar)) {
    Data data = Data::real(traced::constant(number(), dtype_of(scalar)), scalar);
    if (is_real && scalar == Scalar::f32) data.literal = real;
    return data;
  }
  if (scalar == Scalar::boolean) return Data::truth(number() != 0);
  if (is_real && !(std::abs(real) < 0x1p63)) fault("{} does not fit an integer", real);
  return Data::integer(is_real ? static_cast<int64_t>(real) : integer, scalar);
}

Progression Progression::between(int64_t start, int64_t stop, int64_t step) {
  if (step == 0) fault("a range's step is 0");
  const __int128 distance = step > 0 ? __int128{stop} - start : __int128{start} - stop;
  const __int128 stride = step > 0 ? step : -__int128{step};
  const __int128 count = distance > 0 ? (distance + stride - 1) / stride : 0;
  return {start, step, static_cast<int64_t>(std::min<__int128>(count, INT64_MAX))};
}

std::optional<Type> type_of(const Value& value) {
  if (const auto* data = value.as<Data>()) return data->type;
  if (const auto* literal = value.as<Literal>()) {
    return Type::of(literal->is_real ? Scalar::f32 : Scalar::i32);
  }
  if (const auto* record = value.as<Record>()) return record->type;
  if (const auto* resource = value.as<Resource>()) return resource->type;
  if (const auto* array = value.as<Array>()) {
    return Type::array(array->element, static_cast<int>(array->axes.size()));
  }
  return std::nullopt;
}

std::string describe(const Value& value) {
  if (const std::optional<Type> type = type_of(value)) return type->name();
  if (const auto* type = value.as<Type>()) return "the type " + type->name();
  if (const auto* symbol = value.as<Symbol>()) return symbol->path;
  if (value.is<Tuple>()) return "a tuple or list";
  if (value.is<Progression>()) return "a range";
  if (value.is<std::string>()) return "a string";
  if (value.is<Function>()) return "a function";
  return value.is<std::monostate>() ? "None" : "an object of the host";
}

void require_known(const Value& value) {
  const auto* symbol = value.as<Symbol>();
  if (symbol == nullptr || symbol->path.starts_with("warp") ||
      symbol->path.starts_with("builtins."))
    return;
  lack("{} comes from another module, which is not supported", symbol->path);
}

Data data_of(const Value& value, std::string_view what) {
  if (const auto* data = value.as<Data>()) return *data;
  if (const auto* literal = value.as<Literal>()) return literal->as(type_of(value)->scalar);
  require_known(value);
  fault("{} must be a number, a vector or a matrix, but is {}", what, describe(value));
}

int64_t integer_of(const Value& value, std::string_view what) {
  const auto* literal = value.as<Literal>();
  if (literal != nullptr && !literal->is_real) return literal->integer;
  const auto* data = value.as<Data>();
  if (data == nullptr || data->type.kind != Type::Kind::scalar || is_float(data->type.scalar)) {
    require_known(value);
    fault("{} must be an integer, but is {}", what, describe(value));
  }
  return data->words[0].integer;
}

Type type_named_by(const Value& value, std::string_view what) {
  if (const auto* type = value.as<Type>()) return *type;
  if (const auto* symbol = value.as<Symbol>()) {
    if (symbol->path == "builtins.float") return Type::of(Scalar::f32);
    if (symbol->path == "builtins.int") return Type::of(Scalar::i32);
    lack("the type {} is not supported", symbol->path);
  }
  fault("{} must be a type, but is {}", what, describe(value));
}

Shape extents_of(const Value& value, std::string_view what) {
  if (!value.is<Tuple>()) return {integer_of(value, what)};
  Shape extents;
  for (const Value& item : value.as<Tuple>()->items) extents.push_back(integer_of(item, what));
  return extents;
}

Value zero_of(const Type& type) {
  if (type.is_numeric()) return Data::zeros(type);
  if (type.kind == Type::Kind::array) {
    return Array{.element = *type.element, .axes = std::vector<Array::Axis>(type.rank)};
  }
  if (type.kind != Type::Kind::structure) return Resource{type};
  Record record{type};
  for (const auto& field : type.layout->fields) record.fields.push_back(zero_of(field.second));
  return record;
}

Value frozen(Value value) {
  if (std::vector<Value>* parts = parts_of(value)) {
    for (Value& part : *parts) part = frozen(std::move(part));
  }
  const auto* data = value.as<Data>();
  if (data == nullptr || !is_float(data->type.scalar)) return value;
  Constant constant{data->type};
  for (const Word& word : data->words) {
    const double value_error = word.real.error() == 0 ? 0 : 0x1p-53 * std::abs(word.real.value());
    constant.values_and_errors.emplace_back(word.real.value(), word.real.error() + value_error);
  }
  return constant;
}

Value thawed(Value value) {
  if (std::vector<Value>* parts = parts_of(value)) {
    for (Value& part : *parts) part = thawed(std::move(part));
  }
  const auto* constant = value.as<Constant>();
  if (constant == nullptr) return value;
  Data data{constant->type};
  for (const auto& [number, error] : constant->values_and_errors) {
    data.words.push_back({uncertain(number, dtype_of(data.type.scalar), error)});
  }
  return data;
}

}  // namespace adjudge::reference::program
