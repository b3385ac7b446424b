// Elements from one place to another.
#pragma once

#include <fmt/format.h>

#include <vector>

#include "core/model/error.hpp"
#include "reference/graph/arithmetic.hpp"
#include "reference/graph/discrete.hpp"

namespace adjudge::reference::graph {

/// Throws InputError unless `at` is in [0, extent).
template <class T>
int64_t position_in(T at, int64_t extent) {
  if (at >= 0 && at < extent) return static_cast<int64_t>(at);
  throw InputError(
      fmt::format("the reference takes element {} of {}; give the integers that it indexes with a "
                  "low and a high",
                  static_cast<double>(at), extent));
}

template <class T>
Near<T> checked_index(Near<T> at, int64_t extent) {
  if (at.error != 0) return Near<T>::open(0);
  const bool wraps = at.value < 0 && at.value >= -extent;
  return {static_cast<T>(position_in(wraps ? at.value + extent : at.value, extent)), 0};
}

template <class T>
Balls<T> concatenate(const std::vector<Balls<T>>& parts, const Shape& shape, int axis) {
  const Balls<T> result(shape);
  const Shape strides = row_major_strides(shape);
  int64_t offset = 0;
  for (const Balls<T>& part : parts) {
    result.view(part.shape(), strides, offset).assign(part);
    offset += part.shape()[axis] * strides[axis];
  }
  return result;
}

template <class T>
Balls<T> gather(const Balls<T>& source, const Balls<T>& positions) {
  const Balls<T> x = source.contiguous();
  const int64_t count = x.count();
  Balls<T> result = map(
      [&](Near<T> at) {
        return at.error == 0 ? x[position_in(at.value, count)] : Near<T>::open(0);
      },
      positions);
  result.is_narrow = x.is_narrow;
  return result;
}

/// Calls `visit(position, value)` for each value in turn. False if a position is not certain.
template <class T, class Visit>
bool for_each_placed(const Balls<T>& positions, const Balls<T>& values, int64_t count,
                     const Visit& visit) {
  for (int64_t number = 0, rows = values.rows(); number < rows; ++number) {
    const Row<T> at = positions.row(number);
    const Row<T> row = values.row(number);
    for (int64_t i = 0; i < row.size; ++i) {
      if (at[i].error != 0) return false;
      visit(position_in(at[i].value, count), row[i]);
    }
  }
  return true;
}

template <class T>
Balls<T> scatter(const Balls<T>& x, const Balls<T>& positions, const Balls<T>& values) {
  const Balls<T> result = x.copy();
  std::vector<bool> written(x.count());
  const bool certain =
      for_each_placed(positions, values, x.count(), [&](int64_t at, Near<T> value) {
        result[at] = written[at] ? one_of(value, result[at]) : value;
        written[at] = true;
      });
  Balls<T> placed = certain ? result : Balls<T>::filled(x.shape(), Near<T>::open(0));
  placed.is_narrow = x.is_narrow && values.is_narrow;
  return placed;
}

template <class T>
Balls<T> scatter_add(const Arithmetic<T>& arithmetic, const Balls<T>& x, const Balls<T>& positions,
                     const Balls<T>& values, bool integers) {
  Balls<T> result = x.copy();
  result.is_narrow = false;
  const int64_t count = x.count();
  std::vector<T> magnitudes(count);
  std::vector<int32_t> terms(count);
  const auto note = [&](int64_t at, Near<T> term) {
    magnitudes[at] += term.greatest();
    terms[at] += term.is_nothing() ? 0 : 1;
  };
  for (int64_t at = 0; at < count; ++at) note(at, result[at]);
  const bool certain = for_each_placed(positions, values, count, [&](int64_t at, Near<T> term) {
    result[at] = {result[at].value + term.value, result[at].error + term.error};
    note(at, term);
  });
  if (!certain) return Balls<T>::filled(x.shape(), Near<T>::open(0));
  for (int64_t at = 0; at < count && !integers; ++at) {
    if (terms[at] < 2) continue;
    const T rounding =
        arithmetic.summing(terms[at]) * magnitudes[at] + 2 * terms[at] * arithmetic.underflow();
    result[at] = arithmetic.total(result[at].value, magnitudes[at], result[at].error + rounding);
  }
  return result;
}

}  // namespace adjudge::reference::graph
