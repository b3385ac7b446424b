// Half precision that works on the host too, and the macros that let this folder compile there.
#pragma once

#ifndef __CUDACC_RTC__
#include <math.h>
#include <string.h>
#endif

#ifdef __CUDACC__
#define ADJUDGE_MATH __host__ __device__ __forceinline__
#define ADJUDGE_MATH_RARE __host__ __device__ __noinline__ inline
#else
#define ADJUDGE_MATH inline
#define ADJUDGE_MATH_RARE inline
#endif

#ifdef __CUDA_ARCH__
#define ADJUDGE_UNROLL _Pragma("unroll")
#else
#define ADJUDGE_UNROLL
#endif

namespace adjudge::kernels::math {

/// `__half` has the same layout. Each operation rounds once.
struct Float16 {
  unsigned short bits;

  Float16() = default;
  template <class T>
  ADJUDGE_MATH explicit Float16(T value) : bits(nearest(static_cast<double>(value))) {}
#ifdef __CUDA_ARCH__
  ADJUDGE_MATH explicit Float16(float value) {
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  }
#endif

  template <class T>
  ADJUDGE_MATH explicit operator T() const {
    return static_cast<T>(widened());
  }
  ADJUDGE_MATH float widened() const {
#ifdef __CUDA_ARCH__
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
#else
    const int exponent = (bits >> 10) & 31;
    const int fraction = bits & 1023;
    const float size = exponent == 31 ? (fraction == 0 ? INFINITY : NAN)
                       : exponent == 0
                           ? ::ldexpf(static_cast<float>(fraction), -24)
                           : ::ldexpf(static_cast<float>(fraction + 1024), exponent - 25);
    return bits >> 15 != 0 ? -size : size;
#endif
  }

 private:
  ADJUDGE_MATH static unsigned short nearest(double value) {
#ifdef __CUDA_ARCH__
    unsigned short result;
    asm("cvt.rn.f16.f64 %0, %1;" : "=h"(result) : "d"(value));
    return result;
#else
    const int sign = ::copysign(1.0, value) < 0 ? 0x8000 : 0;
    const double size = ::fabs(value);
    if (!(size < 65520)) return static_cast<unsigned short>(sign | (size > 0 ? 0x7c00 : 0x7e00));
    // A significand that rounds up to 2048 carries into the exponent, as it should.
    const int exponent = size < 0x1p-14 ? -14 : ::ilogb(size);
    const auto significand = static_cast<int>(::rint(::ldexp(size, 10 - exponent)));
    return static_cast<unsigned short>(sign | (((exponent + 14) << 10) + significand));
#endif
  }
};

// clang-format off
ADJUDGE_MATH Float16 operator-(Float16 a) { a.bits ^= 0x8000; return a; }
#ifdef __CUDA_ARCH__
ADJUDGE_MATH Float16 operator+(Float16 a, Float16 b) { asm("add.rn.f16 %0, %0, %1;" : "+h"(a.bits) : "h"(b.bits)); return a; }
ADJUDGE_MATH Float16 operator-(Float16 a, Float16 b) { asm("sub.rn.f16 %0, %0, %1;" : "+h"(a.bits) : "h"(b.bits)); return a; }
ADJUDGE_MATH Float16 operator*(Float16 a, Float16 b) { asm("mul.rn.f16 %0, %0, %1;" : "+h"(a.bits) : "h"(b.bits)); return a; }
#else
ADJUDGE_MATH Float16 operator+(Float16 a, Float16 b) { return Float16(a.widened() + b.widened()); }
ADJUDGE_MATH Float16 operator-(Float16 a, Float16 b) { return Float16(a.widened() - b.widened()); }
ADJUDGE_MATH Float16 operator*(Float16 a, Float16 b) { return Float16(a.widened() * b.widened()); }
#endif
ADJUDGE_MATH Float16 operator/(Float16 a, Float16 b) { return Float16(a.widened() / b.widened()); }
ADJUDGE_MATH Float16& operator+=(Float16& a, Float16 b) { return a = a + b; }
ADJUDGE_MATH Float16& operator-=(Float16& a, Float16 b) { return a = a - b; }
ADJUDGE_MATH bool operator==(Float16 a, Float16 b) { return a.widened() == b.widened(); }
ADJUDGE_MATH bool operator!=(Float16 a, Float16 b) { return a.widened() != b.widened(); }
ADJUDGE_MATH bool operator<(Float16 a, Float16 b) { return a.widened() < b.widened(); }
ADJUDGE_MATH bool operator<=(Float16 a, Float16 b) { return a.widened() <= b.widened(); }
ADJUDGE_MATH bool operator>(Float16 a, Float16 b) { return a.widened() > b.widened(); }
ADJUDGE_MATH bool operator>=(Float16 a, Float16 b) { return a.widened() >= b.widened(); }
// clang-format on

}  // namespace adjudge::kernels::math
