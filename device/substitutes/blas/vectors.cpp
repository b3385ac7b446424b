// cuBLAS's calls on vectors.
#include "device/substitutes/blas/types.hpp"

namespace adjudge::substitutes::blas {
namespace {

struct Strided {
  Matrix vector(const char* name, int64_t n) const { return at.vector(name, n, step); }
  /// BLAS's calls on one vector take it as empty unless its increment is positive.
  Matrix alone(int64_t n) const { return vector("x", step > 0 ? n : 0); }

  Typed at;
  int64_t step;
};

void insist_on_one_type(const Strided& x, const Strided& y) {
  insist(x.at.type == y.at.type, CUBLAS_STATUS_NOT_SUPPORTED);
}

Factor alpha_of(Typed alpha, const Handle& handle) {
  insist(size_of(alpha.type) != 0, CUBLAS_STATUS_NOT_SUPPORTED);
  return alpha.factor("alpha", handle);
}

cublasStatus_t axpy(const char* name, cublasHandle_t handle, int64_t n, Typed alpha, Strided x,
                    Strided y) {
  return blas_call(name, handle, [&](Handle& found) {
    insist_on_one_type(x, y);
    const Matrix result = y.vector("y", n);
    enqueue(found.stream, Sum{x.vector("x", n), result, result, alpha_of(alpha, found), Number(1)});
  });
}

cublasStatus_t scal(const char* name, cublasHandle_t handle, int64_t n, Typed alpha, Strided x) {
  return blas_call(name, handle, [&](Handle& found) {
    enqueue(found.stream, Sum{x.alone(n), {}, x.alone(n), alpha_of(alpha, found), Number(0)});
  });
}

cublasStatus_t copy_vector(const char* name, cublasHandle_t handle, int64_t n, Strided x,
                           Strided y) {
  return blas_call(name, handle, [&](Handle& found) {
    insist_on_one_type(x, y);
    enqueue(found.stream, Sum{x.vector("x", n), {}, y.vector("y", n), Number(1), Number(0)});
  });
}

cublasStatus_t swap_vectors(const char* name, cublasHandle_t handle, int64_t n, Strided x,
                            Strided y) {
  return blas_call(name, handle, [&](Handle& found) {
    compute(found.stream, [x = x.vector("x", n), y = y.vector("y", n)](Operands& operands) {
      const Values kept = operands.load(x);
      operands.store(x, operands.load(y));
      operands.store(y, kept);
    });
  });
}

/// The call waits for a result that goes to the host.
void reduce(const Handle& handle, Typed result, const std::function<Number(Operands&)>& value) {
  insist(result.pointer != nullptr);
  const Matrix on_device = result.vector("the result", 1, 1);
  const bool for_host = handle.pointer_mode == CUBLAS_POINTER_MODE_HOST;
  const auto body = [=](Operands& operands) {
    if (for_host)
      return write_number(const_cast<void*>(result.pointer), result.type, value(operands));
    Values one(1, 1, true);
    one.set(0, value(operands));
    operands.store(on_device, one);
  };
  compute(handle.stream, body, for_host ? Waiting::for_it : Waiting::none);
}

cublasStatus_t dot(const char* name, cublasHandle_t handle, int64_t n, Strided x, Strided y,
                   Typed result, bool conjugates) {
  return blas_call(name, handle, [&](Handle& found) {
    insist_on_one_type(x, y);
    Matrix left = x.vector("x", n);
    left.conjugated = conjugates;
    reduce(found, result, [left, right = y.vector("y", n)](Operands& operands) {
      const Values a = operands.load(left);
      const Values b = operands.load(right);
      Number sum;
      for (int64_t i = 0; i < a.size(); ++i) sum += a.at(i) * b.at(i);
      return sum;
    });
  });
}

double norm_of(const Values& x) {
  // No square of a double overflows a long double, or underflows it.
  long double sum = 0;
  for (const std::vector<double>* parts : {&x.real, &x.imaginary})
    for (const long double part : *parts) sum += part * part;
  return double(std::sqrt(sum));
}

double magnitude(Number x) { return std::abs(x.real()) + std::abs(x.imag()); }

double sum_of_magnitudes(const Values& x) {
  double sum = 0;
  for (int64_t i = 0; i < x.size(); ++i) sum += magnitude(x.at(i));
  return sum;
}

/// Counted from 1, as in Fortran.
template <class Before>
double index_of_first(const Values& x) {
  int64_t best = 0;
  for (int64_t i = 1; i < x.size(); ++i)
    if (Before()(magnitude(x.at(i)), magnitude(x.at(best)))) best = i;
  return x.size() == 0 ? 0 : double(best + 1);
}

cublasStatus_t measure(const char* name, cublasHandle_t handle, int64_t n, Strided x, Typed result,
                       double (*function)(const Values&)) {
  return blas_call(name, handle, [&](Handle& found) {
    reduce(found, result,
           [function, x = x.alone(n)](Operands& operands) { return function(operands.load(x)); });
  });
}

}  // namespace
}  // namespace adjudge::substitutes::blas

using namespace adjudge::substitutes::blas;

// NOLINTBEGIN(bugprone-macro-parentheses)
#define SCAL(name, Alpha, T, suffix, Int)                                                         \
  cublasStatus_t name##suffix(cublasHandle_t handle, Int n, const Alpha* alpha, T* x, Int incx) { \
    return scal(__func__, handle, n, alpha, {x, incx});                                           \
  }

