// cuBLAS's calls on matrices: gemm in all its forms, gemv, ger and geam.
#include "device/substitutes/blas/types.hpp"

namespace adjudge::substitutes::blas {
namespace {

struct Argument {
  /// op(argument), which has this shape.
  Matrix matrix(const char* name, int64_t rows, int64_t columns,
                cublasOperation_t op = CUBLAS_OP_N) const {
    if (op != CUBLAS_OP_N) std::swap(rows, columns);
    insist(rows >= 0 && columns >= 0 && leading >= std::max<int64_t>(rows, 1));
    return applied(op, {name, address_of(at.pointer), at.type, rows, columns, 1, leading, stride,
                        at.is_pointer_array});
  }
  Matrix vector(const char* name, int64_t n) const {
    insist(n >= 0 && leading != 0);
    if (at.is_pointer_array && leading < 0)
      not_implemented(std::string(call_name()) + " with a negative increment");
    Matrix result = at.vector(name, n, leading);
    result.batch_step = stride;
    result.is_pointer_array = at.is_pointer_array;
    return result;
  }

  Typed at;
  int64_t leading;  ///< Or a vector's increment.
  int64_t stride = 0;
};

struct Product {
  cublasOperation_t op_a, op_b;
  int64_t m, n, k;
  int64_t batch = 1;
};

void enqueue_gemm(const Handle& handle, const Product& shape, Typed alpha, const Argument& a,
                  const Argument& b, Typed beta, const Argument& c) {
  const Matrix result = c.matrix("C", shape.m, shape.n);
  enqueue(handle.stream, Matmul{.a = a.matrix("A", shape.m, shape.k, shape.op_a),
                                .b = b.matrix("B", shape.k, shape.n, shape.op_b),
                                .c = result,
                                .d = result,
                                .alpha = alpha.factor("alpha", handle),
                                .beta = beta.factor("beta", handle),
                                .batch = shape.batch});
}

cublasStatus_t gemm(const char* name, cublasHandle_t handle, const Product& shape, Typed alpha,
                    const Argument& a, const Argument& b, Typed beta, const Argument& c) {
  return blas_call(name, handle,
                   [&](Handle& found) { enqueue_gemm(found, shape, alpha, a, b, beta, c); });
}

/// The forms whose types are arguments.
cublasStatus_t gemm_ex(const char* name, cublasHandle_t handle, const Product& shape,
                       const void* alpha, const Argument& a, const Argument& b, const void* beta,
                       const Argument& c, cublasComputeType_t compute) {
  return blas_call(name, handle, [&](Handle& found) {
    const cudaDataType scale = scale_type_of(compute, a.at.type, c.at.type);
    insist(a.at.type == b.at.type, CUBLAS_STATUS_NOT_SUPPORTED);
    for (const Argument& each : {a, b})
      insist(scale != CUDA_R_32I || (address_of(each.at.pointer) | each.leading) % 4 == 0,
             CUBLAS_STATUS_NOT_SUPPORTED);
    enqueue_gemm(found, shape, {alpha, scale}, a, b, {beta, scale}, c);
  });
}

/// Its arrays are the host's, but for those of the matrices.
template <class Int>
struct Groups {
  const cublasOperation_t *op_a, *op_b;
  const Int *m, *n, *k, *lda, *ldb, *ldc, *sizes;
  Int count;
};

template <class Int>
cublasStatus_t grouped_gemm(const char* name, cublasHandle_t handle, const Groups<Int>& groups,
                            const void* alpha, Typed a, Typed b, const void* beta, Typed c,
                            cublasComputeType_t compute) {
  return blas_call(name, handle, [&](Handle& found) {
    const cudaDataType scale = scale_type_of(compute, a.type, c.type);
    insist(groups.count >= 0);
    insist(a.type == b.type && found.pointer_mode == CUBLAS_POINTER_MODE_HOST,
           CUBLAS_STATUS_NOT_SUPPORTED);
    Typed alphas(alpha, scale);
    Typed betas(beta, scale);
    const auto advance = [](Typed& array, int64_t bytes) {
      array.pointer = static_cast<const std::byte*>(array.pointer) + bytes;
    };
    for (Int i = 0; i < groups.count; ++i) {
      enqueue_gemm(
          found,
          {groups.op_a[i], groups.op_b[i], groups.m[i], groups.n[i], groups.k[i], groups.sizes[i]},
          alphas, {a, groups.lda[i]}, {b, groups.ldb[i]}, betas, {c, groups.ldc[i]});
      for (Typed* each : {&alphas, &betas}) advance(*each, size_of(scale));
      for (Typed* each : {&a, &b, &c}) advance(*each, groups.sizes[i] * int64_t{sizeof(void*)});
    }
  });
}

cublasStatus_t gemv(const char* name, cublasHandle_t handle, cublasOperation_t op, int64_t m,
                    int64_t n, Typed alpha, const Argument& a, const Argument& x, Typed beta,
                    const Argument& y, int64_t batch = 1) {
  return blas_call(name, handle, [&](Handle& found) {
    const Matrix matrix = applied(op, a.matrix("A", m, n));
    const Matrix result = y.vector("y", matrix.rows);
    const Matmul matmul{.a = matrix,
                        .b = x.vector("x", matrix.columns),
                        .c = result,
                        .d = result,
                        .alpha = alpha.factor("alpha", found),
                        .beta = beta.factor("beta", found),
                        .batch = batch};
    // Unlike gemm, BLAS's gemv of an empty matrix does not scale y.
    if (matrix.columns != 0) enqueue(found.stream, matmul);
  });
}

cublasStatus_t ger(const char* name, cublasHandle_t handle, int64_t m, int64_t n, Typed alpha,
                   const Argument& x, const Argument& y, cublasOperation_t op_y,
                   const Argument& a) {
  return blas_call(name, handle, [&](Handle& found) {
    const Matrix result = a.matrix("A", m, n);
    enqueue(found.stream, Matmul{.a = x.vector("x", m),
                                 .b = applied(op_y, y.vector("y", n)),
                                 .c = result,
                                 .d = result,
                                 .alpha = alpha.factor("alpha", found),
                                 .beta = Number(1)});
  });
}

cublasStatus_t geam(const char* name, cublasHandle_t handle, const Product& shape, Typed alpha,
                    const Argument& a, Typed beta, const Argument& b, const Argument& c) {
  return blas_call(name, handle, [&](Handle& found) {
    // An operand can be the result only if each element stays in its place.
    for (const auto& [each, op] : {std::pair(a, shape.op_a), {b, shape.op_b}})
      insist(each.at.pointer != c.at.pointer || (op == CUBLAS_OP_N && each.leading == c.leading));
    enqueue(found.stream, Sum{.a = a.matrix("A", shape.m, shape.n, shape.op_a),
                              .b = b.matrix("B", shape.m, shape.n, shape.op_b),
                              .c = c.matrix("C", shape.m, shape.n),
                              .alpha = alpha.factor("alpha", found),
                              .beta = beta.factor("beta", found)});
  });
}

}  // namespace
}  // namespace adjudge::substitutes::blas

