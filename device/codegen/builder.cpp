#include "device/codegen/builder.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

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

std::string integer_literal(Scalar scalar, int64_t value) {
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
      return fmt::format("{}ULL", static_cast<uint64_t>(value));
    default:
      return fmt::format("static_cast<{}>({})", spelling_of(Type::of(scalar)), value);
  }
}

}  // namespace

Values leaves_of(const Operand& operand) {
  Values leaves;
  map_leaves(operand, [&](ValueId id) { return leaves.emplace_back(id); });
  return leaves;
}

Operand map_leaves(Operand operand, const std::function<ValueId(ValueId)>& replace) {
  if (operand.id >= 0) operand.id = replace(operand.id);
  for (Operand& item : operand.items) item = map_leaves(std::move(item), replace);
  return operand;
}

Builder::Builder(Function& function) : function_(function), open_{&function.block} {
  clear_jumps();
}

ValueId Builder::add_value(Value value) {
  if ((value.type.element ? *value.type.element : value.type).scalar == Scalar::bf16)
    lack("bfloat16 is not supported");
  if (function_.values.size() == kMaxValues)
    lack("the function is too large: it has more than {} values", kMaxValues);
  if (value.type.is(Type::Kind::texture)) include("program/texture.hpp");
  function_.values.push_back(std::move(value));
  return static_cast<ValueId>(function_.values.size()) - 1;
}

Operand Builder::fresh(const Type& type) {
  if (!is_aggregate(type)) return {type, add_value({type})};
  Operand aggregate{type};
  for (const auto& field : fields_of(type)) aggregate.items.push_back(fresh(field.second));
  return aggregate;
}

Operand Builder::zero(const Type& type) {
  if (type.is(Type::Kind::scalar)) return constant(type, {{}});
  if (!is_aggregate(type)) return verbatim(type, spelling_of(type) + "{}");
  Operand aggregate{type};
  for (const auto& field : fields_of(type)) aggregate.items.push_back(zero(field.second));
  return aggregate;
}

Operand Builder::verbatim(const Type& type, const std::string& literal) {
  if (!constants_.contains(literal)) constants_[literal] = add_value({type, "", literal});
  return {type, constants_[literal]};
}

Operand Builder::constant(const Type& number, const std::vector<language::Component>& components) {
  const Scalar scalar = number.scalar;
  if (number.is_composite()) {
    std::vector<std::string> literals;
    for (const language::Component& component : components) {
      const ValueId id = constant(Type::of(scalar), {component}).id;
      literals.push_back(function_[id].literal);
    }
    return verbatim(number,
                    fmt::format("{}{{{}}}", spelling_of(number), fmt::join(literals, ", ")));
  }
  if (is_float(scalar)) {
    const double real = format_of(dtype_of(scalar)).round(components[0].real);
    Operand result = verbatim(number, real_literal(scalar, real));
    function_.values[result.id].real = real;
    return result;
  }
  const int64_t integer = wrap(components[0].integer, scalar);
  Operand result = verbatim(number, integer_literal(scalar, integer));
  function_.values[result.id].integer = integer;
  return result;
}

Operand Builder::truth(const Operand& operand) {
  const Type boolean = Type::of(Scalar::boolean);
  if (is_aggregate(operand.type)) {
    if (operand.items.empty()) lack("an array of empty structs cannot be a condition");
    return truth(operand.items[0]);
  }
  if (const std::optional<double> real = function_[operand.id].real) return flag(*real != 0);
  if (const std::optional<int64_t> integer = integer_of(operand)) return flag(*integer != 0);
  if (operand.type == boolean) return operand;
  return emit(Op::compute, {operand.type.is_number() ? "any_nonzero($0)" : "$0.data != nullptr"},
              {operand}, boolean);
}

void Builder::name(const Operand& operand, const std::string& name) {
  if (operand.id >= 0 && function_[operand.id].name.empty())
    function_.values[operand.id].name = name;
  if (!is_aggregate(operand.type)) return;
  const auto fields = fields_of(operand.type);
  for (size_t i = 0; i < fields.size(); ++i)
    this->name(operand.items[i], name + "." + fields[i].first);
}

Operand Builder::emit(Op op, Rule rule, const std::vector<Operand>& operands, const Type& result) {
  return emit({.op = op, .rule = std::move(rule)}, operands, result);
}

Operand Builder::emit(Instruction instruction, const std::vector<Operand>& operands,
                      const Type& result) {
  instruction.operands = leaves_of({.items = operands});
  Operand defined = fresh(result);
  instruction.results = leaves_of(defined);
  instruction.span = span;
  instruction.statement = statement;
  function_.has_effect |= instruction.has_effect();
  open_.back()->body.push_back(std::move(instruction));
  return defined;
}

Operand Builder::emit_at_definition(Rule rule, const Operand& operand, const Type& result) {
  if (at_definitions_.contains(operand.id)) return at_definitions_.at(operand.id);
  Operand defined = emit(Op::compute, std::move(rule), {operand}, result);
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