#define VECTOR_CALLS(X, T, suffix, Int)                                                         \
  SCAL(cublas##X##scal_v2, T, T, suffix, Int)                                                   \
  cublasStatus_t cublas##X##axpy_v2##suffix(cublasHandle_t handle, Int n, const T* alpha,       \
                                            const T* x, Int incx, T* y, Int incy) {             \
    return axpy(__func__, handle, n, alpha, {x, incx}, {y, incy});                              \
  }                                                                                             \
  cublasStatus_t cublas##X##copy_v2##suffix(cublasHandle_t handle, Int n, const T* x, Int incx, \
                                            T* y, Int incy) {                                   \
    return copy_vector(__func__, handle, n, {x, incx}, {y, incy});                              \
  }                                                                                             \
  cublasStatus_t cublas##X##swap_v2##suffix(cublasHandle_t handle, Int n, T* x, Int incx, T* y, \
                                            Int incy) {                                         \
    return swap_vectors(__func__, handle, n, {x, incx}, {y, incy});                             \
  }

#define DOT(name, T, conjugates, suffix, Int)                                                 \
  cublasStatus_t name##suffix(cublasHandle_t handle, Int n, const T* x, Int incx, const T* y, \
                              Int incy, T* result) {                                          \
    return dot(__func__, handle, n, {x, incx}, {y, incy}, result, conjugates);                \
  }

#define MEASURE(name, T, Result, Int, function)                                             \
  cublasStatus_t name(cublasHandle_t handle, Int n, const T* x, Int incx, Result* result) { \
    return measure(__func__, handle, n, {x, incx}, result, function);                       \
  }

#define MEASURES(X, x, T, Real, suffix, Int)                                        \
  MEASURE(cublas##X##nrm2_v2##suffix, T, Real, Int, norm_of)                        \
  MEASURE(cublas##X##asum_v2##suffix, T, Real, Int, sum_of_magnitudes)              \
  MEASURE(cublasI##x##amax_v2##suffix, T, Int, Int, index_of_first<std::greater<>>) \
  MEASURE(cublasI##x##amin_v2##suffix, T, Int, Int, index_of_first<std::less<>>)

#define DOT_EX(name, conjugates, suffix, Int)                                                   \
  cublasStatus_t name##suffix(cublasHandle_t handle, Int n, const void* x, cudaDataType x_type, \
                              Int incx, const void* y, cudaDataType y_type, Int incy,           \
                              void* result, cudaDataType result_type, cudaDataType) {           \
    return dot(__func__, handle, n, {{x, x_type}, incx}, {{y, y_type}, incy},                   \
               {result, result_type}, conjugates);                                              \
  }

#define VECTOR_CALLS_EX(suffix, Int)                                                           \
  DOT_EX(cublasDotEx, false, suffix, Int)                                                      \
  DOT_EX(cublasDotcEx, true, suffix, Int)                                                      \
  cublasStatus_t cublasAxpyEx##suffix(                                                         \
      cublasHandle_t handle, Int n, const void* alpha, cudaDataType alpha_type, const void* x, \
      cudaDataType x_type, Int incx, void* y, cudaDataType y_type, Int incy, cudaDataType) {   \
    return axpy(__func__, handle, n, {alpha, alpha_type}, {{x, x_type}, incx},                 \
                {{y, y_type}, incy});                                                          \
  }                                                                                            \
  cublasStatus_t cublasScalEx##suffix(cublasHandle_t handle, Int n, const void* alpha,         \
                                      cudaDataType alpha_type, void* x, cudaDataType x_type,   \
                                      Int incx, cudaDataType) {                                \
    return scal(__func__, handle, n, {alpha, alpha_type}, {{x, x_type}, incx});                \
  }                                                                                            \
  cublasStatus_t cublasNrm2Ex##suffix(cublasHandle_t handle, Int n, const void* x,             \
                                      cudaDataType x_type, Int incx, void* result,             \
                                      cudaDataType result_type, cudaDataType) {                \
    return measure(__func__, handle, n, {{x, x_type}, incx}, {result, result_type}, norm_of);  \
  }
// NOLINTEND(bugprone-macro-parentheses)

FOR_EACH_TYPE(VECTOR_CALLS)
FOR_BOTH_WIDTHS(VECTOR_CALLS_EX)
FOR_BOTH_WIDTHS(SCAL, cublasCsscal_v2, float, cuComplex)
FOR_BOTH_WIDTHS(SCAL, cublasZdscal_v2, double, cuDoubleComplex)
FOR_BOTH_WIDTHS(DOT, cublasSdot_v2, float, false)
FOR_BOTH_WIDTHS(DOT, cublasDdot_v2, double, false)
FOR_BOTH_WIDTHS(DOT, cublasCdotu_v2, cuComplex, false)
FOR_BOTH_WIDTHS(DOT, cublasCdotc_v2, cuComplex, true)
FOR_BOTH_WIDTHS(DOT, cublasZdotu_v2, cuDoubleComplex, false)
FOR_BOTH_WIDTHS(DOT, cublasZdotc_v2, cuDoubleComplex, true)
FOR_BOTH_WIDTHS(MEASURES, S, s, float, float)
FOR_BOTH_WIDTHS(MEASURES, D, d, double, double)
FOR_BOTH_WIDTHS(MEASURES, Sc, c, cuComplex, float)
FOR_BOTH_WIDTHS(MEASURES, Dz, z, cuDoubleComplex, double)
