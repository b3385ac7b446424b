// Building numbers from components, taking them apart, and adding up their adjoints.
// Everything in this folder compiles for CUDA, and with a plain C++17 compiler for the CPU.
#pragma once

#include "../math/types.cuh"

#ifdef __CUDACC__
#define ADJUDGE_TASK __device__ inline
#else
#include <stdio.h>
#define ADJUDGE_TASK inline
#endif

namespace adjudge::kernels::program {

using math::component;
using math::Float16;
using math::Mat;
using math::Quat;
using math::ScalarOf;
using math::Transform;
using math::Vec;

/// A scalar is its own only component.
template <class T>
inline constexpr int kComponents = math::kCount<T>;

template <class To, class From>
ADJUDGE_TASK To same_bits(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(static_cast<void*>(&to), &from, sizeof to);
  return to;
}

template <class T>
ADJUDGE_TASK int bit_count(T x) {
  const auto bits = static_cast<unsigned long long>(x) << (64 - 8 * sizeof x);
#ifdef __CUDA_ARCH__
  return __popcll(bits);
#else
  int count = 0;
  for (auto rest = bits; rest != 0; rest &= rest - 1) ++count;
  return count;
#endif
}

/// A negative index counts from the end.
template <class Index>
ADJUDGE_TASK Index wrapped(Index index, int extent) {
  if constexpr (Index(-1) < Index(0)) {
    if (index < 0) return index + extent;
  }
  return index;
}

/// The components of `whole` from `first` on.
template <class Part, class Whole>
ADJUDGE_TASK Part extract(const Whole& whole, int first) {
  Part part;
  ADJUDGE_UNROLL
  for (int i = 0; i < kComponents<Part>; ++i) component(part, i) = component(whole, first + i);
  return part;
}

template <class Whole, class Part>
ADJUDGE_TASK Whole insert(Whole whole, int first, const Part& part) {
  ADJUDGE_UNROLL
  for (int i = 0; i < kComponents<Part>; ++i) component(whole, first + i) = component(part, i);
  return whole;
}

template <class Whole, class Part>
ADJUDGE_TASK void adj_extract(Whole& whole, int first, const Part& part) {
  ADJUDGE_UNROLL
  for (int i = 0; i < kComponents<Part>; ++i) component(whole, first + i) += component(part, i);
}

/// The components of all the parts, one after another.
template <class Whole, class... Parts>
ADJUDGE_TASK Whole assemble(const Parts&... parts) {
  Whole whole{};
  int first = 0;
  ((whole = insert(whole, first, parts), first += kComponents<Parts>), ...);
  return whole;
}

template <class Whole>
ADJUDGE_TASK Whole splat(ScalarOf<Whole> value) {
  Whole whole;
  ADJUDGE_UNROLL
  for (int i = 0; i < kComponents<Whole>; ++i) component(whole, i) = value;
  return whole;
}

/// The adjoint of `splat`.
template <class Whole>
ADJUDGE_TASK ScalarOf<Whole> total(const Whole& whole) {
  ScalarOf<Whole> sum = component(whole, 0);
  ADJUDGE_UNROLL
  for (int i = 1; i < kComponents<Whole>; ++i) sum += component(whole, i);
  return sum;
}

/// A NaN counts.
template <class T>
ADJUDGE_TASK bool any_nonzero(const T& value) {
  bool any = false;
  ADJUDGE_UNROLL
  for (int i = 0; i < kComponents<T>; ++i) any |= !(component(value, i) == ScalarOf<T>{});
  return any;
}

/// Stands for an adjoint that nothing needs. It lasts to the end of the statement.
template <class T>
ADJUDGE_TASK T& unused(T&& temporary = T{}) {
  return static_cast<T&>(temporary);
}

}  // namespace adjudge::kernels::program
