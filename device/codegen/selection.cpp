#include "device/codegen/selection.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "device/codegen/python.hpp"

namespace adjudge::codegen {
namespace {

constexpr const char* kShapeTag = "shape";
/// Each thread gets its own copy of a tile that it indexes.
constexpr int kMaxIndexedTile = 4096;

Type int32() { return Type::of(Scalar::i32); }

Object as_index(Builder& builder, const Object& index) {
  if (!type_of(index).is_index()) refuse("an index must be an integer, not {}", describe(index));
  return builder.runtime(index);
}

/// A constant index into `extent` items, counted from the start.
int checked_index(Wide index, int extent) {
  if (index < -extent || index >= extent)
    refuse("index {} is out of range for {} items", index, extent);
  return static_cast<int>(index < 0 ? index + extent : index);
}

/// Consecutive components of a number.
struct Window {
  Object first;
  Type part;
};

/// The row-major position of `indices` in `shape`, times `scale`.
Object position_of(Builder& builder, const std::vector<Object>& indices, std::vector<int> shape,
                   int scale) {
  std::vector<std::string> terms;
  std::vector<Object> operands;
  int known = 0;
  for (size_t axis = shape.size(); axis-- > 0; scale *= shape[axis]) {
    if (axis >= indices.size()) continue;
    const Object index = builder.folded(as_index(builder, indices[axis]));
    if (index.is_literal()) {
      known += checked_index(index.integer, shape[axis]) * scale;
      continue;
    }
    terms.push_back(fmt::format("wrapped(${}, {}){}", operands.size(), shape[axis],
                                scale == 1 ? "" : fmt::format(" * {}", scale)));
    operands.push_back(index);
  }
  if (operands.empty()) return builder.index(known);
  if (known != 0) terms.push_back(std::to_string(known));
  return builder.emit(Op::compute, {fmt::format("{}", fmt::join(terms, " + "))}, operands, int32());
}

Window slice_window(Builder& builder, const Type& type, const Object& slice) {
  const int length = type.shape[0];
  const auto bound = [&](size_t part, int open) {
    const Object given = builder.folded(slice.items[part]);
    if (given.is(Kind::none)) return open;
    if (!given.is(Kind::integer)) refuse("a slice of a vector needs constant bounds");
    return static_cast<int>(
        std::clamp<Wide>(given.integer + (given.integer < 0 ? length : 0), 0, length));
  };
  const Object step = builder.folded(slice.items[2]);
  if (!step.is(Kind::none) && step != Object::of_integer(1))
    refuse("a slice of a vector with a step is not supported");
  const int start = bound(0, 0);
  const int count = bound(1, length) - start;
  if (count < 1) refuse("the slice is empty");
  return {builder.index(start), Type::vector(type.scalar, count)};
}

Window window_of(Builder& builder, const Type& type, const Step& step) {
  const Type scalar = Type::of(type.scalar);
  if (type.is(Type::Kind::transform) && step.field == "p")
    return {builder.index(0), Type::vector(type.scalar, 3)};
  if (type.is(Type::Kind::transform) && step.field == "q")
    return {builder.index(3), Type::quaternion(type.scalar)};
  if (!step.field.empty()) {
    const size_t axis = std::string_view("xyzw").substr(0, type.shape[0]).find(step.field);
    const bool has_axes = type.is(Type::Kind::vector) || type.is(Type::Kind::quaternion);
    if (!has_axes || step.field.size() != 1 || axis == std::string_view::npos)
      refuse("{} has no attribute '{}'", name_of(type), step.field);
    return {builder.index(static_cast<int64_t>(axis)), scalar};
  }
  if (step.indices.size() > type.shape.size())
    refuse("{} takes at most {} indices", name_of(type), type.shape.size());
  if (std::ranges::count(step.indices, Kind::slice, &Object::kind) > 0) {
    if (type.is(Type::Kind::matrix)) refuse("a slice of a matrix is not supported");
    return slice_window(builder, type, step.indices[0]);
  }
  return {
      position_of(builder, step.indices, type.shape, 1),
      step.indices.size() < type.shape.size() ? Type::vector(type.scalar, type.shape[1]) : scalar};
}

size_t field_index(const Type& aggregate, const std::string& name) {
  const Type& record = aggregate.is(Type::Kind::array) ? aggregate.element() : aggregate;
  const auto found = std::ranges::find(record.fields, name);
  if (found == record.fields.end()) refuse("{} has no field '{}'", record.name, name);
  return found - record.fields.begin();
}

Object select_in_array(Builder& builder, const Object& array, const std::vector<Object>& indices) {
  const int rank = array.type.rank;
  const Type& element = array.type.element();
  const auto slices = static_cast<int>(std::ranges::count(indices, Kind::slice, &Object::kind));
  const auto count = static_cast<int>(indices.size());
  if (count > rank) refuse("{} takes at most {} indices", name_of(array.type), rank);
  if (array.is(Kind::aggregate)) {
    Object selected{.kind = Kind::aggregate, .type = Type::array(element, rank - count + slices)};
    for (const Object& field : array.items)
      selected.items.push_back(select_in_array(builder, field, indices));
    return selected;
  }
  if (count == rank && slices == 0) {
    std::vector<Object> operands{array};
    std::string pattern = "at($0";
    for (const Object& index : indices) {
      pattern += fmt::format(", ${}", operands.size());
      operands.push_back(as_index(builder, index));
    }
    return builder.emit(Op::address, {.forward = pattern + ")", .inlined = true}, operands,
                        Type::array(element, 0));
  }
  Object view = array;
  int axis = 0;
  for (const Object& index : indices) {
    if (!index.is(Kind::slice)) {
      view =
          builder.emit(Op::address, {fmt::format("pick<{}>($0, $1)", axis)},
                       {view, as_index(builder, index)}, Type::array(element, view.type.rank - 1));
      continue;
    }
    const auto part = [&](size_t i) {
      if (!index.items[i].is(Kind::none)) return as_index(builder, index.items[i]);
      return i == 2 ? builder.index(1) : builder.verbatim(Type::of(Scalar::i64), "kOpen");
    };
    view = builder.emit(Op::address, {fmt::format("cut<{}>($0, $1, $2, $3)", axis++)},
                        {view, part(0), part(1), part(2)}, view.type);
  }
  return view;
}

Object shape_of(Builder& builder, const Object& array) {
  if (array.is(Kind::aggregate)) {
    if (array.items.empty()) refuse("the shape of an array of empty structs is not supported");
    return shape_of(builder, array.items[0]);
  }
  Object shape{.kind = Kind::tuple, .text = kShapeTag};
  for (int axis = 0; axis < array.type.rank; ++axis) {
    shape.items.push_back(
        builder.emit(Op::compute, {.forward = fmt::format("$0.shape[{}]", axis), .inlined = true},
                     {array}, int32()));
  }
  return shape;
}

Object select_in_tile(Builder& builder, const Object& tile, const std::vector<Object>& indices) {
  const Type& element = tile.type.element();
  if (indices.size() != tile.type.shape.size() ||
      std::ranges::count(indices, Kind::slice, &Object::kind) > 0)
    refuse("a view of a tile is not supported");
  const int count = tile.type.count() * element.count();
  if (count > kMaxIndexedTile)
    refuse("indexing a tile of more than {} numbers is not supported", kMaxIndexedTile);
  if (builder.function()[tile.id].is_constant()) return builder.zero(element);
  Function& function = builder.function();
  function.shared_bytes = std::max(function.shared_bytes, size_of(tile.type));
  // The threads share their elements where the tile is made, since not all of them may get here.
  const Object all = builder.emit_at_definition({"tile_spread($0)", {"adj_tile_spread($d0, $g0)"}},
                                                tile, Type::vector(element.scalar, count));
  return extract(builder, all, position_of(builder, indices, tile.type.shape, element.count()),
                 element);
}

Object select_in_place(Builder& builder, const Object& place, const Step& step) {
  if (place.is(Kind::aggregate) && !step.field.empty())
    return place.items[field_index(place.type, step.field)];
  const Type& element = place.type.element();
  if (!element.is_composite() || step.field == "dtype")
    return select(builder, load(builder, place), step);
  const Window window = window_of(builder, element, step);
  return builder.emit(
      Op::address,
      {.forward = fmt::format("part<{}>($0, $1)", spelling_of(window.part)), .inlined = true},
      {place, window.first}, Type::array(window.part, 0));
}

}  // namespace

Object require(Builder& builder, const Object& object, const Type& type, std::string_view what) {
  if (auto adapted = builder.adapt(object, type)) return *adapted;
  refuse("{} must be {}, not {}", what, name_of(type), describe(builder.runtime(object)));
}

Object extract(Builder& builder, const Object& whole, const Object& first, const Type& part) {
  return builder.emit(
      Op::compute,
      {fmt::format("extract<{}>($0, $1)", spelling_of(part)), {"adj_extract($d0, $1, $g0)"}},
      {whole, first}, part);
}

Object join(Builder& builder, const Type& type, const std::vector<Object>& parts) {
  Object constant{.kind = Kind::constant, .type = type};
  Rule rule;
  std::vector<std::string> slots;
  int first = 0;
  for (const Object& part : parts) {
    constant.items.push_back(builder.folded(part));
    rule.adjoint.push_back(
        fmt::format("$d{} += extract<{}>($g0, {})", slots.size(), spelling_of(part.type), first));
    slots.push_back(fmt::format("${}", slots.size()));
    first += part.type.count();
  }
  if (std::ranges::all_of(constant.items, &Object::is_literal)) return builder.runtime(constant);
  rule.forward = std::cmp_equal(parts.size(), type.count()) && type.count() > 1
                     ? fmt::format("{}{{{}}}", spelling_of(type), fmt::join(slots, ", "))
                     : fmt::format("assemble<{}>({})", spelling_of(type), fmt::join(slots, ", "));
  return builder.emit(Op::compute, rule, parts, type);
}

Object shape_as_vector(Builder& builder, const Object& object) {
  if (!object.is(Kind::tuple) || object.text != kShapeTag) return object;
  return join(builder, Type::vector(Scalar::i32, static_cast<int>(object.items.size())),
              object.items);
}

Object select(Builder& builder, const Object& base, const Step& step) {
  if (base.is_place()) return select_in_place(builder, base, step);
  const bool is_attribute = !step.field.empty();
  if (base.is_value_of(Type::Kind::structure) && is_attribute)
    return base.items[field_index(base.type, step.field)];
  if (base.is_value_of(Type::Kind::array) && step.field == "shape") return shape_of(builder, base);
  if (base.is_value_of(Type::Kind::array) && !is_attribute)
    return select_in_array(builder, base, step.indices);
  if (base.is_value_of(Type::Kind::tile) && !is_attribute)
    return select_in_tile(builder, base, step.indices);
  if (base.is_value_of(Type::Kind::texture)) {
    const std::vector<std::string> extents = words_of("width height depth");
    const auto axis = std::ranges::find(extents, step.field) - extents.begin();
    if (axis < base.type.rank)
      return builder.emit(Op::compute, {fmt::format("$0.sampler.axes[{}].size", axis)}, {base},
                          int32());
  }
  if (type_of(base).is_composite() && step.field != "dtype" && step.field != "shape") {
    const Window window = window_of(builder, base.type, step);
    return extract(builder, base, window.first, window.part);
  }
  if (is_attribute) return python::attribute(base, step.field);
  const std::vector<Object> indices = builder.folded(Object::of_items(step.indices)).items;
  if (base.text == kShapeTag && !indices[0].is_literal())
    return select(builder, shape_as_vector(builder, base), step);
  if (base.is(Kind::tuple) && indices[0].is_runtime())
    refuse("a tuple or list cannot be used as a value, so its index must be a constant");
  return python::subscript(base, indices);
}

Object replace(Builder& builder, const Object& base, const Step& step, const Object& value) {
  if (base.is_value_of(Type::Kind::structure) && !step.field.empty()) {
    Object changed = base;
    Object& field = changed.items[field_index(base.type, step.field)];
    field = require(builder, value, field.type, fmt::format("the field '{}'", step.field));
    return changed;
  }
  if (!base.type.is_composite())
    refuse("assigning to a part of {} is not supported", describe(base));
  const Window window = window_of(builder, base.type, step);
  const std::string part = spelling_of(window.part);
  return builder.emit(
      Op::compute,
      {"insert($0, $1, $2)",
       {fmt::format("$d2 += extract<{}>($g0, $1)", part),
        fmt::format("$d0 += insert($g0, $1, unused<{}>())", part)}},
      {base, window.first, require(builder, value, window.part, "the new component")}, base.type);
}

Object load(Builder& builder, const Object& object) {
  if (!object.is_place()) return object;
  const Type& element = object.type.element();
  if (object.is(Kind::value))
    return builder.emit(Op::load, {"load($0)", {"adj_load($0, $g0)"}}, {object}, element);
  Object record{.kind = Kind::aggregate, .type = element};
  for (const Object& field : object.items) record.items.push_back(load(builder, field));
  return record;
}

void store(Builder& builder, const Object& place, const Object& value) {
  const Object stored = require(builder, value, place.type.element(), "the value to store");
  for (size_t i = 0; i < place.items.size(); ++i) store(builder, place.items[i], stored.items[i]);
  if (place.is(Kind::aggregate)) return;
  Rule rule{"store($0, $1)"};
  if (stored.type.is_differentiable()) rule.adjoint = {"adj_store($0, $d1)"};
  builder.emit({.op = Op::store, .rule = rule}, {place, stored}, {});
}

}  // namespace adjudge::codegen
