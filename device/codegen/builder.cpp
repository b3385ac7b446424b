#include "device/codegen/builder.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "device/codegen/python.hpp"

namespace adjudge::codegen {
namespace {

constexpr size_t kMaxValues = 100'000;

std::string real_literal(Scalar scalar, double value) {
  const std::string type = spelling_of(Type::of(scalar));
  if (!std::isfinite(value)) {
    const char* bits = std::isnan(value) ? "0x7fc00000U"
                       : value > 0       ? "0x7f800000U"
                                         : "0xff800000U";
    return fmt::format("{}(same_bits<float>({}))", type, bits);
  }
  std::string digits = scalar == Scalar::f64 ? fmt::format("{}", value)
                                             : fmt::format("{}", static_cast<float>(value));
  if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
  if (scalar == Scalar::f64) return digits;
  return scalar == Scalar::f32 ? digits + "f" : fmt::format("{}({}f)", type, digits);
}

std::string integer_literal(Scalar scalar, Wide value) {
  switch (scalar) {
    case Scalar::boolean:
      return value != 0 ? "true" : "false";
    case Scalar::i32:
      return value == INT32_MIN ? "(-2147483647 - 1)" : fmt::format("{}", value);
    case Scalar::u32:
      return fmt::format("{}U", value);
    case Scalar::i64:
      return value == INT64_MIN ? "(-9223372036854775807LL - 1)" : fmt::format("{}LL", value);
    case Scalar::u64:
      return fmt::format("{}ULL", value);
    default:
      return fmt::format("static_cast<{}>({})", spelling_of(Type::of(scalar)), value);
  }
}

/// As a conversion in C does.
Wide wrapped(Scalar scalar, Wide value) {
  if (scalar == Scalar::boolean) return value;
  const Wide modulus = Wide{1} << (8 * size_of(scalar));
  value &= modulus - 1;
  return is_signed(scalar) && value >= modulus / 2 ? value - modulus : value;
}

}  // namespace

Object map_leaves(Object object, const std::function<ValueId(ValueId)>& replace) {
  if (object.is(Kind::value)) object.id = replace(object.id);
  for (Object& item : object.items) item = map_leaves(std::move(item), replace);
  return object;
}

Builder::Builder(Function& function) : function_(function), open_{&function.block} {
  clear_jumps();
}

ValueId Builder::add_value(Value value) {
  if (function_.values.size() == kMaxValues)
    refuse("the function is too large: it has more than {} values", kMaxValues);
  if (value.type.is(Type::Kind::texture)) include("program/texture.hpp");
  function_.values.push_back(std::move(value));
  return static_cast<ValueId>(function_.values.size()) - 1;
}

Object Builder::fresh(const Type& type) {
  if (!type.is_aggregate()) return {.kind = Kind::value, .type = type, .id = add_value({type})};
  Object aggregate{.kind = Kind::aggregate, .type = type};
  for (const auto& field : fields_of(type)) aggregate.items.push_back(fresh(field.second));
  return aggregate;
}

Object Builder::fresh_like(const Object& model) {
  return map_leaves(model, [&](ValueId id) { return add_value({function_[id].type}); });
}

Object Builder::zero(const Type& type) {
  if (type.is(Type::Kind::scalar)) return constant(type.scalar, Object::of_integer(0));
  return type.is_aggregate() ? zero_like(fresh(type)) : verbatim(type, spelling_of(type) + "{}");
}

Object Builder::zero_like(const Object& model) {
  return map_leaves(model, [&](ValueId id) { return zero(Type(function_[id].type)).id; });
}

Object Builder::verbatim(const Type& type, const std::string& literal) {
  if (!constants_.contains(literal)) constants_[literal] = add_value({type, "", literal});
  return {.kind = Kind::value, .type = type, .id = constants_[literal]};
}

Object Builder::constant(Scalar scalar, const Object& literal) {
  const Type type = Type::of(scalar);
  const Object number = python::construct(type, {{"", literal}}).items[0];
  const Wide integer = is_float(scalar) ? 0 : wrapped(scalar, number.integer);
  Object result = verbatim(type, is_float(scalar) ? real_literal(scalar, number.real)
                                                  : integer_literal(scalar, integer));
  if (is_float(scalar)) {
    function_.values[result.id].real = number.real;
  } else {
    function_.values[result.id].integer = static_cast<int64_t>(integer);
  }
  return result;
}

Object Builder::runtime(const Object& object) {
  if (object.is_runtime()) return object;
  if (object.is_literal()) return *adapt(object, type_of(object));
  if (object.is(Kind::tuple)) refuse("a tuple or list cannot be used as a value");
  if (object.is(Kind::path) && !object.text.starts_with("builtins."))
    refuse("{} has no value that is known while compiling; other files are not read",
           describe(object));
  if (!object.is(Kind::constant)) refuse("{} cannot be used as a value", describe(object));
  if (!object.type.is_composite()) return constant(object.type.scalar, object.items[0]);
  std::vector<std::string> components;
  for (const Object& item : object.items) {
    const ValueId id = constant(object.type.scalar, item).id;
    components.push_back(function_[id].literal);
  }
  return verbatim(object.type,
                  fmt::format("{}{{{}}}", spelling_of(object.type), fmt::join(components, ", ")));
}

std::optional<Object> Builder::adapt(const Object& object, const Type& type) {
  if (!object.is_literal()) {
    if (type.is(Type::Kind::any) || type_of(object) != type) return std::nullopt;
    return runtime(object);
  }
  const bool same_class = object.is(Kind::real)      ? is_float(type.scalar)
                          : object.is(Kind::integer) ? is_integer(type.scalar)
                                                     : type.scalar == Scalar::boolean;
  if (!type.is(Type::Kind::scalar) || !same_class) return std::nullopt;
  if (object.is(Kind::integer) && wrapped(type.scalar, object.integer) != object.integer)
    refuse("{} does not fit in {}", object.integer, name_of(type));
  return constant(type.scalar, object);
}

Object Builder::folded(const Object& object) const {
  if (object.is(Kind::constant) && !object.type.is_composite()) return object.items[0];
  if (object.is(Kind::tuple)) {
    Object tuple = object;
    for (Object& item : tuple.items) item = folded(item);
    return tuple;
  }
  if (!object.is(Kind::value)) return object;
  const Value& value = function_[object.id];
  if (value.real) return Object::of_real(*value.real);
  if (!value.integer) return object;
  if (value.type.scalar == Scalar::boolean) return Object::of_bool(*value.integer != 0);
  return Object::of_integer(wrapped(value.type.scalar, *value.integer));
}

Object Builder::truth(const Object& object) {
  const Type boolean = Type::of(Scalar::boolean);
  const Object known = folded(object);
  if (known.is_literal() || known.is(Kind::none)) return flag(python::truth(known));
  if (object.is(Kind::value) && object.type == boolean) return object;
  if (object.is_value_of(Type::Kind::scalar))
    return emit(Op::compute, {"any_nonzero($0)"}, {object}, boolean);
  if (object.is(Kind::value) && object.type.is(Type::Kind::array))
    return emit(Op::compute, {"$0.data != nullptr"}, {object}, boolean);
  refuse("{} cannot be a condition", describe(object));
}

void Builder::name(const Object& object, const std::string& name) {
  if (object.is(Kind::value) && function_[object.id].name.empty())
    function_.values[object.id].name = name;
  if (!object.is(Kind::aggregate)) return;
  const auto fields = fields_of(object.type);
  for (size_t i = 0; i < fields.size(); ++i)
    this->name(object.items[i], name + "." + fields[i].first);
}

Object Builder::emit(Op op, Rule rule, const std::vector<Object>& operands, const Type& result) {
  return emit({.op = op, .rule = std::move(rule)}, operands, {result})[0];
}

std::vector<Object> Builder::emit(Instruction instruction, const std::vector<Object>& operands,
                                  const std::vector<Type>& results) {
  for (const Object& operand : operands) {
    for (const ValueId id : leaves_of(runtime(operand))) instruction.operands.push_back(id);
  }
  Object defined = Object::of_items({});
  for (const Type& type : results) defined.items.push_back(fresh(type));
  instruction.results = leaves_of(defined);
  instruction.span = span;
  instruction.statement = statement;
  function_.has_effect |= instruction.has_effect();
  open_.back()->body.push_back(std::move(instruction));
  return defined.items;
}

Object Builder::emit_at_definition(Rule rule, const Object& operand, const Type& result) {
  if (at_definitions_.contains(operand.id)) return at_definitions_.at(operand.id);
  Object defined = emit(Op::compute, std::move(rule), {operand}, result);
  Instruction moved = std::move(open_.back()->body.back());
  open_.back()->body.pop_back();
  const auto has_operand = [&](const Values& values) {
    return std::ranges::count(values, operand.id) > 0;
  };
  for (auto block = open_.rbegin();; ++block) {
    std::vector<Instruction>& body = (*block)->body;
    const auto definition = std::ranges::find_if(body, has_operand, &Instruction::results);
    if (definition == body.end() && !has_operand((*block)->parameters) && *block != open_.front())
      continue;
    body.insert(definition == body.end() ? body.begin() : definition + 1, std::move(moved));
    return at_definitions_[operand.id] = defined;
  }
}

}  // namespace adjudge::codegen
