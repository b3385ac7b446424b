// cuBLAS has each function for several types, and for sizes of 32 and of 64 bits.
#pragma once

#include "device/substitutes/blas/matmul.hpp"

namespace adjudge::substitutes::blas {

/// An argument's address and type.
struct Typed {
  Typed(const void* its_pointer, cudaDataType its_type) : pointer(its_pointer), type(its_type) {}
  template <class T>
  Typed(T* const* array, cudaDataType its_type)
      : pointer(static_cast<const void*>(array)), type(its_type), is_pointer_array(true) {}
  Typed(const __half* x) : Typed(x, CUDA_R_16F) {}
  Typed(const float* x) : Typed(x, CUDA_R_32F) {}
  Typed(const double* x) : Typed(x, CUDA_R_64F) {}
  Typed(const cuComplex* x) : Typed(x, CUDA_C_32F) {}
  Typed(const cuDoubleComplex* x) : Typed(x, CUDA_C_64F) {}
  Typed(const int* x) : Typed(x, CUDA_R_32I) {}
  Typed(const int64_t* x) : Typed(x, CUDA_R_64I) {}
  template <class T>
  Typed(T* const* array) : Typed(array, Typed(static_cast<T*>(nullptr)).type) {}

  Factor factor(const char* name, const Handle& handle) const {
    return {name, pointer, type, handle.pointer_mode == CUBLAS_POINTER_MODE_DEVICE};
  }
  Matrix vector(const char* name, int64_t n, int64_t step) const {
    return vector_at(name, pointer, type, n, step);
  }

  const void* pointer;
  cudaDataType type;
  bool is_pointer_array = false;
};

}  // namespace adjudge::substitutes::blas

/// DEFINE(arguments..., suffix, Int), for both widths.
#define FOR_BOTH_WIDTHS(DEFINE, ...)      \
  DEFINE(__VA_ARGS__ __VA_OPT__(, ), int) \
  DEFINE(__VA_ARGS__ __VA_OPT__(, ) _64, int64_t)

/// DEFINE(letter, T, suffix, Int), for BLAS's four types.
#define FOR_EACH_TYPE(DEFINE)           \
  FOR_BOTH_WIDTHS(DEFINE, S, float)     \
  FOR_BOTH_WIDTHS(DEFINE, D, double)    \
  FOR_BOTH_WIDTHS(DEFINE, C, cuComplex) \
  FOR_BOTH_WIDTHS(DEFINE, Z, cuDoubleComplex)