using namespace adjudge::substitutes::blas;

// NOLINTBEGIN(bugprone-macro-parentheses)
#define SHAPE(Int) \
  cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, Int m, Int n, Int k

#define GEMM(name, T, suffix, Int)                                                         \
  cublasStatus_t name##suffix(SHAPE(Int), const T* alpha, const T* a, Int lda, const T* b, \
                              Int ldb, const T* beta, T* c, Int ldc) {                     \
    return gemm(__func__, handle, {op_a, op_b, m, n, k}, alpha, {a, lda}, {b, ldb}, beta,  \
                {c, ldc});                                                                 \
  }

#define BATCHED_GEMMS(name, T, suffix, Int)                                                      \
  cublasStatus_t name##Batched##suffix(SHAPE(Int), const T* alpha, const T* const* a, Int lda,   \
                                       const T* const* b, Int ldb, const T* beta, T* const* c,   \
                                       Int ldc, Int batch) {                                     \
    return gemm(__func__, handle, {op_a, op_b, m, n, k, batch}, alpha, {a, lda}, {b, ldb}, beta, \
                {c, ldc});                                                                       \
  }                                                                                              \
  cublasStatus_t name##StridedBatched##suffix(                                                   \
      SHAPE(Int), const T* alpha, const T* a, Int lda, long long stride_a, const T* b, Int ldb,  \
      long long stride_b, const T* beta, T* c, Int ldc, long long stride_c, Int batch) {         \
    return gemm(__func__, handle, {op_a, op_b, m, n, k, batch}, alpha, {a, lda, stride_a},       \
                {b, ldb, stride_b}, beta, {c, ldc, stride_c});                                   \
  }

