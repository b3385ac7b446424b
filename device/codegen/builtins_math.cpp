// The math builtins and the operators, as calls of device/kernels/math.
#include <fmt/ranges.h>

#include <algorithm>

#include "device/codegen/builtins.hpp"
#include "device/codegen/math_overloads.hpp"

namespace adjudge::codegen {
namespace {

struct Slot {
  std::string name;
  std::string shape;
  bool defaults_to_one = false;
};

struct Signature {
  std::vector<Slot> parameters;
  std::vector<Slot> results;
  const Overload* overload;
  const char* header;
  /// The results are not returned, but assigned to further arguments.
  bool assigns_results = false;
};

std::vector<Slot> slots_of(const char* text, const std::string& generic) {
  std::vector<Slot> slots;
  for (const std::string& word : words_of(text)) {
    const size_t colon = word.find(':');
    const std::string shape = word.substr(colon + 1, word.find('=') - colon - 1);
    slots.push_back({word.substr(0, colon), shape == "T" ? generic : shape, word.ends_with("=1")});
  }
  return slots;
}

/// The types that shapes stand for in one call.
class Instance {
 public:
  explicit Instance(Scalar scalar) : scalar_(scalar) {}

  /// Extents that are still free are taken from `example`.
  Type type_of(const std::string& shape, const Type& example = {}) {
    if (shape == "scalar") return Type::of(scalar_);
    if (shape == "quat") return Type::quaternion(scalar_);
    if (shape == "xform") return Type::transform(scalar_);
    if (shape == "bool") return Type::of(Scalar::boolean);
    if (shape.ends_with("int")) return Type::of(shape == "int" ? Scalar::i32 : Scalar::u32);
    const auto extent = [&](size_t axis) {
      const char symbol = shape[3 + axis];
      if (symbol <= '9') return symbol - '0';
      return extents_.try_emplace(symbol, axis < example.shape.size() ? example.shape[axis] : 0)
          .first->second;
    };
    return shape.starts_with("vec") ? Type::vector(scalar_, extent(0))
                                    : Type::matrix(scalar_, extent(0), extent(1));
  }

