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

/// Of a matrix whose rows lie an odd number of elements apart.
ADJUDGE_SCRATCH int matrix_bytes(int rows, int columns, int size) {
  return (rows * (columns | 1) * size + 15) / 16 * 16;
}

/// For the adjoint of a factorisation, whose `columns` are 0, or for that of a solve.
ADJUDGE_SCRATCH int system_bytes(int n, int columns, int size) {
  return 2 * matrix_bytes(n, n, size) +
         (columns == 0 ? 2 * matrix_bytes(n, n, size) : 3 * matrix_bytes(n, columns, size));
}

ADJUDGE_SCRATCH int fourier_bytes(int rows, int n, int size) {
  return 2 * matrix_bytes(rows, n, size);
}

/// Where `count` keys lie, after as many positions.
ADJUDGE_SCRATCH int keys_offset(int count) { return (count + 1) / 2 * 8; }

}  // namespace adjudge::kernels::program
