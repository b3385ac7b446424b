// Warp's Perlin noise in 1 to 4 dimensions, and its curl. For the device and the host.
//
//   out = NAME(args...)    adj_NAME(args..., adj_args&..., seed)
//
// A point is a float or a Vec. An adjoint adds to `adj_args`, of which only floats have one.
#pragma once

#include "draws.cuh"

namespace adjudge::kernels::random {
namespace detail {

/// The cell of the lattice that holds a point.
template <int N>
struct Cell {
  unsigned keys[N][2];   ///< What each axis's lower and upper side give to a corner's hash.
  Vec<float, N> offset;  ///< From the lowest corner.
};

/// It has a period for each axis, or none.
template <class X, class... Periods>
ADJUDGE_MATH auto cell_of(const X& point, Periods... periods) {
  constexpr int kAxes = math::kCount<X>;
  constexpr unsigned kPrimes[] = {73856093, 19349663, 53471161, 10000019};
  Cell<kAxes> cell;
  ADJUDGE_UNROLL
  for (int axis = 0; axis < kAxes; ++axis) {
    const float whole = ::floorf(math::component(point, axis));
    int lower = static_cast<int>(whole);
    unsigned upper = lower + 1U;
    if constexpr (sizeof...(Periods) > 0) {
      const int period[] = {periods...};
      lower %= period[axis];
      upper = (lower + 1) % period[axis];
    }
    cell.keys[axis][0] = lower * kPrimes[axis];
    cell.keys[axis][1] = upper * kPrimes[axis];
    cell.offset[axis] = math::component(point, axis) - whole;
  }
  return cell;
}

template <int N>
ADJUDGE_MATH float inner(const Vec<float, N>& a, const Vec<float, N>& b) {
  float sum = a[0] * b[0];
  ADJUDGE_UNROLL
  for (int i = 1; i < N; ++i) sum += a[i] * b[i];
  return sum;
}

/// No key gives a zero vector to normalise.
template <int N>
ADJUDGE_MATH Vec<float, N> gradient_at_corner(unsigned key) {
  const Vec<float, N> drawn = in_box<N>(key);
  if constexpr (N == 1) {
    return drawn * 2;
  } else {
#ifdef __CUDA_ARCH__
    return drawn * ::rsqrtf(inner(drawn, drawn));
#else
    return drawn / ::sqrtf(inner(drawn, drawn));
#endif
  }
}

// Perlin's quintic, and its derivatives.
ADJUDGE_MATH float fade(float t) { return t * t * t * (t * (6 * t - 15) + 10); }
ADJUDGE_MATH float fade_slope(float t) { return 30 * (t * (t - 1)) * (t * (t - 1)); }
ADJUDGE_MATH float fade_bend(float t) { return (t * (t - 1)) * (120 * t - 60); }

/// A function's value and gradient.
template <int N>
struct Slope {
  float value;
  Vec<float, N> gradient;
};

template <int N>
ADJUDGE_MATH Slope<N> operator-(const Slope<N>& a, const Slope<N>& b) {
  return {a.value - b.value, a.gradient - b.gradient};
}

/// base + weight rise, where the weight varies along one axis, with this slope.
template <int N>
ADJUDGE_MATH Slope<N> raised(const Slope<N>& base, const Slope<N>& rise, int axis, float weight,
                             float slope) {
  Slope<N> sum{base.value + rise.value * weight, base.gradient + rise.gradient * weight};
  sum.gradient[axis] += rise.value * slope;
  return sum;
}

/// Gives the noise and its gradient. The compiler drops what goes unused.
template <int N>
struct FirstOrder {
  ADJUDGE_MATH Slope<N> corner(const Vec<float, N>& gradient, const Vec<float, N>& offset) const {
    return {inner(gradient, offset), gradient};
  }
  ADJUDGE_MATH Slope<N> blend(const Slope<N>& a, const Slope<N>& b, int axis, float t) const {
    return raised(a, b - a, axis, fade(t), fade_slope(t));
  }
};

template <int N>
using Curl = Vec<float, N == 2 ? 2 : 3>;

/// Also gives those of the noise's derivative along a direction. That is the Hessian times the
/// direction, which takes far less than the whole Hessian.
template <int N>
struct SecondOrder {
  struct Both {
    Slope<N> noise;
    Slope<N> along;
  };
  Curl<N> direction;  ///< It has no part along a fourth axis.