#define MATRIX_CALLS(X, T, suffix, Int)                                                            \
  GEMM(cublas##X##gemm_v2, T, suffix, Int)                                                         \
  BATCHED_GEMMS(cublas##X##gemm, T, suffix, Int)                                                   \
  cublasStatus_t cublas##X##gemv_v2##suffix(cublasHandle_t handle, cublasOperation_t op, Int m,    \
                                            Int n, const T* alpha, const T* a, Int lda,            \
                                            const T* x, Int incx, const T* beta, T* y, Int incy) { \
    return gemv(__func__, handle, op, m, n, alpha, {a, lda}, {x, incx}, beta, {y, incy});          \
  }                                                                                                \
  cublasStatus_t cublas##X##gemvBatched##suffix(cublasHandle_t handle, cublasOperation_t op,       \
                                                Int m, Int n, const T* alpha, const T* const* a,   \
                                                Int lda, const T* const* x, Int incx,              \
                                                const T* beta, T* const* y, Int incy, Int batch) { \
    return gemv(__func__, handle, op, m, n, alpha, {a, lda}, {x, incx}, beta, {y, incy}, batch);   \
  }                                                                                                \
  cublasStatus_t cublas##X##gemvStridedBatched##suffix(                                            \
      cublasHandle_t handle, cublasOperation_t op, Int m, Int n, const T* alpha, const T* a,       \
      Int lda, long long stride_a, const T* x, Int incx, long long stride_x, const T* beta, T* y,  \
      Int incy, long long stride_y, Int batch) {                                                   \
    return gemv(__func__, handle, op, m, n, alpha, {a, lda, stride_a}, {x, incx, stride_x}, beta,  \
                {y, incy, stride_y}, batch);                                                       \
  }                                                                                                \
  cublasStatus_t cublas##X##geam##suffix(                                                          \
      cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, Int m, Int n,         \
      const T* alpha, const T* a, Int lda, const T* beta, const T* b, Int ldb, T* c, Int ldc) {    \
    return geam(__func__, handle, {op_a, op_b, m, n}, alpha, {a, lda}, beta, {b, ldb}, {c, ldc});  \
  }

#define GER(name, T, op_y, suffix, Int)                                                        \
  cublasStatus_t name##suffix(cublasHandle_t handle, Int m, Int n, const T* alpha, const T* x, \
                              Int incx, const T* y, Int incy, T* a, Int lda) {                 \
    return ger(__func__, handle, m, n, alpha, {x, incx}, {y, incy}, op_y, {a, lda});           \
  }

#define MIXED_GEMM(name, T, suffix, Int)                                                           \
  cublasStatus_t name##suffix(SHAPE(Int), const T* alpha, const void* a, cudaDataType a_type,      \
                              Int lda, const void* b, cudaDataType b_type, Int ldb, const T* beta, \
                              void* c, cudaDataType c_type, Int ldc) {                             \
    if (is_complex(c_type) != is_complex(Typed(alpha).type)) return CUBLAS_STATUS_NOT_SUPPORTED;   \
    return gemm_ex(__func__, handle, {op_a, op_b, m, n, k}, alpha, {{a, a_type}, lda},             \
                   {{b, b_type}, ldb}, beta, {{c, c_type}, ldc}, CUBLAS_COMPUTE_32F);              \
  }

#define GROUPS(Int)                                                                    \
  cublasHandle_t handle, const cublasOperation_t *op_a, const cublasOperation_t *op_b, \
      const Int *m, const Int *n, const Int *k

#define GROUPED_GEMM(name, T, compute, suffix, Int)                                                \
  cublasStatus_t name##suffix(GROUPS(Int), const T* alpha, const T* const* a, const Int* lda,      \
                              const T* const* b, const Int* ldb, const T* beta, T* const* c,       \
                              const Int* ldc, Int count, const Int* sizes) {                       \
    return grouped_gemm<Int>(__func__, handle, {op_a, op_b, m, n, k, lda, ldb, ldc, sizes, count}, \
                             alpha, a, b, beta, c, compute);                                       \
  }

