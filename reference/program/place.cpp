#include "reference/program/place.hpp"

#include <algorithm>

namespace adjudge::reference::program {
namespace {

/// The positions that a slice takes out of `extent`, by Python's rules.
Progression positions_of(const Record& slice, int64_t extent) {
  const int64_t step = slice.fields[2].is_set() ? slice.fields[2].integer() : 1;
  if (step == 0) fault("a slice's step is 0");
  const int64_t first = step > 0 ? 0 : -1;
  const int64_t last = first + extent;
  const auto limit = [&](const Value& given, int64_t fallback) {
    if (!given.is_set()) return fallback;
    return std::clamp(given.integer() + (given.integer() < 0 ? extent : 0), first, last);
  };
  return Progression::between(limit(slice.fields[0], step > 0 ? first : last),
                              limit(slice.fields[1], step > 0 ? last : first), step);
}

/// An axis with no index is taken whole.
Progression positions_of(std::span<const Value> indices, size_t axis, const Type& whole) {
  const int64_t extent = whole.extents.at(axis);
  if (axis >= indices.size()) return {.count = extent};
  if (const auto* slice = indices[axis].as<Record>()) return positions_of(*slice, extent);
  const int64_t at = indices[axis].integer();
  if (at < -extent || at >= extent) fault("the index {} is out of range for {}", at, whole.name());
  return {.start = at < 0 ? at + extent : at, .count = 1};
}

}  // namespace

Place Place::temporary(Value value, Thread& thread) {
  auto owner = std::make_shared<Value>(std::move(value));
  Value* held = owner.get();
  return {held, std::move(owner), thread};
}

const Slot* Place::element() const {
  return value_ == nullptr && slot_.components.empty() ? &slot_ : nullptr;
}

Value Place::read() const {
  if (value_ == nullptr) return thread_->load(slot_);
  if (!value_->is_set() && in_tile_) return garbage(slot_.type);
  if (slot_.components.empty()) return *value_;
  Data part{slot_.type};
  for (const int at : slot_.components) part.words.push_back(value_->data().words[at]);
  return part;
}

void Place::write(const Value& value, bool is_atomic) const {
  if (value_ == nullptr) return thread_->store_in_each_lane(slot_, value);
  if (in_tile_ && !is_atomic &&
      !thread_->is_sole_writer(value_, slot_.components.empty() ? 0 : slot_.components[0]) &&
      !is_same(read(), value))
    throw Undetermined("threads of a block store different values to one element of a tile");
  if (slot_.components.empty()) *value_ = value;
  for (size_t i = 0; const int at : slot_.components)
    value_->as<Data>()->words[at] = value.data().words[i++];
}

void Place::fill_in() const {
  if (in_tile_ && !value_->is_set())
    *value_ = is_float(slot_.type.scalar) ? garbage(slot_.type) : zero_of(slot_.type);
}

Place Place::field(size_t index) const {
  fill_in();
  Place part = *this;
  if (value_ == nullptr) {
    part.slot_ = slot_.field(index);
  } else {
    part.value_ = &value_->as<Record>()->fields[index];
  }
  return part;
}

Place Place::within(const Array& array, std::span<const Value> indices) const {
  Array view{array.element, array.name, array.offset};
  for (size_t i = 0; i < array.axes.size(); ++i) {
    const Array::Axis& axis = array.axes[i];
    if (i >= indices.size()) {
      view.axes.push_back(axis);
    } else if (const auto* slice = indices[i].as<Record>()) {
      const Progression taken = positions_of(*slice, axis.extent);
      view.offset += taken.start * axis.stride;
      view.axes.push_back(
          {taken.count, axis.stride * (taken.count > 1 ? taken.step : 1), axis.original});
    } else {
      view.offset += position_along(array, i, indices[i].integer()) * axis.stride;
    }
  }
  if (!view.axes.empty()) return temporary(std::move(view), *thread_);
  Place element(nullptr, nullptr, *thread_);
  element.slot_ = Slot::whole(array.name, view.offset, array.element);
  return element;
}

Place Place::within(const Tile& tile, std::span<const Value> indices, const Type& part) const {
  Tile view{part, tile.storage, tile.offset};
  for (size_t axis = 0; axis < tile.strides.size(); ++axis) {
    const Progression taken = positions_of(indices, axis, tile.type);
    view.offset += taken.start * tile.strides[axis];
    if (axis >= indices.size() || indices[axis].as<Record>() != nullptr)
      view.strides.push_back(tile.strides[axis] * taken.step);
  }
  if (part.is(Kind::tile)) return temporary(std::move(view), *thread_);
  Value* stored = &(*tile.storage)[view.offset];
  Place element(stored, {tile.storage, stored}, *thread_);
  element.slot_.type = part;
  element.in_tile_ = true;
  return element;
}

Place Place::subscript(const Type& whole, std::span<const Value> indices, const Type& part) const {
  if (whole.is(Kind::array)) {
    if (value_ == nullptr) lack("{} within an array is not supported", whole.name());
    return within(*value_->as<Array>(), indices);
  }
  if (whole.is(Kind::tile)) return within(*value_->as<Tile>(), indices, part);
  fill_in();
  const Progression rows = positions_of(indices, 0, whole);
  const Progression columns = positions_of(indices, 1, whole);
  Place result = *this;
  result.slot_.type = part;
  result.slot_.components.clear();
  for (int64_t row = 0; row < rows.count; ++row) {
    for (int64_t column = 0; column < columns.count; ++column) {
      const auto at = static_cast<int>(rows.at(row) * whole.columns() + columns.at(column));
      result.slot_.components.push_back(slot_.components.empty() ? at : slot_.components[at]);
    }
  }
  return result;
}

}  // namespace adjudge::reference::program
