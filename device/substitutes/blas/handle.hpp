// What every call of cuBLAS and cuBLASLt goes through.
#pragma once

#include <cublasLt.h>

#include <optional>

#include "device/substitutes/blas/matrix.hpp"

namespace adjudge::substitutes::blas {

/// A call fails by throwing this.
struct Failure {
  cublasStatus_t status;
};

inline void insist(bool holds, cublasStatus_t otherwise = CUBLAS_STATUS_INVALID_VALUE) {
  if (!holds) throw Failure{otherwise};
}

/// A cublasHandle_t also serves as a cublasLtHandle_t, so both are this.
struct Handle : Object {
  std::string leak() const override { return "a cuBLAS handle"; }

  cudaStream_t stream = nullptr;
  cublasPointerMode_t pointer_mode = CUBLAS_POINTER_MODE_HOST;
  // These choose among kernels, so they change nothing here.
  cublasAtomicsMode_t atomics_mode = CUBLAS_ATOMICS_NOT_ALLOWED;
  cublasMath_t math_mode = CUBLAS_DEFAULT_MATH;
  cublasEmulationStrategy_t emulation_strategy = CUBLAS_EMULATION_STRATEGY_DEFAULT;
  int sm_count_target = 0;
};

/// As `runtime_call`, but with cuBLAS's statuses.
cublasStatus_t blas_call(const char* name, Needs needs, const std::function<void()>& body);
cublasStatus_t blas_call(const char* name, const void* handle,
                         const std::function<void(Handle&)>& body);

/// The host runs `body` in a kernel's place, when its turn in the stream comes.
void compute(cudaStream_t stream, std::function<void(Operands&)> body,
             Waiting waiting = Waiting::none);

/// Alpha or beta. The host's is read at the call, and the device's when the work runs.
struct Factor {
  Factor(Number its_value) : value(its_value) {}
  Factor(const char* name, const void* pointer, cudaDataType type, bool is_on_device);
  /// With one value, or one for each row.
  Values load(Operands& operands, int64_t member = 0) const;

  Number value;
  std::optional<Matrix> on_device;
};

}  // namespace adjudge::substitutes::blas
