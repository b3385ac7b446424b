// The tile primitives. A tile is a value that the threads of a block hold between them.
#include <algorithm>

#include "core/language/tiles/tiles.hpp"
#include "device/codegen/builtins.hpp"
#include "device/codegen/selection.hpp"
#include "device/kernels/program/scratch.hpp"

namespace adjudge::codegen {
namespace {

void use_shared(const Call& call, int bytes) {
  Function& function = call.builder.function();
  function.shared_bytes = std::max(function.shared_bytes, bytes);
}

Operand filled(const Call& call, const Operand& value) {
  return call.builder.emit(
      Op::compute,
      {fmt::format("tile_map<{}>([](auto x) {{ return x; }}, $0)", spelling_of(call.node.type)),
       {"adj_tile_map([](auto g, auto& dx) { dx += g; }, $g0, $d0)"}},
      {value}, call.node.type);
}

Operand store_tile(const Call& call) {
  const std::string& name = call.node.text;
  Rule rule{name + "($0, $1, $2)"};
  if (call.operands[2].type.is_differentiable()) rule.adjoint = {"adj_" + name + "($0, $1, $d2)"};
  if (call.node.type.is_differentiable()) rule.adjoint.emplace_back("adj_tile_load($0, $1, $g0)");
  return call.emit(name == "tile_store" ? Op::store : Op::accumulate, rule);
}

Operand extreme(const Call& call, const std::string& function) {
  call.builder.include("math/selection.cuh");
  Rule rule{fmt::format("math::{}($0)", function)};
  if (call.node.type.is_differentiable())
    rule.adjoint = {fmt::format("math::adj_{}($0, $d0, $g0)", function)};
  return filled(call, call.builder.emit(Op::compute, rule, {spread(call.builder, call.operands[0])},
                                        *call.node.type.element));
}

Operand transpose(const Call& call) {
  std::map<ValueId, ValueId>& views = call.builder.views;
  const ValueId tile = call.operands[0].id;
  use_shared(call, bytes_of(call.node.type));
  Operand view = call.emit(Op::compute, {"tile_transpose($0)", {"$d0 += tile_transpose($g0)"}});
  views[view.id] = views.contains(tile) ? views.at(tile) : tile;
  return view;
}

Operand matmul(const Call& call) {
  Builder& builder = call.builder;
  const Operand& a = call.operands[0];
  const Operand& b = call.operands[1];
  const Operand& c = call.operands[2];
  if (!builder.function()[c.id].is_constant() && (c.id == a.id || c.id == b.id))
    refuse("the output of 'wp.tile_matmul' overlaps an operand");
  const Scalar sum = std::max({Scalar::f32, a.type.scalar, b.type.scalar, c.type.scalar});
  use_shared(call, kernels::program::matmul_bytes(a.type.rows(), a.type.columns(), b.type.columns(),
                                                  size_of(sum)));
  builder.include("program/matmul.cuh");
  const Rule rule{"tile_matmul($0, $1, $2, $3, $4)",
                  {"adj_tile_matmul_a($d0, $1, $3, $g0)", "adj_tile_matmul_b($0, $d1, $3, $g0)",
                   "add_scaled($d2, $4, $g0)", "adj_tile_matmul_alpha($0, $1, $d3, $g0)",
                   fmt::format("$d4 += held_dot<{}>($2, $g0)", spelling_of(Type::of(sum)))}};
  return builder.emit(
      Op::compute, rule,
      {a, b, c, convert(builder, call.operands[3], sum), convert(builder, call.operands[4], sum)},
      c.type);
}

Operand tile_arithmetic(const Call& call) {
  const std::string& name = call.node.text;
  const Type& type = call.node.type;
  const bool scales = name == "mul" || name == "div";
  const bool by_component =
      scales && call.operands[0].type == call.operands[1].type && type.element->is_composite();
  const std::string function = by_component ? "cw_" + name : name;
  call.builder.include("math/arithmetic.cuh");
  Rule rule{fmt::format("tile_map<{}>([](auto... x) {{ return math::{}(x...); }}, $0{})",
                        spelling_of(type), function, name == "neg" ? "" : ", $1")};
  if (name == "neg") {
    rule.adjoint = {"$d0 -= $g0"};
  } else if (!scales) {
    rule.adjoint = {"$d0 += $g0", name == "add" ? "$d1 += $g0" : "$d1 -= $g0"};
  } else {
    rule.adjoint = {fmt::format(
        "adj_tile_map([](auto g, auto&... x) {{ math::adj_{}(x..., g); }}, $g0, $0, $1, $d0, $d1)",
        function)};
  }
  return call.emit(name == "add" ? Op::sum : name == "sub" ? Op::difference : Op::compute, rule);
}

}  // namespace

void prepare_update(Builder& builder, const Operand& tile) {
  if (builder.views.contains(tile.id))
    lack("changing a tile through a transposed view is not supported");
  if (std::ranges::count(builder.function().block.parameters, tile.id) > 0)
    lack("changing a tile that is a parameter is not supported; return a new one");
  for (auto& [name, variable] : builder.variables) {
    if (builder.views.contains(variable.id) && builder.views.at(variable.id) == tile.id)
      variable.poison =
          "is a transposed view of a tile that has changed since, which is not supported";
  }
}

std::optional<Operand> lower_tile(const Call& call) {
  if (!language::is_on_tiles(call.node)) return std::nullopt;
  const std::string& name = call.node.text;
  const std::string type = spelling_of(call.node.type);
  call.builder.function().block_size = call.block_size;
  call.builder.include("program/tile.cuh");
  if (name == "block_dim") return call.builder.index(call.block_size);
  if (name == "tile_zeros") return call.builder.zero(call.node.type);
  if (name == "tile_copy") return call.operands[0];
  if ((name == "tile_sum" || name == "tile_min" || name == "tile_max") && call.operands.size() > 1)
    return std::nullopt;
  if (name == "tile_full") return filled(call, call.operands[0]);
  if (name == "tile_load") {
    return call.emit(Op::load,
                     {fmt::format("tile_load<{}>($0, $1)", type), {"adj_tile_load($0, $1, $g0)"}});
  }
  if (name == "tile_store" || name == "tile_atomic_add") return store_tile(call);
  if (name == "tile_sum") {
    use_shared(call, bytes_of(call.node.type));
    return call.emit(Op::compute, {"tile_sum($0)", {"adj_tile_sum($d0, $g0)"}});
  }
  if (name == "tile_min" || name == "tile_max") return extreme(call, name.substr(5));
  if (name == "tile_transpose") return transpose(call);
  if (name == "tile_matmul") return matmul(call);
  if (name == "tile" || name == "untile") {
    // Each thread's value is already where a tile keeps it, so only the type changes.
    return call.emit(Op::compute,
                     {fmt::format("same_bits<{}>($0)", type),
                      {fmt::format("$d0 += same_bits<{}>($g0)", spelling_of(call.node[0].type))}});
  }
  if (name.starts_with("tile_") || name.starts_with("bit_")) return std::nullopt;
  return tile_arithmetic(call);
}

}  // namespace adjudge::codegen
