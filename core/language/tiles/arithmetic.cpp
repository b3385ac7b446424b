// Maps, reductions, scans and products of tiles.
#include "core/language/python.hpp"
#include "core/language/tiles/tiles.hpp"
#include "core/language/values.hpp"

namespace adjudge::language {
namespace {

bool holds_scalars(const Object& tile) {
  return is_tile(tile) && tile.type.element->is(Type::Kind::scalar) &&
         tile.type.scalar != Scalar::boolean;
}

/// The builtin that `op` names, or nothing.
std::string builtin_named(const Object& op) {
  const std::string name = op.text.substr(op.text.find('.') + 1);
  return op.is(Kind::path) && is_builtin(name) ? name : "";
}

Object applied(const Call& call, const Object& op, const Arguments& arguments) {
  if (op.is(Kind::type)) return construct(op.type, arguments);
  if (op.is(Kind::function)) return call.call_function(op, arguments);
  Call inner = call;
  inner.name = builtin_named(op);
  inner.arguments = arguments;
  inner.results = 1;
  if (!inner.name.empty()) return call_builtin(inner);
  if (op.is(Kind::path)) lack("{} is no builtin, and no @wp.func that is known", describe(op));
  refuse("{} cannot be called", describe(op));
}

std::shared_ptr<const Function> on_elements(const Call& call, const Object& op,
                                            const std::vector<Object>& operands) {
  std::shared_ptr<const Function> function = function_applying(call, op, operands);
  if (!function->result.is_number() && !function->result.is(Type::Kind::structure))
    refuse("the function gives {}, which a tile cannot hold", function->result.name());
  return function;
}

Object mapped(const Call& call, const Object& op, std::vector<Object> operands) {
  const Shape shape = operands[0].type.axes();
  for (const Object& operand : operands) {
    if (is_tile(operand) && operand.type.axes() != shape)
      refuse("{} and {} differ in shape", operands[0].type.name(), operand.type.name());
  }
  const std::shared_ptr<const Function> function = on_elements(call, op, operands);
  std::erase_if(operands, [](const Object& operand) { return operand.is_literal(); });
  return calling(primitive("tile_map", Type::tile(function->result, shape), operands), function);
}

Checked map(const Call& call, const Binding& given) {
  std::vector<Object> operands;
  for (size_t i = 1; i < given.size() && given.argument(i) != nullptr; ++i)
    operands.push_back(given[i]);
  if (!is_tile(operands[0])) return std::nullopt;
  return mapped(call, given["op"], operands);
}

Checked astype(const Call& call, const Binding& given) {
  if (!is_tile(given["t"]) || !given["t"].type.element->is(Type::Kind::scalar)) return std::nullopt;
  return mapped(call, Object::of_type(Type::of(python::scalar_of(given["dtype"]))), {given["t"]});
}

Object reduction(const std::string& name, const Object& tile, const Object& axis) {
  std::vector<Object> operands{tile};
  Shape shape;
  if (!axis.is(Kind::none)) {
    operands.push_back(axis_of(axis, tile.type));
    shape = tile.type.axes();
    shape.erase(shape.begin() + static_cast<int64_t>(folded(axis).integer));
  }
  return primitive(name, Type::tile(*tile.type.element, shape.empty() ? Shape{1} : shape),
                   operands);
}

Checked reduce(const Call& call, const Binding& given) {
  const Object& tile = given["a"];
  if (!is_tile(tile)) return std::nullopt;
  const Object op = given.has("op")           ? given["op"]
                    : call.name == "tile_sum" ? Object::of_path("warp.add")
                                              : Object::of_path("warp." + call.name.substr(5));
  const std::string builtin = builtin_named(op);
  const bool picks = builtin == "min" || builtin == "max";
  if (builtin == "add" && tile.type.scalar != Scalar::boolean)
    return reduction("tile_sum", tile, given["axis"]);
  if (picks && holds_scalars(tile)) return reduction("tile_" + builtin, tile, given["axis"]);
  const std::shared_ptr<const Function> function = on_elements(call, op, {tile, tile});
  if (function->result != *tile.type.element)
    refuse("the operator gives {}, not {}", function->result.name(), tile.type.element->name());
  Object result = calling(reduction("tile_reduce", tile, given["axis"]), function);
  const bool commutes =
      picks || builtin.starts_with("bit_") || (builtin == "mul" && holds_scalars(tile));
  result.node->index = commutes ? 1 : 0;
  return result;
}

Checked scan(const Call& call, const Binding& given) {
  if (!holds_scalars(given[0])) return std::nullopt;
  const bool finds_place = call.name.starts_with("tile_arg");
  return primitive(call.name, finds_place ? Type::tile(Type::of(Scalar::i32), {1}) : given[0].type,
                   {given[0]});
}

Checked sort(const Call& call, const Binding& given) {
  if (!holds_scalars(given[0]) || !is_tile(given[1]) ||
      given[0].type.axes() != given[1].type.axes())
    return std::nullopt;
  const Object both = Object::of_items({given[0], given[1]});
  return overwrite(both, primitive(call.name, type_of(both), both.items));
}

Checked dot(const Call& call, const Binding& given) {
  const Type& type = given[0].type;
  if (!is_tile(given[0]) || !is_tile(given[1]) || type != given[1].type) return std::nullopt;
  const char* product = type.element->is(Type::Kind::scalar)   ? "warp.mul"
                        : type.element->is(Type::Kind::matrix) ? "warp.ddot"
                                                               : "warp.dot";
  return reduction("tile_sum", mapped(call, Object::of_path(product), {given[0], given[1]}), {});
}

Checked axpy(const Call& /*call*/, const Binding& given) {
  const Object& target = given["dest"];
  if (!is_tile(target) || !is_tile(given["src"]) || given["src"].type != target.type ||
      !target.type.element->is_number())
    return std::nullopt;
  const Checked alpha = adapt(given["alpha"], Type::of(target.type.scalar));
  if (!alpha) return std::nullopt;
  const Object scaled = primitive("mul", target.type, {given["src"], *alpha});
  return overwrite(target, primitive("add", target.type, {target, scaled}));
}

Checked add_diagonal(const Call& call, const Binding& given) {
  const Type& type = given["a"].type;
  if (!is_tile(given["a"]) || type.rank != 2 || type.rows() != type.columns() ||
      !is_tile(given["d"]) || given["d"].type != Type::tile(*type.element, {type.rows()}))
    return std::nullopt;
  return primitive(call.name, type, {given["a"], given["d"]});
}

Checked matmul(const Call& call, const Binding& given) {
  const auto is_float_matrix = [](const Object& tile) {
    return holds_scalars(tile) && tile.type.rank == 2 && is_float(tile.type.scalar);
  };
  const Object& a = given["a"];
  const Object& b = given["b"];
  const bool updates = given.has("out");
  if (!is_float_matrix(a) || !is_float_matrix(b) || (updates && !is_float_matrix(given["out"])))
    return std::nullopt;
  const Shape shape{a.type.rows(), b.type.columns()};
  const Object c =
      updates ? given["out"] : primitive("tile_zeros", Type::tile(*a.type.element, shape));
  if (b.type.rows() != a.type.columns() || c.type.axes() != shape)
    refuse("the shapes of {} do not make a matrix product", describe(call.arguments));
  const Object alpha = given.has("alpha") ? given["alpha"] : Object::of_real(1);
  const Object beta = given.has("beta") ? given["beta"] : Object::of_real(updates ? 1 : 0);
  if (!type_of(alpha).is(Type::Kind::scalar) || !type_of(beta).is(Type::Kind::scalar))
    return std::nullopt;
  Object product = primitive(call.name, c.type, {a, b, c, alpha, beta});
  product.node->index = given["precision"] == Object::of_text("tf32") ? 1 : 0;
  return updates ? overwrite(c, product) : product;
}

constexpr BuiltinRow kArithmeticRows[] = {
    {"tile_map", "op a b? c? d? e? f? g? h?", map},
    {"tile_astype", "t dtype", astype},
    {"tile_sum", "a axis?", reduce},
    {"tile_min tile_max", "a", reduce},
    {"tile_reduce", "op a axis?", reduce},
    {"tile_argmin tile_argmax tile_scan_inclusive tile_scan_exclusive tile_scan_max_inclusive "
     "tile_scan_min_inclusive",
     "a", scan},
    {"tile_sort", "keys values", sort},
    {"tile_dot", "a b", dot},
    {"tile_axpy", "alpha src dest", axpy},
    {"tile_diag_add", "a d", add_diagonal},
    {"tile_matmul", "a b out alpha? beta? precision? | a b alpha? precision?", matmul},
};

/// `a * b` or `a / b`, where at most one side has vectors or matrices.
Checked scaled(const Call& call, const Object& tile) {
  Type element = Type::of(tile.type.scalar);
  std::vector<Object> operands;
  for (const Argument& argument : call.arguments) {
    const Object& given = argument.object;
    const Type own = is_tile(given) ? *given.type.element : type_of(given);
    const Checked operand = given.is_literal() ? adapt(given, Type::of(tile.type.scalar)) : given;
    if (!operand || !own.is_number() || type_of(*operand).scalar != tile.type.scalar ||
        (is_tile(given) && given.type.axes() != tile.type.axes()))
      return std::nullopt;
    // Older releases take two tiles of vectors, component by component.
    if (own.is_composite() && element.is_composite() && operands[0].type != given.type)
      return std::nullopt;
    if (own.is_composite()) element = own;
    operands.push_back(runtime(*operand));
  }
  return primitive(call.name, Type::tile(element, tile.type.axes()), operands);
}

}  // namespace

std::shared_ptr<const Function> function_applying(const Call& call, const Object& op,
                                                  const std::vector<Object>& operands) {
  if (call.function == nullptr) refuse("wp.{} can be called only in a kernel", call.name);
  Function function{.name = call.function->name,
                    .where = call.function->where,
                    .definition = call.function->definition};
  Arguments arguments;
  for (const Object& operand : operands) {
    if (operand.is_literal()) {
      arguments.push_back({"", operand});
      continue;
    }
    const Type type = is_tile(operand) ? *operand.type.element : runtime(operand).type;
    const size_t index = function.parameters++;
    function.variables.push_back({fmt::format("x{}", index), type});
    arguments.push_back({"", make({.kind = Node::Kind::variable, .type = type, .index = index})});
  }
  const Object result = runtime(applied(call, op, arguments));
  locate(*result.node, call.where);
  function.result = result.type;
  function.body.push_back({Statement::Kind::return_value, call.where, result.node});
  function.depth = 2 + (result.node->callee != nullptr ? result.node->callee->depth : 0);
  function.note_contents();
  if (function.is_cooperative) refuse("a function of elements cannot work on tiles");
  return std::make_shared<Function>(std::move(function));
}

Object calling(Object primitive, std::shared_ptr<const Function> callee) {
  primitive.node->callee = callee.get();
  primitive.node->own_callee = std::move(callee);
  return primitive;
}

std::span<const BuiltinRow> tile_arithmetic_builtins() { return kArithmeticRows; }

Object with_elements_of(const Call& call, const Object& tile, const Type& element) {
  return *tile.type.element == element ? tile : mapped(call, Object::of_type(element), {tile});
}

Checked tile_arithmetic(const Call& call) {
  const auto tile = std::ranges::find_if(call.arguments, is_tile, &Argument::object);
  if (tile == call.arguments.end()) return std::nullopt;
  const std::string& name = call.name;
  const Type& type = tile->object.type;
  if (call.arguments.size() != (name == "neg" ? 1U : 2U)) return std::nullopt;
  if (name == "mul" || name == "div") return scaled(call, tile->object);
  if (name != "add" && name != "sub" && name != "neg" &&
      !(name.starts_with("bit_") && is_integer(type.scalar)))
    return std::nullopt;
  std::vector<Object> operands;
  for (const Argument& argument : call.arguments) {
    if (!is_tile(argument.object) || argument.object.type != type) return std::nullopt;
    operands.push_back(argument.object);
  }
  return primitive(name, type, operands);
}

}  // namespace adjudge::language
