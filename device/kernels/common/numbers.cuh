// Number types and loads that need no CUDA header, so that a kernel compiles in a few milliseconds.
#pragma once

namespace adjudge::kernels {

/// The bits of an f16. `__half` has the same layout.
struct Half {
  unsigned short bits;
};

__device__ inline float to_float(Half value) {
  float result;
  asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(value.bits));
  return result;
}

template <class T, int N>
struct Vector {
  T at[N];

  __device__ T& operator[](int i) { return at[i]; }
  __device__ const T& operator[](int i) const { return at[i]; }
};

/// The built-in type that moves this many bytes in one instruction.
template <int Bytes>
struct Word;
// clang-format off
template <> struct Word<1> { using Type = unsigned char; };
template <> struct Word<2> { using Type = unsigned short; };
template <> struct Word<4> { using Type = unsigned; };
template <> struct Word<8> { using Type = uint2; };
template <> struct Word<16> { using Type = uint4; };
// clang-format on

/// Whether N elements gain from moving as one word.
template <class T, int N>
inline constexpr bool kFitsOneWord = N > 1 && (N & (N - 1)) == 0 && sizeof(T) * N <= 16;

/// Reads N elements, `stride` apart, of global memory that this kernel never writes. `packed`
/// promises a stride of 1 and an address aligned to all N, and makes it one vector load.
template <int N, class T>
__device__ inline Vector<T, N> load_vector(const T* from, long long stride, bool packed) {
  Vector<T, N> result;
  if constexpr (kFitsOneWord<T, N>) {
    if (packed) {
      const auto word = __ldg(reinterpret_cast<const typename Word<sizeof result>::Type*>(from));
      memcpy(&result, &word, sizeof result);
      return result;
    }
  }
#pragma unroll
  for (int i = 0; i < N; ++i) {
    const auto word =
        __ldg(reinterpret_cast<const typename Word<sizeof(T)>::Type*>(from + i * stride));
    memcpy(&result[i], &word, sizeof(T));
  }
  return result;
}

}  // namespace adjudge::kernels
