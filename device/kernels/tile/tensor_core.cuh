// The tensor cores' instructions. The whole warp must call them together.
#pragma once

#include "../common/scalars.cuh"

namespace adjudge::kernels::tile::detail {

/// 16 rows by 32 bytes. Register i holds row lane / 4 + 8 * (i % 2), in half i / 2 of the depth.
/// That is the layout of the A operand of `mma`, and registers {0, 2} and {1, 3} are B operands.
using Fragment = Vector<unsigned, 4>;

/// Four 8 x 8 matrices of 16-bit elements in shared memory. Each lane names one row.
template <bool Transpose>
__device__ inline Fragment load_matrices(const void* line) {
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(line));
  Fragment f;
  if constexpr (Transpose) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(f[0]), "=r"(f[1]), "=r"(f[2]), "=r"(f[3])
                 : "r"(address)
                 : "memory");
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(f[0]), "=r"(f[1]), "=r"(f[2]), "=r"(f[3])
                 : "r"(address)
                 : "memory");
  }
  return f;
}

/// Adds a b to a 16 x 8 patch. T is Half, BFloat16, or float for TF32.
template <class T>
__device__ inline void mma(float (&d)[4], const Fragment& a, unsigned b0, unsigned b1) {
#define ADJUDGE_MMA(shape, type)                                       \
  asm volatile("mma.sync.aligned." shape ".row.col.f32." type "." type \
               ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "   \
               "{%0, %1, %2, %3};"                                     \
               : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])        \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))
  if constexpr (kSame<T, Half>) {
    ADJUDGE_MMA("m16n8k16", "f16");
  } else if constexpr (kSame<T, BFloat16>) {
    ADJUDGE_MMA("m16n8k16", "bf16");
  } else {
    ADJUDGE_MMA("m16n8k8", "tf32");
  }
#undef ADJUDGE_MMA
}

/// Adds a b to an 8 x 8 patch, as four FMAs in a row. A lane holds depth lane % 4 of row and column
/// lane / 4 of the operands, and in that row two columns of the result.
__device__ inline void mma(Vector<double, 2>& d, double a, double b) {
  asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
               : "+d"(d[0]), "+d"(d[1])
               : "d"(a), "d"(b));
}

}  // namespace adjudge::kernels::tile::detail
