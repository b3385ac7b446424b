#include "device/codegen/tile_moves.hpp"

#include <algorithm>

#include "device/codegen/selection.hpp"

namespace adjudge::codegen {
namespace {

/// Each thread gets its own copy of a tile that it indexes.
constexpr int kMaxIndexedTile = 4096;

Type int32() { return Type::of(Scalar::i32); }

/// "$first, ..." for a view's layout.
std::string layout_slots(const View& view, size_t first) {
  std::string slots = fmt::format("${}", first);
  for (size_t i = 1; i <= view.strides.size(); ++i) slots += fmt::format(", ${}", first + i);
  return slots;
}

/// Whether it has all of the tile's elements, in their order.
bool keeps_order(Builder& builder, const Operand& tile, const View& view) {
  const Shape dense = row_major_strides(view.type.axes());
  for (size_t axis = 0; axis < dense.size(); ++axis) {
    if (view.type.extents.at(axis) > 1 && builder.integer_of(view.strides[axis]) != dense[axis])
      return false;
  }
  return view.type.count() == tile.type.count();
}

/// Its indices are integers, or slices with constant bounds.
View subscripted(Builder& builder, const View& base, const std::vector<Operand>& operands) {
  View view{.offset = base.offset};
  for (size_t axis = 0; axis < base.strides.size(); ++axis) {
    const Operand& stride = base.strides[axis];
    if (axis + 1 >= operands.size()) {
      view.strides.push_back(stride);
      continue;
    }
    const int64_t extent = base.type.extents.at(axis);
    const Operand& index = operands[axis + 1];
    const auto wrapped = [&](int64_t given) { return given < 0 ? given + extent : given; };
    Operand start;
    if (!index.items.empty()) {
      const int64_t step = builder.integer_of(index.items[2]).value_or(1);
      const int64_t first = builder.integer_of(index.items[0]).value_or(step > 0 ? 0 : -1);
      start = builder.index(std::clamp<int64_t>(wrapped(first), 0, extent - 1));
      view.strides.push_back(advanced(builder, builder.index(0), builder.index(step), stride));
    } else if (const std::optional<int64_t> known = builder.integer_of(index)) {
      if (*known < -extent || *known >= extent)
        refuse("index {} is out of range for {} items", *known, extent);
      start = builder.index(wrapped(*known));
    } else {
      start = builder.emit(Op::compute, {fmt::format("static_cast<int>(wrapped($0, {}))", extent)},
                           {index}, int32());
    }
    view.offset = advanced(builder, view.offset, start, stride);
  }
  return view;
}

Operand spread_whole(Builder& builder, const Operand& tile) {
  const Type all = spread_type(tile.type);
  if (builder.function()[tile.id].is_constant()) return builder.zero(all);
  builder.use_shared(bytes_of(tile.type));
  builder.include("program/tile.cuh");
  return builder.emit_at_definition({"tile_spread($0)", {"adj_tile_spread($d0, $g0)"}}, tile, all);
}

}  // namespace

View View::of_whole(Builder& builder, const Type& tile) {
  View view{tile, builder.index(0)};
  for (const int64_t stride : row_major_strides(tile.axes()))
    view.strides.push_back(builder.index(stride));
  return view;
}

std::vector<Operand> View::layout() const {
  std::vector<Operand> all = strides;
  all.insert(all.begin(), offset);
  return all;
}

Operand advanced(Builder& builder, const Operand& offset, const Operand& index,
                 const Operand& stride) {
  const std::optional<int64_t> start = builder.integer_of(offset);
  const std::optional<int64_t> steps = builder.integer_of(index);
  const std::optional<int64_t> each = builder.integer_of(stride);
  if (steps == 0) return offset;
  if (start == 0 && each == 1) return index;
  if (start && steps && each) return builder.index(*start + *steps * *each);
  return builder.emit(Op::compute, {"$0 + $1 * $2"}, {offset, index, stride}, int32());
}

View narrowed(Builder& builder, View base, const Node& node, const std::vector<Operand>& operands) {
  if (node.is(Node::Kind::subscript)) {
    base = subscripted(builder, base, operands);
  } else if (node.text == "tile_transpose") {
    std::swap(base.strides[0], base.strides[1]);
  } else if (node.text == "tile_reshape") {
    base.strides = View::of_whole(builder, node.type).strides;
  } else if (node.text == "tile_broadcast") {
    for (size_t axis = 0; axis < base.strides.size(); ++axis) {
      if (base.type.extents.at(axis) == 1) base.strides[axis] = builder.index(0);
    }
    base.strides.insert(base.strides.begin(), node.type.rank - base.type.rank, builder.index(0));
  } else {
    for (int64_t axis = 0; const Operand& stride : base.strides) {
      const Operand corner = extract(builder, operands[1], builder.index(axis++), int32());
      base.offset = advanced(builder, base.offset, corner, stride);
    }
  }
  base.type = node.type;
  return base;
}

Operand emit_on_tiles(Builder& builder, Rule rule, const std::vector<Operand>& operands,
                      const Type& result, int shared_bytes) {
  builder.include("program/tile_moves.cuh");
  builder.use_shared(shared_bytes);
  if (!result.is_differentiable()) rule.adjoint.clear();
  return builder.emit(Op::compute, std::move(rule), operands, result);
}

Operand by_field(const Type& result, const std::vector<Operand>& operands, const OnNumbers& lower) {
  const bool gives_nothing = result == Type::nothing();
  const Type& whole = gives_nothing ? operands.back().type : result;
  if (!is_aggregate(whole)) {
    if (!(whole.is(Type::Kind::tile) ? *whole.element : whole).is_number())
      lack("a tile of structs that hold arrays is not supported");
    return lower(result, operands);
  }
  Operand record{result};
  for (size_t i = 0; const auto& field : fields_of(whole)) {
    std::vector<Operand> parts = operands;
    for (Operand& part : parts) {
      if (is_aggregate(part.type)) part = Operand(part.items[i]);
    }
    const Operand lowered = by_field(gives_nothing ? result : field.second, parts, lower);
    if (!gives_nothing) record.items.push_back(lowered);
    ++i;
  }
  return record;
}

bool accumulates(const Type& tile) { return language::has_atomic("add", *tile.element); }

Operand positions_of(Builder& builder, const View& view) {
  const Type type = Type::tile(int32(), view.type.axes());
  return emit_on_tiles(
      builder, {fmt::format("tile_positions<{}>({})", spelling_of(type), layout_slots(view, 0))},
      view.layout(), type);
}

Operand gather(Builder& builder, const Operand& tile, const Operand& positions) {
  return by_field(Type::tile(*tile.type.element, positions.type.axes()), {tile, positions},
                  [&](const Type& type, const auto& operands) {
                    return emit_on_tiles(builder,
                                         {fmt::format("tile_gather<{}>($0, $1)", spelling_of(type)),
                                          {"adj_tile_gather($d0, $1, $g0)"}},
                                         operands, type, bytes_of(operands[0].type));
                  });
}

Operand scatter(Builder& builder, const std::string& operation, const Operand& tile,
                const Operand& positions, const Operand& values, const Operand& first) {
  const auto on_numbers = [&](const Type& type, const std::vector<Operand>& operands) {
    const Type& value = *operands[3].type.element;
    const bool writes = operation == "exch";
    if (!writes && is_aggregate(tile.type) && !accumulates(type)) return operands[0];
    // Several threads may write one element. As exchanges, only one of them takes the gradient.
    const bool is_atomic = size_of(value.scalar) > 1;
    const bool on_bits = !writes && operation != "add" && operation != "sub";
    if ((!writes && !is_atomic) || (on_bits && !value.is_index()))
      lack("an atomic '{}' of {} in a tile is not supported", operation, value.name());
    const std::string update = is_atomic ? "atomic_" + operation : "store";
    return emit_on_tiles(
        builder,
        {fmt::format("tile_scatter($0, $1, $2, $3, [](auto to, auto x) {{ {}(to, x); }})", update),
         {fmt::format(
             "adj_tile_scatter($d0, $1, $2, $d3, $g0, [](auto to, auto& dx) {{ adj_{}(to, dx); }})",
             update)}},
        operands, type, bytes_of(type));
  };
  return by_field(tile.type, {tile, positions, first, values}, on_numbers);
}

Operand read_view(Builder& builder, const Operand& tile, const View& view) {
  return keeps_order(builder, tile, view) ? retyped(builder, tile, view.type)
                                          : gather(builder, tile, positions_of(builder, view));
}

Operand write_view(Builder& builder, const Operand& tile, const View& view, const Operand& value) {
  if (keeps_order(builder, tile, view)) return retyped(builder, value, tile.type);
  return scatter(builder, "exch", tile, positions_of(builder, view), value, builder.index(0));
}

Type spread_type(const Type& tile) {
  const Type all = Type::vector(tile.scalar, tile.count() * tile.element->count());
  if (all.count() > kMaxIndexedTile)
    lack("indexing a tile of more than {} numbers is not supported", kMaxIndexedTile);
  return all;
}

Operand spread(Builder& builder, const Operand& tile, const View& view) {
  return by_field(view.type, {tile}, [&](const Type& type, const auto& field) {
    std::vector<Operand> operands = view.layout();
    operands.insert(operands.begin(), spread_whole(builder, field[0]));
    if (keeps_order(builder, tile, view)) return operands[0];
    const Type all = spread_type(type);
    const std::string slots = layout_slots(view, 1);
    return emit_on_tiles(
        builder,
        {fmt::format("spread_view<{}, {}>($0, {})", spelling_of(all), spelling_of(type), slots),
         {fmt::format("adj_spread_view<{}>($d0, $g0, {})", spelling_of(type), slots)}},
        operands, all);
  });
}

Operand read_element(Builder& builder, const Operand& tile, const View& element) {
  return by_field(element.type, {tile}, [&](const Type& type, const auto& field) {
    const Operand first =
        advanced(builder, builder.index(0), element.offset, builder.index(type.count()));
    return extract(builder, spread_whole(builder, field[0]), first, type);
  });
}

Operand retyped(Builder& builder, const Operand& value, const Type& type) {
  if (value.type == type) return value;
  return by_field(type, {value}, [&](const Type& to, const auto& field) {
    return emit_on_tiles(builder,
                         {fmt::format("same_bits<{}>($0)", spelling_of(to)),
                          {fmt::format("$d0 += same_bits<{}>($g0)", spelling_of(field[0].type))}},
                         field, to);
  });
}

Operand of_threads(Builder& builder, const Operand& value, int block_size) {
  return retyped(builder, value, Type::tile(value.type, {block_size}));
}

}  // namespace adjudge::codegen
