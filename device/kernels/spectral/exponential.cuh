// exp in f64 from a small table, in 11 f64 operations where CUDA's takes 17. These kernels spend
// most of their time in it.
#pragma once

#include "../common/numbers.cuh"

namespace adjudge::kernels::spectral {
namespace detail {

/// An instruction reads these straight from constant memory. A literal would cost two moves a use.
struct DecayConstants {
  double steps_per_unit;  ///< 16 / log(2)
  double step[2];         ///< log(2) / 16, in two parts.
  double series[4];       ///< Taylor's from x^3 to x^6, with the odd ones moved to absorb x^7.
  double powers[16];      ///< 2^(j/16), each within 0.74 * 2^-53 of its value.
};
static __constant__ DecayConstants decay_constants{
    0x1.71547652b82fep+4,
    {0x1.62e42fefa39efp-5, 0x1.abc9e3b39803fp-60},
    {0x1.555555548f710p-3, 0x1.5555555555555p-5, 0x1.11123ac0263e5p-7, 0x1.6c16c16c16c17p-10},
    {0x1.0000000000000p+0, 0x1.0b5586cf9890fp+0, 0x1.172b83c7d517bp+0, 0x1.2387a6e756238p+0,
     0x1.306fe0a31b715p+0, 0x1.3dea64c123422p+0, 0x1.4bfdad5362a27p+0, 0x1.5ab07dd485429p+0,
     0x1.6a09e667f3bcdp+0, 0x1.7a11473eb0187p+0, 0x1.8ace5422aa0dbp+0, 0x1.9c49182a3f090p+0,
     0x1.ae89f995ad3adp+0, 0x1.c199bdd85529cp+0, 0x1.d5818dcfba487p+0, 0x1.ea4afa2a490dap+0}};

/// The powers, less j in the bits that `Reduced::value` adds it to. They span each bank once, so no
/// two lanes conflict.
__device__ inline double* power_table() {
  __shared__ double powers[16];
  return powers;
}

__device__ inline double add_to_high_word(double value, int sixteenths) {
  return __hiloint2double(__double2hiint(value) + sixteenths * (1 << 16), __double2loint(value));
}

/// exp(x) as 2^(n/16) (1 + rest * series), where |rest| is at most log(2)/32.
struct Reduced {
  int n;
  double rest;
  double series;

  __device__ static Reduced of(double x) {
    constexpr double kToInteger = 0x1.8p52;
    const DecayConstants& c = decay_constants;
    const double shifted = fma(x, c.steps_per_unit, kToInteger);
    const double whole = kToInteger - shifted;
    const double rest = fma(whole, c.step[1], fma(whole, c.step[0], x));
    double series = c.series[3];
#pragma unroll
    for (int i = 2; i >= 0; --i) series = fma(rest, series, c.series[i]);
    return {__double2loint(shifted), rest, fma(rest, fma(rest, series, 0.5), 1.0)};
  }

  /// Right while 2^(n/16) is well within the normal range.
  __device__ double value() const {
    const double power = add_to_high_word(power_table()[n & 15], n);
    return fma(power * rest, series, power);
  }
};

/// For any x, by way of a result that is 2^512 nearer to 1.
__device__ __noinline__ inline double far_exp(double x) {
  if (fabs(x) > 746) return x < 0 ? 0.0 : __longlong_as_double(0x7ff0000000000000);
  Reduced reduced = Reduced::of(x);
  reduced.n += x < 0 ? 16 * 512 : -16 * 512;
  return reduced.value() * (x < 0 ? 0x1p-512 : 0x1p512);
}

}  // namespace detail

/// exp(-depth), with a relative error under 2^-52: that of the table, one rounding, and 0.2 * 2^-53
/// for the rest. All threads of the block must construct it, and pass a barrier before they call
/// it.
struct Decay {
  __device__ explicit Decay(int least_threads = 1) {
#pragma unroll 1
    for (int j = static_cast<int>(threadIdx.x); j < 16; j += static_cast<int>(blockDim.x)) {
      detail::power_table()[j] = detail::add_to_high_word(detail::decay_constants.powers[j], -j);
      if (least_threads >= 16) break;
    }
  }

  /// Several at once share one branch, so that their instructions can overlap. Sets `far` if a
  /// depth is not within 256 of 0.
  template <int N>
  __device__ __forceinline__ Vector<double, N> operator()(const Vector<double, N>& depths,
                                                          bool& far) const {
    // As an f32, the high word orders sizes too, and the comparison leaves the f64 units free.
    constexpr float kHighWordOf256 = 3.75F;
    Vector<double, N> values;
    bool near = true;
#pragma unroll
    for (int i = 0; i < N; ++i) {
      values[i] = detail::Reduced::of(-depths[i]).value();
      near &= fabsf(__int_as_float(__double2hiint(depths[i]))) < kHighWordOf256;
    }
    if (near) return values;
    far = true;
#pragma unroll
    for (int i = 0; i < N; ++i) values[i] = detail::far_exp(-depths[i]);
    return values;
  }
};

}  // namespace adjudge::kernels::spectral
