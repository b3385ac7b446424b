// Integers, comparisons, choices and steps. Where rounding could change one, its error covers that.
#pragma once

#include <limits>

#include "core/ops/graph/graph.hpp"
#include "reference/graph/balls.hpp"

namespace adjudge::reference::graph {

/// An integer has more bits than the evaluation's own type.
struct NeedsMoreBits {};

/// `value` modulo the size of an integer type.
template <class T>
T wrapped(uint64_t bits, DType dtype) {
  if (dtype == DType::boolean) return bits != 0 ? 1 : 0;
  const int spare = 64 - 8 * static_cast<int>(size_of(dtype));
  const int64_t value = range_of(dtype).min < 0 ? static_cast<int64_t>(bits << spare) >> spare
                                                : static_cast<int64_t>(bits << spare >> spare);
  constexpr int kDigits = std::numeric_limits<T>::digits;
  if constexpr (kDigits < 63) {
    if (value >> kDigits != value >> 63) throw NeedsMoreBits();
  }
  return static_cast<T>(value);
}

/// A whole number that was computed in T, as an integer type holds it.
template <class T>
Near<T> as_integer(Near<T> x, DType dtype) {
  if (!(std::abs(x.value) <= 0x1p63)) return Near<T>::open(0);
  const auto bits = x.value < 0 ? static_cast<uint64_t>(static_cast<int64_t>(x.value))
                                : static_cast<uint64_t>(x.value);
  const T value = wrapped<T>(bits, dtype);
  return x.error == 0 || (value == x.value && !x.is_open()) ? Near<T>{value, x.error}
                                                            : Near<T>::open(value);
}

template <class T>
Near<T> integer_operation(adjudge::graph::Primitive op, DType dtype, Near<T> a, Near<T> b) {
  using enum adjudge::graph::Primitive;
  const auto x = static_cast<int64_t>(a.value);
  const auto y = static_cast<int64_t>(b.value);
  const auto left = static_cast<uint64_t>(x);
  const auto right = static_cast<uint64_t>(y);
  uint64_t bits = 1;
  T error = a.error + b.error == 0 ? 0 : dtype == DType::boolean ? 1 : INFINITY;
  if (op == add) {
    bits = left + right;
    error = a.error + b.error;
  } else if (op == multiply) {
    bits = left * right;
    if (!a.is_open() && !b.is_open()) error = a.greatest() * b.error + a.error * std::abs(b.value);
  } else if (op == divide) {
    if (y == 0) return Near<T>::open(0);
    bits = y == -1 ? 0 - left : x / y - (x % y != 0 && (x < 0) != (y < 0) ? 1 : 0);
  } else if (op == power) {
    if (y < 0) return Near<T>::open(0);
    for (uint64_t base = left, rest = right; rest != 0; rest /= 2, base *= base)
      bits *= rest % 2 == 1 ? base : 1;
  } else {
    bits = op == bit_and ? left & right : left ^ right;
  }
  if ((op == multiply || op == bit_and) && (a.is_nothing() || b.is_nothing())) error = 0;
  return {wrapped<T>(bits, dtype), error};
}

/// Whether every evaluation puts `a` and `b` in the order of their exact values.
template <class T>
bool are_ordered(Near<T> a, Near<T> b) {
  return a.error + b.error == 0 || std::abs(a.value - b.value) > a.error + b.error;
}

template <class T>
Near<T> truth(bool holds, Near<T> a, Near<T> b) {
  return {holds ? T{1} : T{0}, are_ordered(a, b) ? T{0} : T{1}};
}

/// `first`, where `second` may come in its place.
template <class T>
Near<T> one_of(Near<T> first, Near<T> second) {
  const T apart = first.value == second.value ? 0 : std::abs(first.value - second.value);
  if (std::isnan(apart)) return Near<T>::open(first.value);
  return {first.value, std::max(first.error, apart + second.error)};
}

template <class T>
Near<T> choose(Near<T> condition, Near<T> if_true, Near<T> if_false) {
  if (condition.value == 0) std::swap(if_true, if_false);
  return condition.error == 0 ? if_true : one_of(if_true, if_false);
}

template <class T>
Near<T> greater_of(Near<T> a, Near<T> b) {
  if (a.value < b.value) std::swap(a, b);
  return are_ordered(a, b) ? a : either(a, b);
}

/// The derivative of the greater of `a` and `b` by `a`.
template <class T>
Near<T> slope_of(Near<T> a, Near<T> b) {
  return a.value == b.value ? Near<T>{0.5, 0.5} : truth(a.value > b.value, a, b);
}

/// A function that rises in steps, such as floor.
template <class T, class Step>
Near<T> stepped(Near<T> x, const Step& step) {
  const T value = step(x.value);
  if (x.error == 0) return {value, 0};
  const T error = std::max(step(x.value + x.error) - value, value - step(x.value - x.error));
  return x.is_open() || !(error < INFINITY) ? Near<T>::open(value) : Near<T>{value, error};
}

}  // namespace adjudge::reference::graph
