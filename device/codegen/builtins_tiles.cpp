// The tile primitives that make tiles, and move or combine their elements. A tile is a value that
// the threads of a block hold between them.
#include <algorithm>

#include "core/language/tiles/tiles.hpp"
#include "device/codegen/builtins.hpp"
#include "device/codegen/selection.hpp"
#include "device/codegen/tile_moves.hpp"
#include "device/kernels/program/scratch.hpp"

namespace adjudge::codegen {
namespace {

Operand integer_from(Builder& builder, const std::string& code,
                     const std::vector<Operand>& operands) {
  return builder.emit(Op::compute, {code}, operands, Type::of(Scalar::i32));
}

Operand filled(Builder& builder, const Type& tile, const Operand& value) {
  return by_field(tile, {value}, [&](const Type& type, const auto& field) {
    return builder.emit(
        Op::compute,
        {fmt::format("tile_map<{}>([](auto x) {{ return x; }}, $0)", spelling_of(type)),
         {"adj_tile_map([](auto g, auto& dx) { dx += g; }, $g0, $d0)"}},
        field, type);
  });
}

/// A tile of this shape, in which each element has the index that `indices` give its slice. The
/// last two operands of the call are those and the axis.
Operand indices_by_element(const Call& call, const Type& shape) {
  Builder& builder = call.builder;
  View along{shape, builder.index(0), std::vector(shape.rank, builder.index(0))};
  along.strides.at(*builder.integer_of(call.operands.back())) = builder.index(1);
  return gather(builder, call.operands.end()[-2], positions_of(builder, along));
}

/// Loads, stores and atomic additions.
Operand transfer(const Call& call) {
  Builder& builder = call.builder;
  const bool loads = call.node.text.starts_with("tile_load");
  const std::string name =
      call.node.text.starts_with("tile_store") ? "tile_store" : "tile_atomic_add";
  std::vector<Operand> operands{call.operands[0], call.operands[1]};
  std::string where = "$0, $1";
  if (call.node.text.ends_with("_indexed")) {
    operands.push_back(indices_by_element(call, loads ? call.node.type : call.operands[2].type));
    where = fmt::format("$0, picked<{}>($1, $2)", *builder.integer_of(call.operands.back()));
  }
  const size_t tile = operands.size();
  if (!loads) operands.push_back(call.operands[2]);
  return by_field(call.node.type, operands, [&](const Type& type, std::vector<Operand> field) {
    const std::string from_seed = fmt::format("adj_tile_load({}, $g0)", where);
    if (loads || (name != "tile_store" && !accumulates(type))) {
      field.resize(tile);
      return builder.emit(Op::load,
                          {fmt::format("tile_load<{}>({})", spelling_of(type), where), {from_seed}},
                          field, type);
    }
    Rule rule{fmt::format("{}({}, ${})", name, where, tile)};
    if (field.back().type.is_differentiable())
      rule.adjoint = {fmt::format("adj_{}({}, $d{})", name, where, tile)};
    if (type.is_differentiable()) rule.adjoint.push_back(from_seed);
    return builder.emit(name == "tile_store" ? Op::store : Op::accumulate, rule, field, type);
  });
}

Operand slice_indexed(const Call& call) {
  Builder& builder = call.builder;
  const Operand& tile = call.operands[0];
  const int64_t axis = *builder.integer_of(call.operands[2]);
  View rest = View::of_whole(builder, tile.type);
  rest.type = call.node.type;
  const Operand stride = std::exchange(rest.strides.at(axis), builder.index(0));
  const Operand starts = positions_of(builder, rest);
  const Rule rule{fmt::format(
      "tile_map<{}>([](int at, auto i) {{ return at + static_cast<int>(wrapped(i, {})) * {}; }}, "
      "$0, $1)",
      spelling_of(starts.type), tile.type.extents.at(axis), *builder.integer_of(stride))};
  return gather(
      builder, tile,
      builder.emit(Op::compute, rule, {starts, indices_by_element(call, rest.type)}, starts.type));
}

/// Each thread's `value` goes to its `position`, unless that is negative.
Operand scatter_own(const Call& call, const char* operation, const Operand& tile,
                    const Operand& position, const Operand& value) {
  Builder& builder = call.builder;
  return scatter(builder, operation, tile, of_threads(builder, position, call.block_size),
                 of_threads(builder, value, call.block_size), builder.index(0));
}

Operand scatter_where(const Call& call) {
  Builder& builder = call.builder;
  const std::vector<Operand>& operands = call.operands;
  // Its position is like the corner of a view.
  const View element =
      narrowed(builder, View::of_whole(builder, call.node.type), call.node, operands);
  return scatter_own(call, call.node.text == "tile_scatter_add" ? "add" : "exch", operands[0],
                     integer_from(builder, "$0 ? $1 : -1", {operands[3], element.offset}),
                     operands[2]);
}

/// The threads take their slots in their own order.
Operand push_or_pop(const Call& call) {
  Builder& builder = call.builder;
  Operand stack = call.operands[0];
  Operand& items = stack.items[0];
  Operand& count = stack.items[1];
  const Type number = *count.type.element;
  const Operand height = read_element(builder, count, {number, builder.index(0)});
  const bool pushes = call.node.text == "tile_stack_push";
  const Operand takes = pushes ? convert(builder, call.operands[2], Scalar::i32) : builder.index(1);
  const Operand takers = of_threads(builder, takes, call.block_size);
  const Operand so_far = emit_on_tiles(builder, {"tile_running_sums($0)"}, {takers}, takers.type,
                                       bytes_of(takers.type));
  const std::vector<Operand> state{
      height, retyped(builder, so_far, number), takes, builder.index(items.type.count()),
      read_element(builder, so_far, {number, builder.index(call.block_size - 1)})};
  const Operand slot = integer_from(
      builder, pushes ? "$2 != 0 && $0 + $1 <= $3 ? $0 + $1 - 1 : -1" : "$0 < $1 ? -1 : $0 - $1",
      state);
  count =
      filled(builder, count.type,
             integer_from(builder, pushes ? "$0 + $4 < $3 ? $0 + $4 : $3" : "$0 < $4 ? 0 : $0 - $4",
                          state));
  if (pushes) {
    items = scatter_own(call, "exch", items, slot, call.operands[1]);
    return {.type = call.node.type, .items = {stack, slot}};
  }
  const Operand taken = gather(builder, items, of_threads(builder, slot, call.block_size));
  const Operand own{.type = call.node.type.fields()[1].second,
                    .items = {retyped(builder, taken, *items.type.element), slot}};
  return {.type = call.node.type, .items = {stack, own}};
}

Operand matmul(const Call& call) {
  Builder& builder = call.builder;
  const Operand& a = call.operands[0];
  const Operand& b = call.operands[1];
  const Operand& c = call.operands[2];
  if (!builder.function()[c.id].is_constant() && (c.id == a.id || c.id == b.id) &&
      call.node[2].is(Node::Kind::variable))
    refuse("the output of 'wp.tile_matmul' overlaps an operand");
  const Scalar sum = std::max({Scalar::f32, a.type.scalar, b.type.scalar, c.type.scalar});
  builder.use_shared(kernels::program::matmul_bytes(a.type.rows(), a.type.columns(),
                                                    b.type.columns(), size_of(sum)));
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

}  // namespace

Operand tile_arithmetic(Builder& builder, const std::string& name, const Type& result,
                        const std::vector<Operand>& operands) {
  const auto is_composite = [](const Operand& operand) {
    return (operand.type.element ? *operand.type.element : operand.type).is_composite();
  };
  const bool scales = name == "mul" || name == "div";
  const bool by_component = scales && std::ranges::all_of(operands, is_composite);
  const std::string function = by_component ? "cw_" + name : name;
  builder.include(name.starts_with("bit_") ? "math/selection.cuh" : "math/arithmetic.cuh");
  return by_field(result, operands, [&](const Type& type, const auto& field) {
    if (is_aggregate(result) && !accumulates(type)) return field[0];
    Rule rule{fmt::format("tile_map<{}>([](auto... x) {{ return math::{}(x...); }}, $0{})",
                          spelling_of(type), function, name == "neg" ? "" : ", $1")};
    if (name == "neg") {
      rule.adjoint = {"$d0 -= $g0"};
    } else if (!scales) {
      rule.adjoint = {"$d0 += $g0", name == "add" ? "$d1 += $g0" : "$d1 -= $g0"};
    } else {
      rule.adjoint = {
          fmt::format("adj_tile_map([](auto g, auto&... x) {{ math::adj_{}(x..., g); }}, $g0, $0, "
                      "$1, $d0, $d1)",
                      function)};
    }
    const Op op = name == "add" ? Op::sum : name == "sub" ? Op::difference : Op::compute;
    return builder.emit(op, rule, field, type);
  });
}

std::optional<Operand> lower_tile(const Call& call) {
  if (!language::is_on_tiles(call.node)) return std::nullopt;
  Builder& builder = call.builder;
  const std::string& name = call.node.text;
  const Type& type = call.node.type;
  const std::vector<Operand>& operands = call.operands;
  builder.function().block_size = call.block_size;
  builder.include("program/tile.cuh");
  if (name == "block_dim") return builder.index(call.block_size);
  if (name == "tile_sync") return call.emit(Op::effect, {"barrier()"});
  if (name == "tile_zeros" || name == "tile_empty") return builder.zero(type);
  if (name == "tile_full") return filled(builder, type, operands[0]);
  if (name == "tile_copy") return operands[0];
  if (name == "tile" || name == "untile") return retyped(builder, operands[0], type);
  if (name == "tile_arange") {
    return call.emit(
        Op::compute,
        {fmt::format("tile_generate<{}>([](int i) {{ return $0 + math::cast<{}>(i) * $1; }})",
                     spelling_of(type), spelling_of(*type.element))});
  }
  if (name.starts_with("tile_load") || name.starts_with("tile_store") ||
      name.starts_with("tile_atomic_add"))
    return transfer(call);
  if (name == "tile_slice_indexed") return slice_indexed(call);
  if (name == "tile_from_thread") {
    const View one{type, operands[1], std::vector(type.rank, builder.index(0))};
    return gather(builder, of_threads(builder, operands[0], call.block_size),
                  positions_of(builder, one));
  }
  if (name.starts_with("tile_scatter")) return scatter_where(call);
  if (name.starts_with("tile_stack")) return push_or_pop(call);
  if (name == "tile_diag_add") {
    const View diagonal{operands[1].type, builder.index(0), {builder.index(type.rows() + 1)}};
    return scatter(builder, "add", operands[0], positions_of(builder, diagonal), operands[1],
                   builder.index(0));
  }
  if (name == "tile_matmul") return matmul(call);
  if (name.starts_with("tile_")) return lower_tile_reduction(call);
  return tile_arithmetic(builder, name, type, operands);
}

}  // namespace adjudge::codegen
