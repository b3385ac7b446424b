// As much of CUDA as a plain C++ compiler needs to read the texture, volume and tile functions. A
// block is one thread.
#pragma once

#include <algorithm>
#include <climits>
#include <cmath>
#include <cstring>

#include "values.cuh"

#define __host__
#define __device__
#define __forceinline__ inline

namespace adjudge::kernels {

using std::abs;
using std::fabs;
using std::fma;
using std::max;
using std::min;
using std::sqrt;

// clang-format off
struct alignas(8) uint2 { unsigned x, y; };
struct alignas(16) uint4 { unsigned x, y, z, w; };
struct alignas(8) float2 { float x, y; };
struct alignas(16) float4 { float x, y, z, w; };
struct Index3 { unsigned x, y, z; };
// clang-format on
inline constexpr Index3 threadIdx{0, 0, 0}, blockIdx{0, 0, 0}, blockDim{1, 1, 1}, gridDim{1, 1, 1};

template <class T>
T __ldg(const T* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

inline int __float_as_int(float x) { return program::same_bits<int>(x); }
inline float __int_as_float(int x) { return program::same_bits<float>(x); }
inline float __uint_as_float(unsigned x) { return program::same_bits<float>(x); }
inline void __syncthreads() {}
inline float __saturatef(float x) { return x > 0 ? min(x, 1.0F) : 0.0F; }
inline int __float2int_rz(float x) {
  if (std::isnan(x)) return 0;
  return x >= 0x1p31F ? INT_MAX : static_cast<int>(max(x, -0x1p31F));
}
inline int __float2int_rd(float x) { return __float2int_rz(std::floor(x)); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }

// Declared for the sake of functions that generated code does not call.
unsigned __float_as_uint(float x);
float __double2float_rz(double x);
void __trap();
unsigned __ballot_sync(unsigned lanes, int predicate);
int __any_sync(unsigned lanes, int predicate);
template <class T>
unsigned __match_any_sync(unsigned lanes, T value);
template <class T>
T __shfl_sync(unsigned lanes, T value, int lane);
template <class T, class... Coordinates>
T tex2D(unsigned long long object, Coordinates... at);
template <class T, class... Coordinates>
T tex3D(unsigned long long object, Coordinates... at);

}  // namespace adjudge::kernels