 private:
  Scalar scalar_;
  std::map<char, int> extents_;
};

/// The first operand that has a type decides, and literals follow it.
Scalar scalar_of(const Signature& signature, const Binding& given) {
  std::optional<Scalar> of_literal;
  for (size_t i = 0; i < signature.parameters.size(); ++i) {
    const Argument* argument = given.argument(i);
    if (argument == nullptr || signature.parameters[i].shape == "int") continue;
    const Scalar scalar = type_of(argument->object).scalar;
    if (!argument->object.is_literal()) return scalar;
    of_literal = of_literal.value_or(scalar);
  }
  return *of_literal;
}

/// Indices and shapes are often sums of constants. Negative operands are left to the library.
std::optional<Object> fold(Builder& builder, const std::string& name,
                           const std::vector<Object>& operands) {
  if (operands.size() != 2 || !operands[0].type.is_index()) return std::nullopt;
  const Object left = builder.folded(operands[0]);
  const Object right = builder.folded(operands[1]);
  if (!left.is_literal() || !right.is_literal()) return std::nullopt;
  const Wide a = left.integer;
  const Wide b = right.integer;
  if (std::max({a, -a, b, -b}) > INT32_MAX) return std::nullopt;
  std::map<std::string, Wide> results{{"add", a + b},
                                      {"sub", a - b},
                                      {"mul", a * b},
                                      {"min", std::min(a, b)},
                                      {"max", std::max(a, b)}};
  if (a >= 0 && b > 0) results.insert({{"div", a / b}, {"floordiv", a / b}, {"mod", a % b}});
  if (!results.contains(name)) return std::nullopt;
  return builder.constant(operands[0].type.scalar, Object::of_integer(results.at(name)));
}

/// Where C++ has the same operator, it reads better than a call.
const char* infix_of(const std::string& name, const Type& result) {
  if (name == "add") return "$0 + $1";
  if (name == "sub") return "$0 - $1";
  if (!result.is(Type::Kind::scalar)) return nullptr;
  return name == "mul" ? "$0 * $1" : name == "div" ? "$0 / $1" : nullptr;
}

Rule rule_of(const std::string& name, const Signature& signature,
             const std::vector<Type>& results) {
  std::vector<std::string> operands;
  std::vector<std::string> adjoints;
  for (size_t i = 0; i < signature.parameters.size(); ++i) {
    operands.push_back(fmt::format("${}", i));
    if (signature.parameters[i].shape != "int") adjoints.push_back(fmt::format("$d{}", i));
  }
  std::string outputs;
  for (size_t i = 0; i < results.size(); ++i) {
    if (results.size() > 1) outputs += fmt::format(", $r{}", i);
    adjoints.push_back(fmt::format("$g{}", i));
  }
  Rule rule{fmt::format("math::{}({}{})", name, fmt::join(operands, ", "), outputs)};
  if (const char* infix = infix_of(name, results[0])) rule.forward = infix;
  if (signature.overload->slope == Slope::flat || !results[0].is_differentiable()) return rule;
  // These need no operand, or only the other one, which spares the reverse pass their replay.
  if (name == "add" || name == "pos" || name == "sub") rule.adjoint.emplace_back("$d0 += $g0");
  if (name == "add") rule.adjoint.emplace_back("$d1 += $g0");
  if (name == "sub" || name == "neg")
    rule.adjoint.emplace_back(name == "sub" ? "$d1 -= $g0" : "$d0 -= $g0");
  if (!rule.adjoint.empty()) return rule;
  rule.guarded = true;
  rule.adjoint = {fmt::format("math::adj_{}({}, {})", name, fmt::join(operands, ", "),
                              fmt::join(adjoints, ", "))};
  if (name == "mul" && results[0].is(Type::Kind::scalar))
    rule.adjoint = {"$d0 += $1 * $g0", "$d1 += $0 * $g0"};
  return rule;
}

std::optional<Object> try_signature(Call& call, const Signature& signature) {
  Builder& builder = call.builder;
  std::vector<Formal> formals;
  formals.reserve(signature.parameters.size());
  for (const Slot& slot : signature.parameters)
    formals.push_back({slot.name, slot.defaults_to_one});
  for (const Slot& slot : signature.assigns_results ? signature.results : std::vector<Slot>{})
    formals.push_back({slot.name});
  const Binding given(formals, call.arguments);
  if (!given || (signature.assigns_results && call.results > 1)) return std::nullopt;
  const Scalar scalar = scalar_of(signature, given);
  const Domain domain = signature.overload->domain;
  if (!(is_float(scalar) && domain != Domain::integers) &&
      !(is_integer(scalar) && domain != Domain::floats))
    return std::nullopt;

  Instance instance(scalar);
  std::vector<Object> operands;
  for (size_t i = 0; i < signature.parameters.size(); ++i) {
    const Object object =
        given.argument(i) != nullptr ? given.argument(i)->object : Object::of_real(1);
    const auto operand =
        builder.adapt(object, instance.type_of(signature.parameters[i].shape, object.type));
    if (!operand) return std::nullopt;
    operands.push_back(*operand);
  }
  std::vector<Type> types;
  for (const Slot& slot : signature.results) {
    types.push_back(instance.type_of(slot.shape));
    if (signature.assigns_results && type_of(given[slot.name]) != types.back()) return std::nullopt;
  }
  if (auto known = fold(builder, call.name, operands)) return known;

  const Rule rule = rule_of(call.name, signature, types);
  const auto calls_library = [](const std::string& code) { return code.starts_with("math::"); };
  if (calls_library(rule.forward) || std::ranges::any_of(rule.adjoint, calls_library))
    builder.include(signature.header);
  const Op op = call.name == "add" ? Op::sum : call.name == "sub" ? Op::difference : Op::compute;
  const std::vector<Object> results = builder.emit({.op = op, .rule = rule}, operands, types);
  if (!signature.assigns_results)
    return results.size() == 1 ? results[0] : Object::of_items(results);
  for (size_t i = 0; i < results.size(); ++i)
    call.write_back(*given.argument(operands.size() + i), results[i]);
  return Object{};
}

std::optional<Object> resolve(Call& call, const std::vector<Signature>& signatures) {
  const auto is_tile = [](const Argument& argument) {
    return argument.object.is_value_of(Type::Kind::tile);
  };
  if (std::ranges::any_of(call.arguments, is_tile)) {
    if (auto result = tile_arithmetic(call)) return result;
  }
  for (const Signature& signature : signatures) {
    if (auto result = try_signature(call, signature)) return result;
  }
  for (const Signature& signature : signatures) {
    std::vector<std::string> shapes;
    shapes.reserve(signature.parameters.size());
    for (const Slot& slot : signature.parameters) shapes.push_back(slot.name + ": " + slot.shape);
    for (const Slot& slot : signature.assigns_results ? signature.results : std::vector<Slot>{})
      shapes.push_back(slot.name + ": " + slot.shape);
    call.tried.push_back(fmt::format("({})", fmt::join(shapes, ", ")));
  }
  const Domain domain = signatures[0].overload->domain;
  call.tried.back() += fmt::format(", all of one {} type", domain == Domain::floats    ? "float"
                                                           : domain == Domain::numbers ? "scalar"
                                                                                       : "integer");
  return std::nullopt;
}

}  // namespace

Object compare(Builder& builder, const std::string& sign, const Object& left, const Object& right) {
  const auto beside = [&](const Object& object, const Object& other) {
    // An integer literal stays as it is, since it need not fit the other's type.
    const bool follows = object.is(Kind::real) && !other.is_literal();
    if (object.is(Kind::integer) && (object.integer > INT32_MAX || object.integer < INT32_MIN))
      return builder.constant(object.integer > INT64_MAX ? Scalar::u64 : Scalar::i64, object);
    return (follows ? builder.adapt(object, type_of(other)) : std::nullopt)
        .value_or(builder.runtime(object));
  };
  Object a = beside(left, right);
  Object b = beside(right, left);
  const Type boolean = Type::of(Scalar::boolean);
  if (a.type.is_composite() && a.type == b.type && (sign == "==" || sign == "!="))
    return builder.emit(Op::compute, {sign == "==" ? "$0 == $1" : "!($0 == $1)"}, {a, b}, boolean);
  if (!a.type.is(Type::Kind::scalar) || !b.type.is(Type::Kind::scalar))
    refuse("no overload of '{}' takes ({}, {})", sign, describe(a), describe(b));
  for (Object* side : {&a, &b}) {
    if (side->type.scalar == Scalar::f16) *side = convert(builder, *side, Scalar::f32);
  }
  return builder.emit(Op::compute, {"$0 " + sign + " $1"}, {a, b}, boolean);
}

void add_math_builtins(Builtins& table) {
  std::map<std::string, std::vector<Signature>> all;
  const auto add = [&](const Overload& overload, const char* header) {
    for (const std::string& name : words_of(overload.names)) {
      for (const std::string& shape : words_of(*overload.shapes == '\0' ? "T" : overload.shapes)) {
        Signature signature{slots_of(overload.parameters, shape), slots_of(overload.results, shape),
                            &overload, header};
        all[name].push_back(signature);
        signature.assigns_results = writes_back(name);
        if (signature.assigns_results) all[name].push_back(signature);
      }
    }
  };
  for (const MathHeader& header : math_headers()) {
    for (const Overload& overload : header.overloads) add(overload, header.path);
  }
  for (const auto& [name, signatures] : all)
    table[name] = [signatures](Call& call) { return resolve(call, signatures); };
}

}  // namespace adjudge::codegen
