// Gathers and scatters between a part and a whole, under an index map, and their adjoints. Either
// may lie in shared or in global memory.
#pragma once

#include "../program/atomics.cuh"
#include "places.cuh"

namespace adjudge::kernels::tile {
namespace detail {

template <class T>
__device__ inline T add_atomically(T* to, Accumulator<T> value) {
  if constexpr (kIs16Bit<T>) {
    return program::atomic::update(to,
                                   [=](T old) { return convert<T>(convert<float>(old) + value); });
  } else {
    return program::atomic::add(to, value);
  }
}

/// A NaN loses to any number.
template <bool Greatest, class T>
__device__ inline T select_atomically(T* to, Accumulator<T> value) {
  if constexpr (kSame<T, int> || kSame<T, long long>) {
    return Greatest ? atomicMax(to, value) : atomicMin(to, value);
  } else {
    const auto select = [=](T old) {
      const auto held = convert<Accumulator<T>>(old);
      return convert<T>(Greatest ? fmax(held, value) : fmin(held, value));
    };
    if constexpr (kSame<T, float>) {
      // The bits of numbers are in order as signed integers, or backward as unsigned ones.
      auto* forward = reinterpret_cast<int*>(to);
      auto* backward = reinterpret_cast<unsigned*>(to);
      if (value != value) return __int_as_float(atomicOr(forward, 0));
      const int bits = __float_as_int(value);
      const float old = __uint_as_float(
          bits >= 0 ? (Greatest ? atomicMax(forward, bits) : atomicMin(forward, bits))
                    : (Greatest ? atomicMin(backward, bits) : atomicMax(backward, bits)));
      if (old != old) program::atomic::update(to, select);
      return old;
    } else {
      return program::atomic::update(to, select);
    }
  }
}

}  // namespace detail

/// Calls body(element of `to`, element of `from`) on each pair. It has no barrier. Calls with the
/// same extents give a thread the same elements, so they need none between them.
template <int Axes = kAxes, class To, class From, class Body>
__device__ __forceinline__ void for_each_pair(const Extents& extents, const To& to,
                                              const From& from, Body body) {
  for_each_line<Axes>(extents, [&](const auto& line) {
    auto target = to.along(line);
    auto source = from.along(line);
    line.walk([&] { body(*target, *source); }, target, source);
  });
}

template <int Axes = kAxes, class To, class From>
__device__ __forceinline__ void copy(const Extents& extents, const To& to, const From& from) {
  for_each_pair<Axes>(extents, to, from,
                      [](auto& x, auto y) { x = convert<typename To::Element>(y); });
}

/// The adjoint of `copy`, into a tile that no other block writes.
template <int Axes = kAxes, class To, class From>
__device__ __forceinline__ void add_to(const Extents& extents, const To& to, const From& from) {
  for_each_pair<Axes>(extents, to, from, [](auto& x, auto y) { add_to(x, y); });
}

/// What the map leaves out is zero.
template <class Part, Map M, class T, class Offset>
__device__ __forceinline__ void gather(const Extents& extents, const Strided<Part>& part,
                                       const Whole<M, T, Offset>& whole) {
  for_each_line<Whole<M, T, Offset>::kPartAxes>(extents, [&](const auto& line) {
    auto target = part.along(line);
    auto source = whole.along(line);
    const auto move = [&] {
      T value{};
      source.visit([&](T element) { value = element; });
      *target = convert<Part>(value);
    };
    line.walk(move, target, source);
  });
  whole.finish();
}

/// With `Records`, `old` gets what each atomic found, and zero where the map leaves one out. No two
/// writes may meet. With `add` it is the adjoint of `gather`.
template <Action A, bool Records = false, Map M, class T, class Offset, class Part>
__device__ __forceinline__ void scatter(const Extents& extents, const Whole<M, T, Offset>& whole,
                                        const Strided<Part>& part, const Strided<T>& old = {}) {
  for_each_line<Whole<M, T, Offset>::kPartAxes>(extents, [&](const auto& line) {
    auto target = whole.along(line);
    auto source = part.along(line);
    auto record = old.along(line);
    const auto move = [&] {
      T found{};
      target.visit([&](T& element) {
        const auto value = convert<Accumulator<T>>(*source);
        if constexpr (A == Action::write) {
          element = convert<T>(*source);
        } else if constexpr (A == Action::add || A == Action::subtract) {
          found = detail::add_atomically(&element, A == Action::add ? value : -value);
        } else {
          found = detail::select_atomically<A == Action::greatest>(&element, value);
        }
      });
      if constexpr (Records) *record = found;
    };
    line.walk(move, target, source, record);
  });
  whole.finish();
}

/// `gradient` is that of the whole after the scatter, and becomes that of the whole before it.
/// `least` and `greatest` also need the values, and the result, which is laid out like the gradient
/// and `apart` elements after it. One of the values that equal an element takes its gradient.
template <Action A, Map M, class T, class Offset>
__device__ __forceinline__ void scatter_adjoint(const Extents& extents,
                                                const Whole<M, T, Offset>& gradient,
                                                const Strided<T>& part_gradient,
                                                const Strided<T>& part = {}, long long apart = 0) {
  using Wide = Accumulator<T>;
  for_each_line<Whole<M, T, Offset>::kPartAxes>(extents, [&](const auto& line) {
    auto source = gradient.along(line);
    auto target = part_gradient.along(line);
    auto value = part.along(line);
    const auto take = [&](T& seed) {
      Wide share;
      if constexpr (A >= Action::least) {
        if (convert<Wide>(*value) != convert<Wide>((&seed)[apart])) return;
        share = convert<Wide>(program::atomic::exchange(&seed, T{}));
      } else {
        share = convert<Wide>(seed);
        if constexpr (A == Action::write) seed = T{};
      }
      if (part_gradient.exists) add_to(*target, A == Action::subtract ? -share : share);
    };
    line.walk([&] { source.visit(take); }, source, target, value);
  });
  gradient.finish();
}

}  // namespace adjudge::kernels::tile
