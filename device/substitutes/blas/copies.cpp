// cuBLAS's copies of vectors and matrices, which are the runtime's in two dimensions.
#include "device/substitutes/blas/handle.hpp"

namespace adjudge::substitutes::blas {
namespace {

/// With no stream it waits, as cudaMemcpy2D does.
cublasStatus_t copy_columns(const char* name, int64_t rows, int64_t columns, int64_t element,
                            const void* from, int64_t from_step, void* to, int64_t to_step,
                            std::optional<cudaStream_t> stream = {}) {
  return blas_call(name, Needs::context, [&] {
    insist(rows >= 0 && columns >= 0 && element > 0 && from_step > 0 && to_step > 0);
    try {
      if (stream) {
        cudaMemcpy2DAsync(to, to_step * element, from, from_step * element, rows * element, columns,
                          cudaMemcpyDefault, *stream);
      } else {
        cudaMemcpy2D(to, to_step * element, from, from_step * element, rows * element, columns,
                     cudaMemcpyDefault);
      }
    } catch (const Refusal&) {
      throw Failure{CUBLAS_STATUS_MAPPING_ERROR};
    }
  });
}

}  // namespace
}  // namespace adjudge::substitutes::blas

using adjudge::substitutes::blas::copy_columns;

// NOLINTBEGIN(bugprone-macro-parentheses)
#define COPIES(Verb, suffix, Int)                                                                \
  cublasStatus_t cublas##Verb##Vector##suffix(Int n, Int element, const void* x, Int incx,       \
                                              void* y, Int incy) {                               \
    return copy_columns(__func__, 1, n, element, x, incx, y, incy);                              \
  }                                                                                              \
  cublasStatus_t cublas##Verb##VectorAsync##suffix(Int n, Int element, const void* x, Int incx,  \
                                                   void* y, Int incy, cudaStream_t stream) {     \
    return copy_columns(__func__, 1, n, element, x, incx, y, incy, stream);                      \
  }                                                                                              \
  cublasStatus_t cublas##Verb##Matrix##suffix(Int rows, Int columns, Int element, const void* a, \
                                              Int lda, void* b, Int ldb) {                       \
    return copy_columns(__func__, rows, columns, element, a, lda, b, ldb);                       \
  }                                                                                              \
  cublasStatus_t cublas##Verb##MatrixAsync##suffix(Int rows, Int columns, Int element,           \
                                                   const void* a, Int lda, void* b, Int ldb,     \
                                                   cudaStream_t stream) {                        \
    return copy_columns(__func__, rows, columns, element, a, lda, b, ldb, stream);               \
  }
// NOLINTEND(bugprone-macro-parentheses)

COPIES(Set, , int)
COPIES(Get, , int)
COPIES(Set, _64, int64_t)
COPIES(Get, _64, int64_t)
