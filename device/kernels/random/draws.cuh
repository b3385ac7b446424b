// Warp's stream of random numbers, bit for bit, and the samplers that draw from it. For the device
// and the host. Each function that takes `unsigned& state` advances it.
#pragma once

#include "../math/types.cuh"

namespace adjudge::kernels::random {

using math::Vec;

/// The PCG hash, as Jarzynski and Olano give it in "Hash Functions for GPU Rendering".
ADJUDGE_MATH unsigned pcg(unsigned x) {
  x = x * 747796405U + 2891336453U;
  x = (x ^ (x >> ((x >> 28) + 4))) * 277803737U;
  return x ^ (x >> 22);
}

ADJUDGE_MATH unsigned rand_init(int seed) { return pcg(seed); }
ADJUDGE_MATH unsigned rand_init(int seed, int offset) { return pcg(seed + pcg(offset)); }

ADJUDGE_MATH unsigned randu(unsigned& state) { return state = pcg(state); }
ADJUDGE_MATH unsigned randu(unsigned& state, unsigned low, unsigned high) {
  return low + randu(state) % (high - low);
}

ADJUDGE_MATH int randi(unsigned& state) { return static_cast<int>(randu(state)); }
ADJUDGE_MATH int randi(unsigned& state, int low, int high) {
  return static_cast<int>(randu(state, low, high));
}

/// A multiple of 2^-24 below 1.
ADJUDGE_MATH float randf(unsigned& state) {
  return static_cast<float>(randu(state) >> 8) * 0x1p-24F;
}
ADJUDGE_MATH float randf(unsigned& state, float low, float high) {
  return (high - low) * randf(state) + low;
}
/// `state` is as it was before the draw.
ADJUDGE_MATH void adj_randf(unsigned state, float, float, float& adj_low, float& adj_high,
                            float g) {
  const float share = randf(state);
  adj_low += (1 - share) * g;
  adj_high += share * g;
}

ADJUDGE_MATH Vec<float, 2> sample_unit_ring(unsigned& state) {
  const float angle = 6.2831853071795865F * randf(state);
  // It never holds, but lets the compiler drop CUDA's loop for far angles, and its local memory.
  if (::fabsf(angle) >= 105615) return {};
  return {::cosf(angle), ::sinf(angle)};
}

/// By Box and Muller. The small addend keeps the logarithm finite.
ADJUDGE_MATH float randn(unsigned& state) {
  const float radius = ::sqrtf(-2 * ::logf(randf(state) + 5.96e-8F));
  return radius * sample_unit_ring(state)[0];
}

ADJUDGE_MATH Vec<float, 2> sample_unit_disk(unsigned& state) {
  const float radius = ::sqrtf(randf(state));
  return sample_unit_ring(state) * radius;
}

ADJUDGE_MATH Vec<float, 2> sample_triangle(unsigned& state) {
  const float reach = ::sqrtf(randf(state));
  return {1 - reach, reach * randf(state)};
}

namespace detail {

/// A point of the unit sphere that lies `depth` below its top.
ADJUDGE_MATH Vec<float, 3> on_sphere(unsigned& state, float depth) {
  const Vec<float, 2> across = sample_unit_ring(state) * ::sqrtf(depth * (2 - depth));
  return {across[0], across[1], 1 - depth};
}

template <int N>
ADJUDGE_MATH Vec<float, N> in_box(unsigned& state) {
  return math::build<Vec<float, N>>([&](int) { return randf(state) - 0.5F; });
}

/// Stirling's series, from an argument of at least 7.
ADJUDGE_MATH float log_factorial(float k) {
  float x = k + 1;
  float passed = 1;
  for (; x < 7; ++x) passed *= x;
  return (x - 0.5F) * ::logf(x) - x + 0.91893853F + (1.0F / 12 - 1 / (360 * x * x)) / x -
         ::logf(passed);
}

/// Hoermann's transformed rejection with a squeeze, PTRS.
ADJUDGE_MATH unsigned poisson_by_rejection(unsigned& state, float lam) {
  const float b = 0.931F + 2.53F * ::sqrtf(lam);
  const float a = 0.02483F * b - 0.059F;
  const float squeeze = 0.9277F - 3.6224F / (b - 2);
  for (;;) {
    const float u = randf(state) - 0.5F;
    const float v = randf(state);
    const float margin = 0.5F - ::fabsf(u);
    const float k = ::floorf((2 * a / margin + b) * u + lam + 0.43F);
    if (margin >= 0.07F && v <= squeeze) return static_cast<unsigned>(k);
    if (k < 0 || (margin < 0.013F && v > margin)) continue;
    const float height = v * (1.1239F + 1.1328F / (b - 3.4F)) / (a / (margin * margin) + b);
    if (::logf(height) <= k * ::logf(lam) - lam - log_factorial(k)) return static_cast<unsigned>(k);
  }
}

}  // namespace detail

ADJUDGE_MATH Vec<float, 3> sample_unit_sphere_surface(unsigned& state) {
  const float depth = 2 * randf(state);
  return detail::on_sphere(state, depth);
}

ADJUDGE_MATH Vec<float, 3> sample_unit_hemisphere_surface(unsigned& state) {
  const float depth = randf(state);
  return detail::on_sphere(state, depth);
}

ADJUDGE_MATH Vec<float, 3> sample_unit_sphere(unsigned& state) {
  const Vec<float, 3> direction = sample_unit_sphere_surface(state);
  return direction * ::cbrtf(randf(state));
}

ADJUDGE_MATH Vec<float, 3> sample_unit_hemisphere(unsigned& state) {
  const Vec<float, 3> direction = sample_unit_hemisphere_surface(state);
  return direction * ::cbrtf(randf(state));
}

ADJUDGE_MATH Vec<float, 2> sample_unit_square(unsigned& state) { return detail::in_box<2>(state); }
ADJUDGE_MATH Vec<float, 3> sample_unit_cube(unsigned& state) { return detail::in_box<3>(state); }

/// A rate of 0 draws nothing.
ADJUDGE_MATH unsigned poisson(unsigned& state, float lam) {
  if (lam >= 10) return detail::poisson_by_rejection(state, lam);
  if (lam == 0) return 0;
  const float least = ::expf(-lam);
  unsigned count = 0;
  for (float product = randf(state); product > least; product *= randf(state)) ++count;
  return count;
}

/// The first index from `begin` on that is not `below`, and at most `end - 1`.
template <class Below>
ADJUDGE_MATH int lower_bound(int begin, int end, Below below) {
  for (int last = end - 1; begin < last;) {
    const int middle = begin + (last - begin) / 2;
    if (below(middle)) {
      begin = middle + 1;
    } else {
      last = middle;
    }
  }
  return begin;
}

/// `cdf` has `size()` and `[]`.
template <class Table>
ADJUDGE_MATH int sample_cdf(unsigned& state, const Table& cdf) {
  const float drawn = randf(state);
  return lower_bound(0, static_cast<int>(cdf.size()), [&](int bin) { return cdf[bin] < drawn; });
}

}  // namespace adjudge::kernels::random
