// How much shared memory tile functions need. Shared by the compiler and the generated code.
#pragma once

#ifdef __CUDACC__
#define ADJUDGE_SCRATCH __host__ __device__ constexpr
#else
#define ADJUDGE_SCRATCH constexpr
#endif

namespace adjudge::kernels::program {

/// The bytes from one row of a matmul's operand to the next: an odd number of 16-byte chunks, so
/// that neighbouring rows start in different banks.
ADJUDGE_SCRATCH int pitch_bytes(int columns, int size) {
  return ((columns * size + 15) / 16 | 1) * 16;
}

/// For [m,k] times [k,n], with the result.
ADJUDGE_SCRATCH int matmul_bytes(int m, int k, int n, int size) {
  return m * pitch_bytes(k, size) + (k + m) * pitch_bytes(n, size);
}

}  // namespace adjudge::kernels::program
