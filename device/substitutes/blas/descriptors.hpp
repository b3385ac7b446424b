// cuBLASLt's descriptors. A program may hold them in its own memory, so they are plain data.
#pragma once

#include "device/substitutes/blas/handle.hpp"

namespace adjudge::substitutes::blas {

/// The first member of each. It tells a descriptor from other memory.
enum class Tag : uint32_t { destroyed, layout = 0xB1A50001, operation, preference, transform };

struct Layout {
  Tag tag = Tag::layout;
  cudaDataType type{};
  uint64_t rows = 0;
  uint64_t columns = 0;
  int64_t leading = 0;
  int64_t batch_stride = 0;
  int64_t plane_offset = 0;
  int32_t order = CUBLASLT_ORDER_COL;
  int32_t batch = 1;
  uint32_t batch_mode = CUBLASLT_BATCH_MODE_STRIDED;
};

/// The scales of an fp8 product, in the order of their attributes.
enum Scaled : uint8_t { kOfA, kOfB, kOfC, kOfD, kOfAux, kScaledCount };

struct Operation {
  Tag tag = Tag::operation;
  cublasComputeType_t compute = CUBLAS_COMPUTE_32F;
  cudaDataType scale_type{};
  int32_t pointer_mode = CUBLASLT_POINTER_MODE_HOST;
  cublasOperation_t op_a = CUBLAS_OP_N;
  cublasOperation_t op_b = CUBLAS_OP_N;
  cublasOperation_t op_c = CUBLAS_OP_N;
  int32_t fill_mode = CUBLAS_FILL_MODE_FULL;
  uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  int32_t sm_count_target = 0;
  int32_t bias_type = -1;
  int32_t aux_type = -1;
  std::array<int32_t, kScaledCount> scale_modes{};
  int8_t accumulates_fast = 0;
  uint64_t bias = 0;
  int64_t bias_batch_stride = 0;
  uint64_t aux = 0;
  int64_t aux_leading = 0;
  int64_t aux_batch_stride = 0;
  int64_t alpha_batch_stride = 0;
  std::array<uint64_t, kScaledCount> scales{};
  uint64_t amax_d = 0;
  uint64_t amax_aux = 0;
};

/// The host's one algorithm suits every preference.
struct Preference {
  Tag tag = Tag::preference;
  uint32_t search_mode = CUBLASLT_SEARCH_BEST_FIT;
  uint64_t workspace_bytes = 0;
  uint64_t implementations = ~uint64_t{0};
  uint32_t reduction_schemes = CUBLASLT_REDUCTION_SCHEME_MASK;
  std::array<uint32_t, 4> alignments{256, 256, 256, 256};
  float waves = 0;
};

struct Transform {
  Tag tag = Tag::transform;
  cudaDataType scale_type{};
  int32_t pointer_mode = CUBLASLT_POINTER_MODE_HOST;
  cublasOperation_t op_a = CUBLAS_OP_N;
  cublasOperation_t op_b = CUBLAS_OP_N;
};

template <class Descriptor>
Descriptor& described(void* opaque) {
  auto* const descriptor = static_cast<Descriptor*>(opaque);
  if (descriptor == nullptr || descriptor->tag != Descriptor{}.tag)
    throw Failure{CUBLAS_STATUS_INVALID_VALUE};
  return *descriptor;
}

}  // namespace adjudge::substitutes::blas
