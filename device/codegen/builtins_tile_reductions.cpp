// Maps, reductions, scans and sorts of tiles.
#include "device/codegen/builtins.hpp"
#include "device/codegen/tile_moves.hpp"
#include "device/kernels/program/scratch.hpp"

namespace adjudge::codegen {
namespace {

Operand mapped(const Call& call, const std::vector<Operand>& operands, const Type& result) {
  if (leaves_of(call.builder.zero(result)).empty())
    lack("a tile of empty structs is not supported");
  return call.builder.emit({.op = Op::call, .callee = call.callee, .is_mapped = true}, operands,
                           result);
}

/// The elements of the first operand as [before, along, after] the axis that the second names, or
/// else as one line.
Shape lines_of(const Call& call) {
  const Type& type = call.operands[0].type;
  if (call.operands.size() == 1) return {1, type.count(), 1};
  const int64_t axis = *call.builder.integer_of(call.operands[1]);
  const int64_t after = row_major_strides(type.axes()).at(axis);
  return {type.count() / type.extents.at(axis) / after, type.extents.at(axis), after};
}

/// Folds the far end of each line onto its start, until one element is left. That is made of
/// views and a map, and so is its adjoint.
Operand folded_in_halves(const Call& call) {
  Builder& builder = call.builder;
  const Type& element = *call.node.type.element;
  const Shape lines = lines_of(call);
  Operand tile = retyped(builder, call.operands[0], Type::tile(element, lines));
  const auto part = [&](int64_t first, int64_t length) {
    View view = View::of_whole(builder, tile.type);
    view.type = Type::tile(element, {lines[0], length, lines[2]});
    view.offset = builder.index(first * lines[2]);
    return view;
  };
  for (int64_t length = lines[1]; length > 1; length -= length / 2) {
    const int64_t half = length / 2;
    const std::vector ends{read_view(builder, tile, part(0, half)),
                           read_view(builder, tile, part(length - half, half))};
    const Operand joined = call.callee ? mapped(call, ends, ends[0].type)
                                       : tile_arithmetic(builder, "add", ends[0].type, ends);
    if (length % 2 == 1) tile = read_view(builder, tile, part(0, half + 1));
    tile = length % 2 == 1 ? write_view(builder, tile, part(0, half), joined) : joined;
  }
  return retyped(builder, tile, call.node.type);
}

Operand sum_of_all(const Call& call) {
  Builder& builder = call.builder;
  return by_field(call.node.type, call.operands, [&](const Type& type, const auto& field) {
    if (is_aggregate(call.node.type) && !accumulates(type))
      return read_view(builder, field[0], View::of_whole(builder, type));
    builder.use_shared(bytes_of(type));
    return builder.emit(Op::compute, {"tile_sum($0)", {"adj_tile_sum($d0, $g0)"}}, field, type);
  });
}

int bytes_to_arrange(const Type& keys) {
  return kernels::program::keys_offset(keys.count()) + bytes_of(keys);
}

/// For each element, line after line: the position of the least or greatest of its line so far.
Operand running_winners(const Call& call) {
  Builder& builder = call.builder;
  const Operand& keys = call.operands[0];
  const Shape lines = lines_of(call);
  const View by_lines{
      Type::tile(*keys.type.element, {lines[0], lines[2], lines[1]}),
      builder.index(0),
      {builder.index(lines[1] * lines[2]), builder.index(1), builder.index(lines[2])}};
  const Operand positions = positions_of(builder, by_lines);
  const bool greatest = call.node.text.find("max") != std::string::npos;
  return emit_on_tiles(
      builder,
      {fmt::format("tile_running_winners<{}, {}, {}>($0, $1)", greatest, lines[1], lines[2])},
      {positions, keys}, positions.type, bytes_to_arrange(keys.type));
}

Operand winners(const Call& call) {
  Builder& builder = call.builder;
  const int64_t length = lines_of(call)[1];
  const Type type = Type::tile(Type::of(Scalar::i32), {call.node.type.count()});
  return read_view(builder, running_winners(call),
                   {type, builder.index(length - 1), {builder.index(length)}});
}

Operand running_sums(const Call& call) {
  Builder& builder = call.builder;
  const Type& type = call.node.type;
  Operand sums = emit_on_tiles(
      builder,
      {"tile_running_sums($0)", {"$d0 += tile_reversed(tile_running_sums(tile_reversed($g0)))"}},
      call.operands, type, bytes_of(type));
  if (call.node.text == "tile_scan_inclusive") return sums;
  View before = View::of_whole(builder, type);
  before.offset = builder.index(-1);
  return gather(builder, sums, positions_of(builder, before));
}

Operand sorted(const Call& call) {
  Builder& builder = call.builder;
  const Operand& keys = call.operands[0];
  const Type type = Type::tile(Type::of(Scalar::i32), keys.type.axes());
  const Operand order =
      emit_on_tiles(builder, {fmt::format("tile_sorted_order<{}>($0)", spelling_of(type))}, {keys},
                    type, bytes_to_arrange(keys.type));
  return {.type = call.node.type,
          .items = {gather(builder, keys, order), gather(builder, call.operands[1], order)}};
}

}  // namespace

std::optional<Operand> lower_tile_reduction(const Call& call) {
  const std::string& name = call.node.text;
  const auto at = [&](const Operand& positions) {
    return retyped(call.builder, gather(call.builder, call.operands[0], positions), call.node.type);
  };
  if (name == "tile_map") return mapped(call, call.operands, call.node.type);
  if (name == "tile_sum" && call.operands.size() == 1) return sum_of_all(call);
  if (name == "tile_sum" || name == "tile_reduce") return folded_in_halves(call);
  if (name == "tile_min" || name == "tile_max") return at(winners(call));
  if (name == "tile_argmin" || name == "tile_argmax") return winners(call);
  if (name == "tile_scan_inclusive" || name == "tile_scan_exclusive") return running_sums(call);
  if (name.starts_with("tile_scan")) return at(running_winners(call));
  if (name == "tile_sort") return sorted(call);
  return std::nullopt;
}

}  // namespace adjudge::codegen
