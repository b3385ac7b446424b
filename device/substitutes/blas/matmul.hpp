// The two operations to which the calls on matrices, and most on vectors, come down.
#pragma once

#include "device/substitutes/blas/handle.hpp"

namespace adjudge::substitutes::blas {

/// The factors of an fp8 product, and the largest magnitudes that it gives back. Each is a float,
/// or a vector of them, and is left out if its address is 0.
struct Scales {
  Matrix a, b, c, d, aux;
  Matrix amax_d, amax_aux;
};

/// d = epilogue(alpha a b + beta c). `a` and `b` are already transposed, if they are to be.
struct Matmul {
  Matrix a, b, c, d;
  Factor alpha, beta;
  int64_t batch = 1;
  uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  Matrix bias, aux;
  Scales scales;
};

/// c = alpha a + beta b.
struct Sum {
  Matrix a, b, c;
  Factor alpha, beta;
  int64_t batch = 1;
};

/// A factor of zero leaves its operand unread.
void enqueue(cudaStream_t stream, const Matmul& matmul);
void enqueue(cudaStream_t stream, const Sum& sum);

/// Whether `epilogue` has all the bits of `part`.
constexpr bool includes(uint32_t epilogue, uint32_t part) { return (epilogue & part) == part; }
constexpr uint32_t kAux = CUBLASLT_EPILOGUE_RELU_AUX ^ CUBLASLT_EPILOGUE_RELU;
constexpr uint32_t kBiasGradient = CUBLASLT_EPILOGUE_DRELU_BGRAD ^ CUBLASLT_EPILOGUE_DRELU;

/// The type of alpha and beta, for a product of this input and output.
/// Refuses a combination that cuBLAS lacks.
cudaDataType scale_type_of(cublasComputeType_t compute, cudaDataType input, cudaDataType output);

/// op(matrix).
Matrix applied(cublasOperation_t op, const Matrix& matrix);
/// A BLAS vector: with a negative step it starts at the far end.
Matrix vector_at(const char* name, const void* x, cudaDataType type, int64_t n, int64_t step);

}  // namespace adjudge::substitutes::blas
