#include "reference/program/value.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace adjudge::reference::program {

Data Data::zeros(const Type& type) {
  const Word zero{is_float(type.scalar) ? traced::constant(0, dtype_of(type.scalar)) : Number()};
  return {type, std::vector<Word>(type.count(), zero)};
}

Data Data::integer(int64_t value, Scalar scalar) {
  return {Type::of(scalar), {{.integer = wrap(value, scalar)}}};
}

Data Data::truth(bool value, Margin margin) {
  Data data = integer(value ? 1 : 0, Scalar::boolean);
  data.margin = margin;
  return data;
}

Tile Tile::of(const Type& type, std::vector<Value> elements) {
  return {type, std::make_shared<std::vector<Value>>(std::move(elements)), 0,
          row_major_strides(type.axes())};
}

Tile Tile::copy() const {
  std::vector<Value> all(type.count());
  for (int i = 0; i < type.count(); ++i) all[i] = at(i);
  return of(type, std::move(all));
}

Value& Tile::at(const Shape& indices) const {
  return (*storage)[std::inner_product(indices.begin(), indices.end(), strides.begin(), offset)];
}

Value& Tile::at(int64_t index) const {
  int64_t position = offset;
  for (int axis = type.rank; axis-- > 0; index /= type.extents.at(axis))
    position += index % type.extents.at(axis) * strides[axis];
  return (*storage)[position];
}

Value Tile::read(int64_t index) const {
  const Value& element = at(index);
  return element.is_set() ? element : garbage(*type.element);
}

std::vector<Value> Tile::elements() const {
  std::vector<Value> all(type.count());
  for (int i = 0; i < type.count(); ++i) all[i] = read(i);
  return all;
}

const Data& Value::data() const { return std::get<Data>(*this); }

Progression Progression::between(int64_t start, int64_t stop, int64_t step) {
  if (step == 0) fault("a range's step is 0");
  const __int128 distance = step > 0 ? __int128{stop} - start : __int128{start} - stop;
  const __int128 stride = step > 0 ? step : -__int128{step};
  const __int128 count = distance > 0 ? (distance + stride - 1) / stride : 0;
  return {start, step, static_cast<int64_t>(std::min<__int128>(count, INT64_MAX))};
}

Progression Progression::of(const language::Statement& loop, const Value& range) {
  const std::vector<Value>& limits = range.as<Record>()->fields;
  const Progression trips = between(limits[0].integer(), limits[1].integer(), limits[2].integer());
  return loop.is_reversed() ? Progression{trips.at(trips.count - 1), -trips.step, trips.count}
                            : trips;
}

Value zero_of(const Type& type) {
  if (type.is(Kind::array))
    return Array{.element = *type.element, .axes = std::vector<Array::Axis>(type.rank)};
  if (type.is(Kind::texture)) return Resource{};
  if (type.is(Kind::tile)) return Tile::of(type, std::vector(type.count(), zero_of(*type.element)));
  if (!type.layout) return Data::zeros(type);
  Record record;
  for (const auto& field : type.fields()) record.fields.push_back(zero_of(field.second));
  return record;
}

Value garbage(const Type& type) {
  if (!is_float(type.scalar))
    throw Undetermined("an element of a tile is read before anything is stored in it");
  Data data = Data::zeros(type);
  for (Word& word : data.words) word.real = unspecified(word.real);
  return data;
}

bool is_same(const Value& a, const Value& b) {
  if (a.index() != b.index()) return false;
  if (const auto* record = a.as<Record>())
    return std::ranges::equal(record->fields, b.as<Record>()->fields, is_same);
  if (const auto* tile = a.as<Tile>())
    return &tile->at(0) == &b.as<Tile>()->at(0) && tile->strides == b.as<Tile>()->strides;
  if (const auto* array = a.as<Array>())
    return array->name == b.as<Array>()->name && array->offset == b.as<Array>()->offset;
  const auto* data = a.as<Data>();
  return data == nullptr ||
         std::ranges::equal(data->words, b.data().words, [&](const Word& x, const Word& y) {
           if (!is_float(data->type.scalar)) return x.integer == y.integer;
           return x.real.value() == y.real.value() ||
                  (std::isnan(x.real.value()) && std::isnan(y.real.value()));
         });
}

}  // namespace adjudge::reference::program
