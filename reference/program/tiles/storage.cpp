// Making tiles and their views, and moving them to and from arrays.
#include <algorithm>
#include <utility>

#include "core/language/tiles/tiles.hpp"
#include "reference/program/operators.hpp"
#include "reference/program/tiles/tiles.hpp"

namespace adjudge::reference::program {
namespace {

Tile filled(const Type& type, const Value& value) {
  return Tile::of(type, std::vector(type.count(), value));
}

Tile arange(const Call& call) {
  const Type& element = *call.node.type.element;
  std::vector<Value> elements;
  for (int i = 0; i < call.node.type.count(); ++i) {
    const Data steps = cast(Data::integer(i), element.scalar);
    const Value offset = call_math("mul", {steps, call.arguments[1]}, element);
    elements.push_back(call_math("add", {call.arguments[0], offset}, element));
  }
  return Tile::of(call.node.type, std::move(elements));
}

/// Whether its elements lie side by side, with the last axis the fastest or else the first.
bool is_dense(const Tile& tile) {
  const auto runs_from = [&](int fastest, int step) {
    int64_t stride = 1;
    for (int axis = fastest; axis >= 0 && axis < tile.type.rank; axis += step) {
      if (tile.type.extents.at(axis) > 1 && tile.strides.at(axis) != stride) return false;
      stride *= tile.type.extents.at(axis);
    }
    return true;
  };
  return runs_from(tile.type.rank - 1, -1) || runs_from(0, 1);
}

Tile view_of(const Call& call) {
  const Tile& base = call.tile(0);
  Tile view = base;
  const Type& type = view.type = call.node.type;
  if (call.name == "tile_transpose") std::swap(view.strides[0], view.strides[1]);
  if (call.name == "tile_reshape") {
    if (!is_dense(base)) fault("a view with gaps or repeats cannot be reshaped");
    view.strides = row_major_strides(type.axes());
  }
  if (call.name == "tile_broadcast") {
    for (int axis = 0; axis < base.type.rank; ++axis) {
      if (base.type.extents.at(axis) == 1) view.strides[axis] = 0;
    }
    view.strides.insert(view.strides.begin(), type.rank - base.type.rank, 0);
  }
  for (int axis = 0; call.name == "tile_view" && axis < type.rank; ++axis) {
    const int64_t start = call.data(1).words[axis].integer;
    if (start < 0 || start + type.extents.at(axis) > base.type.extents.at(axis))
      fault("{} at {} along axis {} is not within {}", type.name(), start, axis, base.type.name());
    view.offset += start * base.strides[axis];
  }
  return view;
}

Tile gathered(const Call& call) {
  const Tile& base = call.tile(0);
  const auto axis = static_cast<size_t>(call.arguments[2].integer());
  const int64_t extent = base.type.extents.at(axis);
  std::vector<Value> elements;
  for (int i = 0; i < call.node.type.count(); ++i) {
    Shape at = unravel(i, call.node.type.axes());
    const int64_t index = call.tile(1).read(at[axis]).integer();
    if (index < -extent || index >= extent)
      fault("the index {} is out of range for {}", index, base.type.name());
    at[axis] = index < 0 ? index + extent : index;
    elements.push_back(base.at(at));
  }
  return Tile::of(call.node.type, std::move(elements));
}

/// Calls visit(index in the tile, element of the array) for those that lie within the array.
template <class Visit>
void for_each_within(const Call& call, const Type& type, const Visit& visit) {
  Thread& thread = call.thread;
  const Array& array = call.array(0);
  const bool is_indexed = call.name.ends_with("_indexed");
  const int64_t listed_axis = is_indexed ? call.arguments.back().integer() : -1;
  const bool must_fit = call.node.index == 1 || thread.launch().demands.whole_tiles;
  const Shape shape = type.axes();
  // From the far corner, so that an array that is too small grows in one step.
  for (int index = type.count(); index-- > 0;) {
    if (!thread.holds(index)) continue;
    Shape at = unravel(index, shape);
    bool inside = true;
    for (int axis = 0; axis < type.rank; ++axis) {
      if (axis == listed_axis)
        at[axis] = call.tile(call.arguments.size() - 2).read(at[axis]).integer();
      at[axis] += call.data(1).words[axis].integer;
      // Warp checks the lower end only beside a tile of indices.
      if (at[axis] < 0 && !is_indexed)
        fault("the tile starts at {} along axis {} of '{}'", call.data(1).words[axis].integer, axis,
              array.name);
      if (must_fit && axis != listed_axis)
        position_along(array, axis, std::max<int64_t>(at[axis], 0));
      inside = inside && at[axis] >= 0 && at[axis] < array.axes[axis].extent;
    }
    // Indices may repeat, and then threads meet.
    if (is_indexed) thread.lane = index % thread.launch().options.tile_block;
    if (inside) visit(index, element_of(array, at));
  }
  thread.lane.reset();
  thread.barrier();
}

void add_atomically(Thread& thread, const Slot& slot, const Value& value) {
  const auto* record = value.as<Record>();
  if (record == nullptr) return thread.update("add", slot, value.data());
  for (size_t i = 0; i < record->fields.size(); ++i) {
    if (accumulates(record->fields[i])) add_atomically(thread, slot.field(i), record->fields[i]);
  }
}

Value transfer(const Call& call) {
  Thread& thread = call.thread;
  if (call.name.starts_with("tile_store")) {
    for_each_within(call, call.tile(2).type, [&](int index, const Slot& slot) {
      thread.store(slot, call.tile(2).read(index));
    });
    return Record();
  }
  Tile result = filled(call.node.type, zero_of(*call.node.type.element));
  for_each_within(call, result.type, [&](int index, const Slot& slot) {
    if (call.name.starts_with("tile_load")) {
      result.at(index) = thread.load(slot);
      return;
    }
    if (call.is_used) result.at(index) = thread.load_atomically(slot);
    add_atomically(thread, slot, call.tile(2).read(index));
  });
  return result;
}

}  // namespace

std::optional<Value> call_tile_storage(const Call& call) {
  const std::string& name = call.name;
  const Type& type = call.node.type;
  if (language::is_view(call.node)) return view_of(call);
  if (name == "tile_zeros") return zero_of(type);
  if (name == "tile_empty") return filled(type, {});
  if (name == "tile_full") return filled(type, call.arguments[0]);
  if (name == "tile_arange") return arange(call);
  if (name == "tile_copy") return call.tile(0).copy();
  if (name == "tile_slice_indexed") return gathered(call);
  if (name == "tile_sync") return Record();
  if (name.starts_with("tile_load") || name.starts_with("tile_store") ||
      name.starts_with("tile_atomic_add"))
    return transfer(call);
  return std::nullopt;
}

void overwrite(const Value& target, const Value& value, const Thread& thread) {
  if (const auto* record = target.as<Record>()) {
    for (size_t i = 0; i < record->fields.size(); ++i)
      overwrite(record->fields[i], value.as<Record>()->fields[i], thread);
  }
  const auto* tile = target.as<Tile>();
  if (tile == nullptr) return;
  const Tile& given = *value.as<Tile>();
  const Tile source = given.storage == tile->storage ? given.copy() : given;
  for (int i = 0; i < source.type.count(); ++i) {
    if (thread.holds(i)) tile->at(i) = source.at(i);
  }
  // Several positions of a broadcast view are one element.
  for (int i = 0; std::ranges::count(tile->strides, 0) > 0 && i < source.type.count(); ++i) {
    if (thread.holds(i) && !is_same(tile->at(i), source.at(i)))
      throw Undetermined("different values are stored to one element of a broadcast tile");
  }
}

tile::Numbers numbers_of(const Tile& tile) {
  tile::Numbers numbers(tile.type.rows(), tile.type.count() / tile.type.rows());
  for (int i = 0; i < tile.type.count(); ++i)
    numbers.elements[i] = tile.read(i).data().words[0].real;
  return numbers;
}

Tile tile_of(const Type& type, const tile::Numbers& numbers) {
  std::vector<Value> elements;
  elements.reserve(numbers.elements.size());
  for (const Number x : numbers.elements) elements.emplace_back(Data{*type.element, {{x}}});
  return Tile::of(type, std::move(elements));
}

}  // namespace adjudge::reference::program
