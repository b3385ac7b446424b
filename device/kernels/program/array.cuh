// Arrays, their views and their elements. Each carries the address of its gradient along, so any
// way of reaching an element reaches its gradient too.
#pragma once

#include "arguments.hpp"
#include "atomics.cuh"

namespace adjudge::kernels::program {

template <class T>
struct Element {
  T* value;
  T* gradient;  ///< Null if there is none.
};

/// Moves the origin along one axis.
ADJUDGE_TASK void advance(Layout& layout, int axis, long long steps) {
  layout.data += steps * layout.strides[axis];
  if (layout.gradient != nullptr) layout.gradient += steps * layout.gradient_strides[axis];
}

template <class T, int Rank, class... Indices>
ADJUDGE_TASK Element<T> at(const Array<T, Rank>& array, Indices... indices) {
  const long long steps[Rank] = {static_cast<long long>(indices)...};
  long long offset = 0;
  long long gradient_offset = 0;
  ADJUDGE_UNROLL
  for (int axis = 0; axis < Rank; ++axis) {
    const long long step = wrapped(steps[axis], array.shape[axis]);
    offset += step * array.strides[axis];
    gradient_offset += step * array.gradient_strides[axis];
  }
  return {reinterpret_cast<T*>(array.data + offset),
          array.gradient ? reinterpret_cast<T*>(array.gradient + gradient_offset) : nullptr};
}

/// The components of an element from `first` on.
template <class Part, class T>
ADJUDGE_TASK Element<Part> part(Element<T> whole, int first) {
  return {reinterpret_cast<Part*>(&component(*whole.value, first)),
          whole.gradient ? reinterpret_cast<Part*>(&component(*whole.gradient, first)) : nullptr};
}

/// The view with one index fixed.
template <int Axis, class T, int Rank>
ADJUDGE_TASK Array<T, Rank - 1> pick(const Array<T, Rank>& array, long long index) {
  Array<T, Rank - 1> view{static_cast<const Layout&>(array)};
  advance(view, Axis, wrapped(index, array.shape[Axis]));
  ADJUDGE_UNROLL
  for (int axis = Axis; axis + 1 < Rank; ++axis) {
    view.strides[axis] = array.strides[axis + 1];
    view.gradient_strides[axis] = array.gradient_strides[axis + 1];
    view.shape[axis] = array.shape[axis + 1];
  }
  return view;
}

/// A bound of a slice that was left out.
inline constexpr long long kOpen = 1LL << 62;

/// The view start:stop:step, as Python takes it. A step of 0 gives an empty one.
template <int Axis, class T, int Rank>
ADJUDGE_TASK Array<T, Rank> cut(Array<T, Rank> view, long long start, long long stop,
                                long long step) {
  const int extent = view.shape[Axis];
  const long long low = step < 0 ? -1 : 0;
  const long long high = low + extent;
  const auto bound = [&](long long given, long long open) {
    const long long index = given == kOpen ? open : wrapped(given, extent);
    return index < low ? low : index > high ? high : index;
  };
  start = bound(start, step < 0 ? high : low);
  const long long span = (bound(stop, step < 0 ? low : high) - start) * (step < 0 ? -1 : 1);
  view.shape[Axis] = span > 0 && step != 0 ? (span - 1) / (step < 0 ? -step : step) + 1 : 0;
  advance(view, Axis, start);
  view.strides[Axis] *= step;
  view.gradient_strides[Axis] *= step;
  return view;
}

/// Applies an atomic to each component.
template <class T, class Atomic>
ADJUDGE_TASK T each_atomically(T* address, T values, Atomic apply) {
  ADJUDGE_UNROLL
  for (int i = 0; i < kComponents<T>; ++i)
    component(values, i) = apply(&component(*address, i), component(values, i));
  return values;
}

template <class T>
ADJUDGE_TASK T load(Element<T> element) {
  return *element.value;
}

/// Other tasks may have read the same element.
template <class T>
ADJUDGE_TASK void adj_load(Element<T> element, const T& seed) {
  if (element.gradient == nullptr || !any_nonzero(seed)) return;
  ADJUDGE_UNROLL
  for (int i = 0; i < kComponents<T>; ++i)
    atomic::add(&component(*element.gradient, i), component(seed, i));
}

template <class T>
ADJUDGE_TASK void store(Element<T> element, const T& value) {
  *element.value = value;
}

/// What the element held before the store had no influence, so its gradient is zero.
template <class T>
ADJUDGE_TASK void adj_store(Element<T> element, T& adj_value) {
  if (element.gradient == nullptr) return;
  adj_value += *element.gradient;
  *element.gradient = T{};
}

template <class T>
ADJUDGE_TASK T atomic_add(Element<T> element, const T& value) {
  return each_atomically(element.value, value, [](auto* to, auto x) { return atomic::add(to, x); });
}

template <class T>
ADJUDGE_TASK void adj_atomic_add(Element<T> element, T& adj_value) {
  if (element.gradient != nullptr) adj_value += *element.gradient;
}

template <class T>
ADJUDGE_TASK T atomic_sub(Element<T> element, const T& value) {
  using S = ScalarOf<T>;
  return each_atomically(element.value, value,
                         [](S* to, S x) { return atomic::add(to, static_cast<S>(-x)); });
}

template <class T>
ADJUDGE_TASK void adj_atomic_sub(Element<T> element, T& adj_value) {
  if (element.gradient != nullptr) adj_value -= *element.gradient;
}

template <class T>
ADJUDGE_TASK T atomic_exch(Element<T> element, const T& value) {
  return each_atomically(element.value, value,
                         [](auto* to, auto x) { return atomic::exchange(to, x); });
}

/// Like `adj_store`, where several tasks may have stored the same value: one gets the gradient.
template <class T>
ADJUDGE_TASK void adj_atomic_exch(Element<T> element, T& adj_value) {
  if (element.gradient != nullptr) adj_value += atomic_exch<T>({element.gradient, nullptr}, T{});
}

template <class T>
ADJUDGE_TASK T atomic_min(Element<T> element, const T& value) {
  return each_atomically(element.value, value,
                         [](auto* to, auto x) { return atomic::least(to, x); });
}

template <class T>
ADJUDGE_TASK T atomic_max(Element<T> element, const T& value) {
  return each_atomically(element.value, value,
                         [](auto* to, auto x) { return atomic::greatest(to, x); });
}

/// Of `atomic_min` and `atomic_max`: the value that remained takes the gradient, or one of them.
template <class T>
ADJUDGE_TASK void adj_atomic_extreme(Element<T> element, const T& value, T& adj_value) {
  ADJUDGE_UNROLL
  for (int i = 0; i < kComponents<T>; ++i) {
    const auto scalar = part<ScalarOf<T>>(element, i);
    if (load(scalar) == component(value, i)) adj_atomic_exch(scalar, component(adj_value, i));
  }
}

template <class T>
ADJUDGE_TASK T atomic_cas(Element<T> element, T expected, T value) {
  return atomic::compare_and_swap(element.value, expected, value);
}

template <class T>
ADJUDGE_TASK T atomic_and(Element<T> element, T value) {
  return atomic::update(element.value, [value](T old) { return old & value; });
}

template <class T>
ADJUDGE_TASK T atomic_or(Element<T> element, T value) {
  return atomic::update(element.value, [value](T old) { return old | value; });
}

template <class T>
ADJUDGE_TASK T atomic_xor(Element<T> element, T value) {
  return atomic::update(element.value, [value](T old) { return old ^ value; });
}

}  // namespace adjudge::kernels::program
