#include "reference/program/value.hpp"

#include <algorithm>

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

const Data& Value::data() const {
  if (as<Data>() == nullptr) lack("a volume's id as a number is not supported");
  return *as<Data>();
}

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
  if (!type.layout) return Data::zeros(type);
  Record record;
  for (const auto& field : type.fields()) record.fields.push_back(zero_of(field.second));
  return record;
}

}  // namespace adjudge::reference::program
