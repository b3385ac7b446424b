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
      if (value == value) {
        const int bits = __float_as_int(value);
        auto* forward = reinterpret_cast<int*>(to);
        auto* backward = reinterpret_cast<unsigned*>(to);
        const float old = __uint_as_float(
            bits >= 0 ? (Greatest ? atomicMax(forward, bits) : atomicMin(forward, bits))
                      : (Greatest ? atomicMin(backward, bits) : atomicMax(backward, bits)));
        if (old != old) program::atomic::update(to, select);
        return old;
      }
    }
    return program::atomic::update(to, select);
  }
}

}  // namespace detail

template <class To, class From>
__device__ __forceinline__ void copy(const Extents& extents, const To& to, const From& from) {
  for_each_place(
      extents, [&](const Place& place) { to[place] = convert<typename To::Element>(from[place]); });
  __syncthreads();
}

/// The adjoint of `copy`, into a tile that no other block writes.
template <class To, class From>
__device__ __forceinline__ void add_to(const Extents& extents, const To& to, const From& from) {
  if (to.exists()) for_each_place(extents, [&](const Place& place) { to.add(place, from[place]); });
  __syncthreads();
}

/// What the map leaves out is zero.
template <class Part, class T, class Mapping>
__device__ __forceinline__ void gather(const Extents& extents, const Strided<Part>& part,
                                       const T* whole, const Mapping& map) {
  for_each_place(extents, [&](const Place& place) {
    T value{};
    map(place, [&](auto at) { value = whole[at]; });
    part[place] = convert<Part>(value);
  });
  __syncthreads();
}

/// `old`, if it exists, gets what each atomic found, and zero where the map leaves one out. No two
/// writes may meet. With `add` it is the adjoint of `gather`.
template <Action A, class T, class Part, class Mapping>
__device__ __forceinline__ void scatter(const Extents& extents, T* whole, const Mapping& map,
                                        const Strided<Part>& part, const Strided<T>& old = {}) {
  for_each_place(extents, [&](const Place& place) {
    T found{};
    map(place, [&](auto at) {
      const auto value = convert<Accumulator<T>>(part[place]);
      if constexpr (A == Action::write) {
        whole[at] = convert<T>(part[place]);
      } else if constexpr (A == Action::add || A == Action::subtract) {
        found = detail::add_atomically(whole + at, A == Action::add ? value : -value);
      } else {
        found = detail::select_atomically<A == Action::greatest>(whole + at, value);
      }
    });
    if (A != Action::write && old.exists()) old[place] = found;
  });
  __syncthreads();
}

/// `gradient` is that of the whole after the scatter, and becomes that of the whole before it.
/// `least` and `greatest` also need the values, and the `result`, laid out like the gradient: one
/// of the values that equal an element takes its gradient.
template <Action A, class Sum, class T, class Mapping>
__device__ __forceinline__ void scatter_adjoint(const Extents& extents, Sum* gradient,
                                                const Mapping& map, const Strided<T>& part_gradient,
                                                const Strided<T>& part = {},
                                                const T* result = nullptr) {
  using Wide = Accumulator<T>;
  for_each_place(extents, [&](const Place& place) {
    map(place, [&](auto at) {
      Wide share;
      if constexpr (A >= Action::least) {
        if (convert<Wide>(part[place]) != convert<Wide>(result[at])) return;
        share = convert<Wide>(program::atomic::exchange(gradient + at, Sum{}));
      } else {
        share = convert<Wide>(gradient[at]);
        if constexpr (A == Action::write) gradient[at] = Sum{};
      }
      if (part_gradient.exists()) part_gradient.add(place, A == Action::subtract ? -share : share);
    });
  });
  __syncthreads();
}

}  // namespace adjudge::kernels::tile