#define GEMMS_EX(suffix, Int)                                                                      \
  cublasStatus_t cublasGemmEx##suffix(                                                             \
      SHAPE(Int), const void* alpha, const void* a, cudaDataType a_type, Int lda, const void* b,   \
      cudaDataType b_type, Int ldb, const void* beta, void* c, cudaDataType c_type, Int ldc,       \
      cublasComputeType_t compute, cublasGemmAlgo_t) {                                             \
    return gemm_ex(__func__, handle, {op_a, op_b, m, n, k}, alpha, {{a, a_type}, lda},             \
                   {{b, b_type}, ldb}, beta, {{c, c_type}, ldc}, compute);                         \
  }                                                                                                \
  cublasStatus_t cublasGemmBatchedEx##suffix(                                                      \
      SHAPE(Int), const void* alpha, const void* const* a, cudaDataType a_type, Int lda,           \
      const void* const* b, cudaDataType b_type, Int ldb, const void* beta, void* const* c,        \
      cudaDataType c_type, Int ldc, Int batch, cublasComputeType_t compute, cublasGemmAlgo_t) {    \
    return gemm_ex(__func__, handle, {op_a, op_b, m, n, k, batch}, alpha, {{a, a_type}, lda},      \
                   {{b, b_type}, ldb}, beta, {{c, c_type}, ldc}, compute);                         \
  }                                                                                                \
  cublasStatus_t cublasGemmStridedBatchedEx##suffix(                                               \
      SHAPE(Int), const void* alpha, const void* a, cudaDataType a_type, Int lda,                  \
      long long stride_a, const void* b, cudaDataType b_type, Int ldb, long long stride_b,         \
      const void* beta, void* c, cudaDataType c_type, Int ldc, long long stride_c, Int batch,      \
      cublasComputeType_t compute, cublasGemmAlgo_t) {                                             \
    return gemm_ex(__func__, handle, {op_a, op_b, m, n, k, batch}, alpha,                          \
                   {{a, a_type}, lda, stride_a}, {{b, b_type}, ldb, stride_b}, beta,               \
                   {{c, c_type}, ldc, stride_c}, compute);                                         \
  }                                                                                                \
  cublasStatus_t cublasGemmGroupedBatchedEx##suffix(                                               \
      GROUPS(Int), const void* alpha, const void* const* a, cudaDataType a_type, const Int* lda,   \
      const void* const* b, cudaDataType b_type, const Int* ldb, const void* beta, void* const* c, \
      cudaDataType c_type, const Int* ldc, Int count, const Int* sizes,                            \
      cublasComputeType_t compute) {                                                               \
    return grouped_gemm<Int>(__func__, handle, {op_a, op_b, m, n, k, lda, ldb, ldc, sizes, count}, \
                             alpha, {a, a_type}, {b, b_type}, beta, {c, c_type}, compute);         \
  }
// NOLINTEND(bugprone-macro-parentheses)

FOR_EACH_TYPE(MATRIX_CALLS)
FOR_BOTH_WIDTHS(GEMM, cublasHgemm, __half)
FOR_BOTH_WIDTHS(GEMM, cublasCgemm3m, cuComplex)
FOR_BOTH_WIDTHS(GEMM, cublasZgemm3m, cuDoubleComplex)
FOR_BOTH_WIDTHS(BATCHED_GEMMS, cublasHgemm, __half)
FOR_BOTH_WIDTHS(BATCHED_GEMMS, cublasCgemm3m, cuComplex)
FOR_BOTH_WIDTHS(MIXED_GEMM, cublasSgemmEx, float)
FOR_BOTH_WIDTHS(MIXED_GEMM, cublasCgemmEx, cuComplex)
FOR_BOTH_WIDTHS(MIXED_GEMM, cublasCgemm3mEx, cuComplex)
FOR_BOTH_WIDTHS(GROUPED_GEMM, cublasSgemmGroupedBatched, float, CUBLAS_COMPUTE_32F)
FOR_BOTH_WIDTHS(GROUPED_GEMM, cublasDgemmGroupedBatched, double, CUBLAS_COMPUTE_64F)
FOR_BOTH_WIDTHS(GEMMS_EX)
FOR_BOTH_WIDTHS(GER, cublasSger_v2, float, CUBLAS_OP_T)
FOR_BOTH_WIDTHS(GER, cublasDger_v2, double, CUBLAS_OP_T)
FOR_BOTH_WIDTHS(GER, cublasCgeru_v2, cuComplex, CUBLAS_OP_T)
FOR_BOTH_WIDTHS(GER, cublasCgerc_v2, cuComplex, CUBLAS_OP_C)
FOR_BOTH_WIDTHS(GER, cublasZgeru_v2, cuDoubleComplex, CUBLAS_OP_T)
FOR_BOTH_WIDTHS(GER, cublasZgerc_v2, cuDoubleComplex, CUBLAS_OP_C)