  ADJUDGE_MATH Both corner(const Vec<float, N>& gradient, const Vec<float, N>& offset) const {
    return {{inner(gradient, offset), gradient},
            {inner(math::part_of<Curl<N>>(gradient), direction), {}}};
  }
  ADJUDGE_MATH Both blend(const Both& a, const Both& b, int axis, float t) const {
    const Slope<N> rise = b.noise - a.noise;
    const Slope<N> change = b.along - a.along;
    Slope<N> along = raised(a.along, change, axis, fade(t), fade_slope(t));
    // Corners give `along` no gradient, and the compiler would still multiply those zeros.
    if (axis == 0) along.gradient = {change.value * fade_slope(t)};
    if (axis < math::kCount<Curl<N>>) {
      along = raised(along, rise, axis, fade_slope(t) * direction[axis],
                     fade_bend(t) * direction[axis]);
    }
    return {raised(a.noise, rise, axis, fade(t), fade_slope(t)), along};
  }
};

/// Blends the corners along the first `kAxes` axes. `key` and `offset` have chosen a side of each
/// later one.
template <int kAxes, int N, class Order>
ADJUDGE_MATH auto blend_corners(const Order& order, const Cell<N>& cell, unsigned state,
                                unsigned key, Vec<float, N> offset) {
  if constexpr (kAxes == 0) {
    return order.corner(gradient_at_corner<N>(key ^ state), offset);
  } else {
    constexpr int kAxis = kAxes - 1;
    // Warp adds the state to the last axis's key. The other keys stay apart from that until the
    // corner, so that both its sides, and all potentials, share their combinations.
    const auto side = [&](unsigned own) {
      constexpr bool kIsLast = kAxes == N;
      return blend_corners<kAxis>(order, cell, kIsLast ? state + own : state,
                                  kIsLast ? key : key ^ own, offset);
    };
    const auto lower = side(cell.keys[kAxis][0]);
    offset[kAxis] -= 1;
    const auto upper = side(cell.keys[kAxis][1]);
    return order.blend(lower, upper, kAxis, cell.offset[kAxis]);
  }
}

template <int N, class Order = FirstOrder<N>>
ADJUDGE_MATH auto perlin(unsigned state, const Cell<N>& cell, const Order& order = {}) {
  return blend_corners<N>(order, cell, state, 0, cell.offset);
}

/// Calls visit(state, unit) for each component of the vector potential, which lies along `unit`.
/// In a plane there is one.
template <int N, class Visit>
ADJUDGE_MATH void for_each_potential(unsigned& state, Visit visit) {
  Vec<float, 3> unit{1, 0, 0};
  if constexpr (N == 2) {
    visit(state, unit);
  } else {
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
    for (int axis = 0; axis < 3; ++axis, unit = {unit[2], unit[0], unit[1]}) {
      if (axis > 0) state = pcg(state + (axis == 1 ? pcg(10019689) : pcg(13112221)));
      visit(state, unit);
    }
  }
}

/// Of one component of the potential: its gradient, across `unit`.
template <int N>
ADJUDGE_MATH Curl<N> curl_of(const Vec<float, N>& g, const Vec<float, 3>& unit) {
  if constexpr (N == 2) {
    return {-g[1], g[0]};
  } else {
    return {g[1] * unit[2] - g[2] * unit[1], g[2] * unit[0] - g[0] * unit[2],
            g[0] * unit[1] - g[1] * unit[0]};
  }
}

}  // namespace detail

template <class X>
ADJUDGE_MATH float noise(unsigned state, X point) {
  return detail::perlin(state, detail::cell_of(point)).value;
}
template <class X>
ADJUDGE_MATH void adj_noise(unsigned state, X point, X& adj_point, float g) {
  adj_point += math::part_of<X>(detail::perlin(state, detail::cell_of(point)).gradient * g);
}

/// As in Warp, it repeats only where no coordinate is negative.
template <class X, class... Periods>
ADJUDGE_MATH float pnoise(unsigned state, X point, Periods... periods) {
  static_assert(sizeof...(Periods) == math::kCount<X>);
  return detail::perlin(state, detail::cell_of(point, periods...)).value;
}

namespace detail {
template <class X, class... Periods>
ADJUDGE_MATH X periodic_share(unsigned state, X point, float g, Periods... periods) {
  return math::part_of<X>(perlin(state, cell_of(point, periods...)).gradient * g);
}
}  // namespace detail

ADJUDGE_MATH void adj_pnoise(unsigned state, float x, int px, float& adj_x, float g) {
  adj_x += detail::periodic_share(state, x, g, px);
}
template <class X>
ADJUDGE_MATH void adj_pnoise(unsigned state, X point, int px, int py, X& adj_point, float g) {
  adj_point += detail::periodic_share(state, point, g, px, py);
}
template <class X>
ADJUDGE_MATH void adj_pnoise(unsigned state, X point, int px, int py, int pz, X& adj_point,
                             float g) {
  adj_point += detail::periodic_share(state, point, g, px, py, pz);
}
template <class X>
ADJUDGE_MATH void adj_pnoise(unsigned state, X point, int px, int py, int pz, int pt, X& adj_point,
                             float g) {
  adj_point += detail::periodic_share(state, point, g, px, py, pz, pt);
}

/// Octave k is at the point times lacunarity^k, and has the weight gain^k.
template <int N>
ADJUDGE_MATH detail::Curl<N> curlnoise(unsigned state, Vec<float, N> point, unsigned octaves = 1,
                                       float lacunarity = 2, float gain = 0.5F) {
  detail::Curl<N> sum{};
  float frequency = 1;
  float weight = 1;
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
  for (; octaves > 0; --octaves, frequency *= lacunarity, weight *= gain) {
    const detail::Cell<N> cell = detail::cell_of(point * frequency);
    detail::for_each_potential<N>(state, [&](unsigned own, const Vec<float, 3>& unit) {
      sum += detail::curl_of(detail::perlin(own, cell).gradient, unit) * weight;
    });
  }
  return sum;
}

template <int N>
ADJUDGE_MATH void adj_curlnoise(unsigned state, Vec<float, N> point, unsigned octaves,
                                float lacunarity, float gain, Vec<float, N>& adj_point,
                                float& adj_lacunarity, float& adj_gain, detail::Curl<N> g) {
  // Each with its derivative, by the lacunarity or the gain.
  float frequency[] = {1, 0};
  float weight[] = {1, 0};
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
  for (; octaves > 0; --octaves) {
    const detail::Cell<N> cell = detail::cell_of(point * frequency[0]);
    detail::Slope<N> along{};
    detail::for_each_potential<N>(state, [&](unsigned own, const Vec<float, 3>& unit) {
      // Taking the curl is antisymmetric, so its transpose is its negative.
      const detail::SecondOrder<N> order{detail::curl_of(g, unit)};
      along = along - detail::perlin(own, cell, order).along;
    });
    adj_point += along.gradient * (weight[0] * frequency[0]);
    adj_lacunarity += detail::inner(along.gradient, point) * (weight[0] * frequency[1]);
    adj_gain += along.value * weight[1];
    frequency[1] = frequency[1] * lacunarity + frequency[0];
    frequency[0] *= lacunarity;
    weight[1] = weight[1] * gain + weight[0];
    weight[0] *= gain;
  }
}

}  // namespace adjudge::kernels::random
