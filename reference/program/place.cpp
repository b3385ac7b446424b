#include "reference/program/place.hpp"

#include <algorithm>

#include "reference/program/names.hpp"

namespace adjudge::reference::program {
namespace {

/// The positions that a slice takes out of `extent`, by Python's rules.
Progression positions_of(const Index& slice, int64_t extent) {
  if (slice.step == 0) fault("a slice's step is 0");
  const int64_t first = slice.step > 0 ? 0 : -1;
  const int64_t last = first + extent;
  const auto limit = [&](const std::optional<int64_t>& given, int64_t fallback) {
    return given ? std::clamp(*given < 0 ? *given + extent : *given, first, last) : fallback;
  };
  return Progression::between(limit(slice.start, slice.step > 0 ? first : last),
                              limit(slice.stop, slice.step > 0 ? last : first), slice.step);
}

Progression positions_of(const Index& index, int64_t extent, std::string_view whole) {
  if (index.is_slice) return positions_of(index, extent);
  const int64_t at = integer_of(index.value, "an index");
  if (at < -extent || at >= extent) fault("the index {} is out of range for {}", at, whole);
  return {.start = at < 0 ? at + extent : at, .count = 1};
}

Value attribute_of_array(const Array& array, const std::string& name) {
  if (name == "dtype") return array.element;
  if (name == "ndim") return Data::integer(std::ssize(array.axes));
  if (name != "shape") fault("an array has no attribute '{}' in a kernel", name);
  Data shape = Data::zeros(Type::vector(Scalar::i32, 4));
  for (size_t i = 0; i < array.axes.size(); ++i) shape.words[i].integer = array.axes[i].extent;
  return shape;
}

Value attribute_of_texture(const Tensor& texels, const std::string& name) {
  const int axis = name == "width" ? 0 : name == "height" ? 1 : name == "depth" ? 2 : 3;
  if (axis >= texels.rank() - 1) fault("this texture has no attribute '{}'", name);
  return Data::integer(texels.extent(texels.rank() - 2 - axis));
}

}  // namespace

Place Place::temporary(Value value, Thread* thread) {
  auto owner = std::make_shared<Value>(std::move(value));
  Value* held = owner.get();
  return {held, std::move(owner), thread};
}

const Type* Place::type() const {
  if (value_ == nullptr || !slot_.components.empty()) return &slot_.type;
  if (const auto* record = value_->as<Record>()) return &record->type;
  const auto* data = value_->as<Data>();
  return data != nullptr ? &data->type : nullptr;
}

const Slot* Place::element() const {
  return value_ == nullptr && slot_.components.empty() ? &slot_ : nullptr;
}

Value Place::read() const {
  if (value_ == nullptr) return thread_->load(slot_);
  if (slot_.components.empty()) return *value_;
  Data part{slot_.type};
  for (const int at : slot_.components) part.words.push_back(value_->as<Data>()->words[at]);
  return part;
}

void Place::write(const Value& value) const {
  if (value_ == nullptr) return thread_->store_in_each_lane(slot_, value);
  if (owner_) fault("only a variable or an array's element can be assigned to");
  const std::optional<Type> wanted = slot_.components.empty() ? type_of(*value_) : slot_.type;
  const bool adapts = value.is<Literal>() && wanted && wanted->kind == Kind::scalar;
  const Value given = adapts ? value.as<Literal>()->as(wanted->scalar) : value;
  if (wanted && type_of(given) != wanted) {
    fault("this is {}, and cannot take {}", wanted->name(), describe(value));
  }
  if (slot_.components.empty()) *value_ = given;
  for (size_t i = 0; const int at : slot_.components) {
    value_->as<Data>()->words[at] = given.as<Data>()->words[i++];
  }
}

Place Place::field(const std::string& name) const {
  const Layout& layout = *type()->layout;
  const auto found = std::ranges::find(layout.fields, name, &std::pair<std::string, Type>::first);
  if (found == layout.fields.end()) fault("{} has no field '{}'", layout.name, name);
  const size_t index = found - layout.fields.begin();
  Place part = *this;
  if (value_ == nullptr) {
    part.slot_ = slot_.field(index);
  } else {
    part.value_ = &value_->as<Record>()->fields[index];
  }
  return part;
}

Place Place::components(const Type& part, std::vector<int> chosen) const {
  if (chosen.empty()) fault("this slice is empty");
  if (!slot_.components.empty()) {
    for (int& at : chosen) at = slot_.components[at];
  }
  Place result = *this;
  result.slot_.type = part;
  result.slot_.components = std::move(chosen);
  return result;
}

Place Place::component_named(const std::string& name) const {
  const Type& whole = *type();
  const Scalar scalar = whole.scalar;
  if (name == "dtype") return temporary(Type::of(scalar), thread_);
  if (whole.kind == Kind::transform && name == "p") {
    return components(Type::vector(scalar, 3), {0, 1, 2});
  }
  if (whole.kind == Kind::transform && name == "q") {
    return components(Type::quaternion(scalar), {3, 4, 5, 6});
  }
  const size_t at = std::string_view("xyzw").substr(0, whole.rows).find(name);
  if ((whole.kind != Kind::vector && whole.kind != Kind::quaternion) || name.size() != 1 ||
      at == std::string_view::npos) {
    fault("{} has no attribute '{}'", whole.name(), name);
  }
  return components(Type::of(scalar), {static_cast<int>(at)});
}

Place Place::attribute(const std::string& name) const {
  if (const Type* whole = type()) {
    return whole->kind == Kind::structure ? field(name) : component_named(name);
  }
  if (const auto* array = value_->as<Array>()) {
    return temporary(attribute_of_array(*array, name), thread_);
  }
  const auto* resource = value_->as<Resource>();
  if (resource != nullptr && resource->type.kind == Kind::texture && thread_ != nullptr) {
    return temporary(attribute_of_texture(thread_->launch().given.input(resource->name), name),
                     thread_);
  }
  return temporary(member_of(*value_, name), thread_);
}

Place Place::components_at(const std::vector<Index>& indices) const {
  const Type& whole = *type();
  const Shape axes = whole.axes();
  if (indices.size() > axes.size())
    fault("{} does not take {} indices", whole.name(), indices.size());
  const std::string name = whole.name();
  const Index all{.is_slice = true};
  const Index& second = indices.size() > 1 ? indices[1] : all;
  const Progression rows = positions_of(indices[0], whole.rows, name);
  const Progression columns = positions_of(second, whole.columns, name);
  std::vector<int> chosen;
  for (int64_t row = 0; row < rows.count; ++row) {
    for (int64_t column = 0; column < columns.count; ++column) {
      chosen.push_back(static_cast<int>(rows.at(row) * whole.columns + columns.at(column)));
    }
  }
  const int kept = (indices[0].is_slice ? 1 : 0) + (axes.size() == 2 && second.is_slice ? 1 : 0);
  if (kept > 0 && whole.kind == Kind::tile) lack("a view of a tile is not supported");
  const auto count = static_cast<int>(chosen.size());
  const Type part = kept == 0   ? Type::of(whole.scalar)
                    : kept == 1 ? Type::vector(whole.scalar, count)
                                : Type::matrix(whole.scalar, rows.count, columns.count);
  return components(part, std::move(chosen));
}

Place Place::within(const Array& array, const std::vector<Index>& indices) const {
  if (thread_ == nullptr) fault("the elements of '{}' are not known while compiling", array.name);
  if (indices.size() > array.axes.size()) {
    fault("'{}' takes {} indices here, not {}", array.name, array.axes.size(), indices.size());
  }
  Array view{array.element, array.name, array.offset};
  for (size_t i = 0; i < array.axes.size(); ++i) {
    const Array::Axis& axis = array.axes[i];
    if (i >= indices.size()) {
      view.axes.push_back(axis);
    } else if (indices[i].is_slice) {
      const Progression taken = positions_of(indices[i], axis.extent);
      view.offset += taken.start * axis.stride;
      view.axes.push_back(
          {taken.count, axis.stride * (taken.count > 1 ? taken.step : 1), axis.original});
    } else {
      view.offset +=
          position_along(array, i, integer_of(indices[i].value, "an index")) * axis.stride;
    }
  }
  if (!view.axes.empty()) return temporary(std::move(view), thread_);
  Place element(nullptr, nullptr, thread_);
  element.slot_ = Slot::whole(array.name, view.offset, array.element);
  return element;
}

Place Place::subscript(const std::vector<Index>& indices) const {
  if (type() != nullptr) return components_at(indices);
  if (const auto* array = value_->as<Array>()) return within(*array, indices);
  if (const auto* tuple = value_->as<Tuple>(); tuple != nullptr && indices.size() == 1) {
    const Progression taken = positions_of(indices[0], std::ssize(tuple->items), "this tuple");
    Tuple part;
    for (int64_t i = 0; i < taken.count; ++i) part.items.push_back(tuple->items[taken.at(i)]);
    return temporary(indices[0].is_slice ? Value(std::move(part)) : part.items[0], thread_);
  }
  std::vector<Value> arguments;
  arguments.reserve(indices.size());
  for (const Index& index : indices) arguments.push_back(index.value);
  return temporary(parameterised(*value_, arguments), thread_);
}

}  // namespace adjudge::reference::program
