// The tile builtins. A tile is a value that the threads of a block hold between them.
#include <algorithm>

#include "device/codegen/builtins.hpp"
#include "device/codegen/python.hpp"
#include "device/codegen/selection.hpp"
#include "device/kernels/program/scratch.hpp"

namespace adjudge::codegen {
namespace {

bool is_tile(const Object& object) { return object.is_value_of(Type::Kind::tile); }

bool is_plain_array(const Object& object) {
  return object.is(Kind::value) && object.type.is(Type::Kind::array) &&
         object.type.element().is_number();
}

/// Notes that the function runs on whole blocks, and how much shared memory it needs.
void use_block(Call& call, int shared_bytes = 0) {
  Function& function = call.builder.function();
  function.block_size = call.block_size;
  function.shared_bytes = std::max(function.shared_bytes, shared_bytes);
  call.builder.include("program/tile.cuh");
}

Type tile_type(Call& call, const Type& element, const Object& shape) {
  use_block(call);
  const Object known = call.builder.folded(shape);
  if (known.is_runtime() || std::ranges::any_of(known.items, &Object::is_runtime))
    refuse("the shape of a tile must be a constant");
  Type type = Type::tile(element, python::extents_of(known));
  if (type.is_generic() || !element.is_number()) refuse("{} cannot be made", name_of(type));
  return type;
}

/// Where a tile lies in an array.
Object origin_of(Builder& builder, const Object& offset, const Type& array, const Type& tile) {
  if (std::cmp_not_equal(tile.shape.size(), array.rank) || tile.element() != array.element())
    refuse("{} does not fit {}", name_of(tile), name_of(array));
  const Type type = Type::vector(Scalar::i32, array.rank);
  if (offset.is(Kind::none)) return builder.zero(type);
  std::vector<Object> parts = offset.is(Kind::tuple) ? offset.items : std::vector{offset};
  if (std::cmp_not_equal(parts.size(), array.rank))
    refuse("the offset into {} must have {} parts", name_of(array), array.rank);
  for (Object& part : parts) part = require(builder, part, Type::of(Scalar::i32), "an offset");
  return join(builder, type, parts);
}

std::optional<Object> filled(Call& call) {
  const Binding given =
      call.bind(call.name == "tile_full" ? "shape value dtype? storage?" : "shape dtype? storage?");
  if (!given || (given.has("dtype") && !given["dtype"].is(Kind::type))) return std::nullopt;
  Builder& builder = call.builder;
  const Type element = given.has("dtype")   ? given["dtype"].type
                       : given.has("value") ? type_of(given["value"])
                                            : Type::of(Scalar::f32);
  const Type type = tile_type(call, element, given["shape"]);
  if (call.name == "tile_zeros") return builder.zero(type);
  const Object value = construct(
      builder, element, {{"", given.has("value") ? given["value"] : Object::of_integer(1)}});
  return builder.emit(
      Op::compute,
      {fmt::format("tile_map<{}>([](auto x) {{ return x; }}, $0)", spelling_of(type)),
       {"adj_tile_map([](auto g, auto& dx) { dx += g; }, $g0, $d0)"}},
      {value}, type);
}

std::optional<Object> load_tile(Call& call) {
  const Binding given = call.bind("a shape offset? storage? bounds_check? aligned?");
  const Object& array = given["a"];
  if (!given || !is_plain_array(array)) return std::nullopt;
  const Type type = tile_type(call, array.type.element(), given["shape"]);
  return call.builder.emit(
      Op::load,
      {fmt::format("tile_load<{}>($0, $1)", spelling_of(type)), {"adj_tile_load($0, $1, $g0)"}},
      {array, origin_of(call.builder, given["offset"], array.type, type)}, type);
}

std::optional<Object> store_tile(Call& call) {
  const Binding given = call.bind("a t offset? bounds_check? aligned?");
  const Object& array = given["a"];
  const Object& tile = given["t"];
  if (!given || !is_plain_array(array) || !is_tile(tile)) return std::nullopt;
  const std::vector<Object> operands{
      array, origin_of(call.builder, given["offset"], array.type, tile.type), tile};
  Rule rule{call.name + "($0, $1, $2)"};
  if (tile.type.is_differentiable()) rule.adjoint = {"adj_" + call.name + "($0, $1, $d2)"};
  if (call.name == "tile_store") {
    call.builder.emit({.op = Op::store, .rule = rule}, operands, {});
    return Object{};
  }
  const Scalar scalar = tile.type.element().scalar;
  if (size_of(scalar) < 4 && !is_float(scalar)) return std::nullopt;
  if (is_float(scalar)) rule.adjoint.emplace_back("adj_tile_load($0, $1, $g0)");
  return call.builder.emit(Op::accumulate, rule, operands, tile.type);
}

std::optional<Object> sum(Call& call) {
  const Binding given = call.bind("a axis?");
  if (!given || !is_tile(given["a"]) || given["a"].type.element().scalar == Scalar::boolean)
    return std::nullopt;
  if (given.has("axis")) refuse("'wp.tile_sum' along an axis is not supported");
  const Type type = Type::tile(given["a"].type.element(), {1});
  use_block(call, size_of(type));
  return call.builder.emit(Op::compute, {"tile_sum($0)", {"adj_tile_sum($d0, $g0)"}}, {given["a"]},
                           type);
}

std::optional<Object> transpose(Call& call) {
  const Binding given = call.bind("a");
  const Object& tile = given["a"];
  if (!given || !is_tile(tile) || tile.type.shape.size() != 2) return std::nullopt;
  use_block(call, size_of(tile.type));
  Object view =
      call.builder.emit(Op::compute, {"tile_transpose($0)", {"$d0 += tile_transpose($g0)"}}, {tile},
                        Type::tile(tile.type.element(), {tile.type.shape[1], tile.type.shape[0]}));
  call.builder.views[view.id] =
      call.builder.views.contains(tile.id) ? call.builder.views.at(tile.id) : tile.id;
  return view;
}

/// Each thread's value is already where a tile keeps it, so only the type changes.
Object reinterpret(Builder& builder, const Object& from, const Type& to) {
  return builder.emit(Op::compute,
                      {fmt::format("same_bits<{}>($0)", spelling_of(to)),
                       {fmt::format("$d0 += same_bits<{}>($g0)", spelling_of(from.type))}},
                      {from}, to);
}

std::optional<Object> tile_of_threads(Call& call) {
  const Binding given = call.bind("x preserve_type?");
  const Type type = type_of(given["x"]);
  if (!given || !type.is_number()) return std::nullopt;
  use_block(call);
  const bool whole = python::truth(call.builder.folded(given["preserve_type"]));
  std::vector<int> shape = whole ? std::vector<int>{} : type.shape;
  shape.push_back(call.block_size);
  return reinterpret(call.builder, call.builder.runtime(given["x"]),
                     Type::tile(whole ? type : Type::of(type.scalar), shape));
}

std::optional<Object> untile(Call& call) {
  const Binding given = call.bind("a");
  if (!given || !is_tile(given["a"])) return std::nullopt;
  const std::vector<int>& shape = given["a"].type.shape;
  const Type& element = given["a"].type.element();
  if (shape.back() != call.block_size)
    refuse("the last extent of the tile must be that of the block, {}", call.block_size);
  if (shape.size() > (element.is_composite() ? 1U : 3U)) return std::nullopt;
  return reinterpret(call.builder, given["a"],
                     shape.size() == 1   ? element
                     : shape.size() == 2 ? Type::vector(element.scalar, shape[0])
                                         : Type::matrix(element.scalar, shape[0], shape[1]));
}

std::optional<Object> extract_element(Call& call) {
  const Binding given = call.bind("a i j? k? l?");
  if (!given || !is_tile(given["a"])) return std::nullopt;
  Step step;
  for (size_t i = 1; i < given.size() && given.argument(i) != nullptr; ++i)
    step.indices.push_back(given.argument(i)->object);
  return select(call.builder, given["a"], step);
}

bool is_float_matrix(const Object& tile) {
  return is_tile(tile) && tile.type.shape.size() == 2 &&
         tile.type.element().is(Type::Kind::scalar) && tile.type.is_differentiable();
}

std::optional<Object> matmul(Call& call) {
  Builder& builder = call.builder;
  const Binding in_place = call.bind("a b out alpha? beta?");
  const Binding returning = call.bind("a b alpha?");
  const bool updates = in_place && is_tile(in_place["out"]);
  const Binding& given = updates ? in_place : returning;
  const Object& a = given["a"];
  const Object& b = given["b"];
  if (!given || !is_float_matrix(a) || !is_float_matrix(b)) return std::nullopt;
  const int m = a.type.shape[0];
  const int k = a.type.shape[1];
  const int n = b.type.shape[1];
  const Object c = updates ? given["out"] : builder.zero(Type::tile(a.type.element(), {m, n}));
  if (!is_float_matrix(c) || b.type.shape[0] != k || c.type.shape != std::vector{m, n})
    refuse("the shapes of {} do not make a matrix product", describe(call.arguments));
  if (updates && !builder.function()[c.id].is_constant() && (c.id == a.id || c.id == b.id))
    refuse("the output of 'wp.tile_matmul' overlaps an operand");

  const Scalar sum = std::max(
      {Scalar::f32, a.type.element().scalar, b.type.element().scalar, c.type.element().scalar});
  const auto factor = [&](const char* name, double fallback) {
    return construct(builder, Type::of(sum),
                     {{"", given.has(name) ? given[name] : Object::of_real(fallback)}});
  };
  use_block(call, kernels::program::matmul_bytes(m, k, n, size_of(sum)));
  builder.include("program/matmul.cuh");
  const Rule rule{"tile_matmul($0, $1, $2, $3, $4)",
                  {"adj_tile_matmul_a($d0, $1, $3, $g0)", "adj_tile_matmul_b($0, $d1, $3, $g0)",
                   "add_scaled($d2, $4, $g0)", "adj_tile_matmul_alpha($0, $1, $d3, $g0)",
                   fmt::format("$d4 += held_dot<{}>($2, $g0)", spelling_of(Type::of(sum)))}};
  Object product = builder.emit(
      Op::compute, rule, {a, b, c, factor("alpha", 1), factor("beta", updates ? 1 : 0)}, c.type);
  if (!updates) return product;
  prepare_update(builder, c);
  call.write_back(*given.argument("out"), product);
  return Object{};
}

}  // namespace

void prepare_update(Builder& builder, const Object& tile) {
  if (builder.views.contains(tile.id))
    refuse("changing a tile through a transposed view is not supported");
  if (std::ranges::count(builder.function().block.parameters, tile.id) > 0)
    refuse("changing a tile that is a parameter is not supported; return a new one");
  for (auto& [name, variable] : builder.variables) {
    if (variable.is(Kind::value) && builder.views.contains(variable.id) &&
        builder.views.at(variable.id) == tile.id)
      variable = {
          .kind = Kind::poison,
          .text = "is a transposed view of a tile that has changed since, which is not supported"};
  }
}

std::optional<Object> tile_arithmetic(Call& call) {
  const std::string& name = call.name;
  const bool is_linear = name == "add" || name == "sub";
  const bool negates = name == "neg";
  if ((!is_linear && !negates && name != "mul" && name != "div") ||
      call.arguments.size() != (negates ? 1U : 2U))
    return std::nullopt;
  const Type type = call.arguments[is_tile(call.arguments[0].object) ? 0 : 1].object.type;
  std::vector<Object> operands;
  for (const Argument& argument : call.arguments) {
    const bool is_factor = !is_linear && !is_tile(argument.object);
    const auto operand =
        call.builder.adapt(argument.object, is_factor ? Type::of(type.element().scalar) : type);
    if (!operand) return std::nullopt;
    operands.push_back(*operand);
  }
  const bool both_tiles = !negates && operands[0].type == operands[1].type;
  const std::string function =
      both_tiles && !is_linear && type.element().is_composite() ? "cw_" + name : name;
  call.builder.include("math/arithmetic.cuh");
  Rule rule{fmt::format("tile_map<{}>([](auto... x) {{ return math::{}(x...); }}, $0{})",
                        spelling_of(type), function, negates ? "" : ", $1")};
  if (negates) {
    rule.adjoint = {"$d0 -= $g0"};
  } else if (is_linear) {
    rule.adjoint = {"$d0 += $g0", name == "add" ? "$d1 += $g0" : "$d1 -= $g0"};
  } else {
    rule.adjoint = {fmt::format(
        "adj_tile_map([](auto g, auto&... x) {{ math::adj_{}(x..., g); }}, $g0, $0, $1, $d0, $d1)",
        function)};
  }
  return call.builder.emit(name == "add"   ? Op::sum
                           : name == "sub" ? Op::difference
                                           : Op::compute,
                           rule, operands, type);
}

void add_tile_builtins(Builtins& table) {
  table["tile_zeros"] = table["tile_ones"] = table["tile_full"] = filled;
  table["tile_load"] = load_tile;
  table["tile_store"] = table["tile_atomic_add"] = store_tile;
  table["tile_sum"] = sum;
  table["tile_transpose"] = transpose;
  table["tile_matmul"] = matmul;
  table["tile"] = tile_of_threads;
  table["untile"] = untile;
  table["tile_extract"] = extract_element;
  table["block_dim"] = [](Call& call) -> std::optional<Object> {
    if (!call.bind("")) return std::nullopt;
    use_block(call);
    return call.builder.index(call.block_size);
  };
}

}  // namespace adjudge::codegen
