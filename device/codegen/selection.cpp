#include "device/codegen/selection.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <span>
#include <utility>

#include "device/codegen/builtins.hpp"

namespace adjudge::codegen {
namespace {

using Indices = std::span<const Operand>;

Indices indices_of(const Step& step) { return Indices(step.operands).subspan(1); }
bool is_slice(const Operand& index) { return !index.items.empty(); }
bool is_open(const Operand& limit) { return limit.id < 0; }

/// The row-major position of `indices` in `shape`, times `scale`.
Operand position_of(Builder& builder, Indices indices, const Shape& shape, int64_t scale) {
  std::vector<std::string> terms;
  std::vector<Operand> operands;
  int64_t known = 0;
  for (size_t axis = shape.size(); axis-- > 0; scale *= shape[axis]) {
    if (axis >= indices.size()) continue;
    if (const std::optional<int64_t> index = builder.integer_of(indices[axis])) {
      if (*index < -shape[axis] || *index >= shape[axis])
        refuse("index {} is out of range for {} items", *index, shape[axis]);
      known += (*index < 0 ? *index + shape[axis] : *index) * scale;
      continue;
    }
    terms.push_back(fmt::format("wrapped(${}, {}){}", operands.size(), shape[axis],
                                scale == 1 ? "" : fmt::format(" * {}", scale)));
    operands.push_back(indices[axis]);
  }
  if (operands.empty()) return builder.index(known);
  if (known != 0) terms.push_back(std::to_string(known));
  return builder.emit(Op::compute, {fmt::to_string(fmt::join(terms, " + "))}, operands,
                      Type::of(Scalar::i32));
}

/// The indices that a slice of a number takes. Its bounds are constants.
std::vector<Operand> indices_in(Builder& builder, const Operand& slice, int64_t extent) {
  const int64_t step = builder.integer_of(slice.items[2]).value_or(1);
  const auto bound = [&](size_t part, bool is_high) {
    const int64_t low = step < 0 ? -1 : 0;
    const int64_t given =
        builder.integer_of(slice.items[part]).value_or(is_high ? extent : ~extent);
    return std::clamp(given < 0 ? given + extent : given, low, low + extent);
  };
  const int64_t stop = bound(1, step > 0);
  std::vector<Operand> taken;
  for (int64_t at = bound(0, step < 0); step > 0 ? at < stop : at > stop; at += step)
    taken.push_back(builder.index(at));
  return taken;
}

/// Where each run of consecutive components of a part of a number starts. It has one run, or one
/// for each component.
std::vector<Operand> runs_of(Builder& builder, const Type& whole, const Step& step) {
  const Indices indices = indices_of(step);
  const Shape axes = whole.axes();
  if (std::ranges::none_of(indices, is_slice)) return {position_of(builder, indices, axes, 1)};
  const auto along = [&](size_t axis) {
    if (axis >= indices.size()) return indices_in(builder, {.items = {{}, {}, {}}}, axes[axis]);
    return is_slice(indices[axis]) ? indices_in(builder, indices[axis], axes[axis])
                                   : std::vector{indices[axis]};
  };
  std::vector<Operand> runs = along(0);
  if (axes.size() == 1) {
    if (builder.integer_of(indices[0].items[2]).value_or(1) == 1) runs.resize(1);
    return runs;
  }
  for (const Operand& row : std::exchange(runs, {})) {
    for (const Operand& column : along(1))
      runs.push_back(position_of(builder, std::vector{row, column}, axes, 1));
  }
  return runs;
}

Operand select_in_number(Builder& builder, const Operand& whole, const Step& step) {
  const Type& part = step.node->type;
  std::vector<Operand> runs = runs_of(builder, whole.type, step);
  if (runs.size() == 1) return extract(builder, whole, runs[0], part);
  for (Operand& run : runs) run = extract(builder, whole, run, Type::of(part.scalar));
  return lower_primitive({builder, {Node::Kind::builtin, part, "compose"}, runs});
}

Operand insert(Builder& builder, const Operand& whole, const Operand& first, const Operand& value) {
  const std::string part = spelling_of(value.type);
  return builder.emit(Op::compute,
                      {"insert($0, $1, $2)",
                       {fmt::format("$d2 += extract<{}>($g0, $1)", part),
                        fmt::format("$d0 += insert($g0, $1, unused<{}>())", part)}},
                      {whole, first, value}, whole.type);
}

Operand select_in_array(Builder& builder, const Operand& array, Indices indices) {
  const Type& element = *array.type.element;
  const auto rank = static_cast<int>(array.type.rank - std::ssize(indices) +
                                     std::ranges::count_if(indices, is_slice));
  if (is_aggregate(array.type)) {
    Operand selected{Type::array(element, rank)};
    for (const Operand& field : array.items)
      selected.items.push_back(select_in_array(builder, field, indices));
    return selected;
  }
  if (rank == 0) {
    std::vector<Operand> operands{array};
    std::string pattern = "at($0";
    for (const Operand& index : indices) {
      pattern += fmt::format(", ${}", operands.size());
      operands.push_back(index);
    }
    return builder.emit(Op::address, {.forward = pattern + ")", .inlined = true}, operands,
                        Type::array(element, 0));
  }
  Operand view = array;
  int axis = 0;
  for (const Operand& index : indices) {
    if (!is_slice(index)) {
      view = builder.emit(Op::address, {fmt::format("pick<{}>($0, $1)", axis)}, {view, index},
                          Type::array(element, view.type.rank - 1));
      continue;
    }
    const auto part = [&](size_t i) {
      if (!is_open(index.items[i])) return index.items[i];
      return i == 2 ? builder.index(1) : builder.verbatim(Type::of(Scalar::i64), "kOpen");
    };
    view = builder.emit(Op::address, {fmt::format("cut<{}>($0, $1, $2, $3)", axis++)},
                        {view, part(0), part(1), part(2)}, view.type);
  }
  return view;
}

Operand select_in_place(Builder& builder, const Operand& place, const Step& step) {
  if (step.node->is(Node::Kind::field)) return place.items[step.node->index];
  const Type& element = *place.type.element;
  if (!element.is_composite()) return select(builder, load(builder, place), step);
  const Type& part = step.node->type;
  const std::vector<Operand> runs = runs_of(builder, element, step);
  if (runs.size() > 1) return select(builder, load(builder, place), step);
  return builder.emit(
      Op::address, {.forward = fmt::format("part<{}>($0, $1)", spelling_of(part)), .inlined = true},
      {place, runs[0]}, Type::array(part, 0));
}

}  // namespace

Operand extract(Builder& builder, const Operand& whole, const Operand& first, const Type& part) {
  return builder.emit(
      Op::compute,
      {fmt::format("extract<{}>($0, $1)", spelling_of(part)), {"adj_extract($d0, $1, $g0)"}},
      {whole, first}, part);
}

Operand first_component_of(Builder& builder, const Type& whole, const Step& step) {
  if (std::ranges::any_of(indices_of(step), is_slice))
    lack("assigning to a slice of a tile's element is not supported");
  return position_of(builder, indices_of(step), whole.axes(), 1);
}

Operand select(Builder& builder, const Operand& base, const Step& step) {
  if (base.is_place()) return select_in_place(builder, base, step);
  if (step.node->is(Node::Kind::field)) return base.items[step.node->index];
  if (base.type.is(Type::Kind::array)) return select_in_array(builder, base, indices_of(step));
  return select_in_number(builder, base, step);
}

Operand replace(Builder& builder, const Operand& base, const Step& step, const Operand& value) {
  if (step.node->is(Node::Kind::field)) {
    Operand changed = base;
    changed.items[step.node->index] = value;
    return changed;
  }
  if (!base.type.is_composite())
    lack("assigning to a part of {} is not supported", base.type.name());
  const std::vector<Operand> runs = runs_of(builder, base.type, step);
  if (runs.size() == 1) return insert(builder, base, runs[0], value);
  Operand changed = base;
  for (int64_t i = 0; const Operand& run : runs) {
    changed = insert(builder, changed, run,
                     extract(builder, value, builder.index(i++), Type::of(value.type.scalar)));
  }
  return changed;
}

Operand load(Builder& builder, const Operand& operand) {
  if (!operand.is_place()) return operand;
  const Type& element = *operand.type.element;
  if (!is_aggregate(operand.type))
    return builder.emit(Op::load, {"load($0)", {"adj_load($0, $g0)"}}, {operand}, element);
  Operand record{element};
  for (const Operand& field : operand.items) record.items.push_back(load(builder, field));
  return record;
}

void store(Builder& builder, const Operand& place, const Operand& value) {
  for (size_t i = 0; i < place.items.size(); ++i) store(builder, place.items[i], value.items[i]);
  if (is_aggregate(place.type)) return;
  Rule rule{"store($0, $1)"};
  if (value.type.is_differentiable()) rule.adjoint = {"adj_store($0, $d1)"};
  builder.emit(Op::store, rule, {place, value}, Type::nothing());
}

}  // namespace adjudge::codegen
