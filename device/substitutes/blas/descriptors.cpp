#include "device/substitutes/blas/descriptors.hpp"

#include <cstring>

namespace adjudge::substitutes::blas {
namespace {

struct Field {
  template <class T>
  Field(T& member)
    requires(!std::is_same_v<T, Field>)
      : at(&member), bytes(sizeof member) {}
  void* at;
  size_t bytes;
};

Field field_of(Layout& layout, int attribute) {
  switch (attribute) {
    case CUBLASLT_MATRIX_LAYOUT_TYPE:
      return layout.type;
    case CUBLASLT_MATRIX_LAYOUT_ORDER:
      return layout.order;
    case CUBLASLT_MATRIX_LAYOUT_ROWS:
      return layout.rows;
    case CUBLASLT_MATRIX_LAYOUT_COLS:
      return layout.columns;
    case CUBLASLT_MATRIX_LAYOUT_LD:
      return layout.leading;
    case CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT:
      return layout.batch;
    case CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET:
      return layout.batch_stride;
    case CUBLASLT_MATRIX_LAYOUT_PLANE_OFFSET:
      return layout.plane_offset;
    case CUBLASLT_MATRIX_LAYOUT_BATCH_MODE:
      return layout.batch_mode;
    default:
      throw Failure{CUBLAS_STATUS_INVALID_VALUE};
  }
}

Field field_of(Operation& operation, int attribute) {
  switch (attribute) {
    case CUBLASLT_MATMUL_DESC_COMPUTE_TYPE:
      return operation.compute;
    case CUBLASLT_MATMUL_DESC_SCALE_TYPE:
      return operation.scale_type;
    case CUBLASLT_MATMUL_DESC_POINTER_MODE:
      return operation.pointer_mode;
    case CUBLASLT_MATMUL_DESC_TRANSA:
      return operation.op_a;
    case CUBLASLT_MATMUL_DESC_TRANSB:
      return operation.op_b;
    case CUBLASLT_MATMUL_DESC_TRANSC:
      return operation.op_c;
    case CUBLASLT_MATMUL_DESC_FILL_MODE:
      return operation.fill_mode;
    case CUBLASLT_MATMUL_DESC_EPILOGUE:
      return operation.epilogue;
    case CUBLASLT_MATMUL_DESC_BIAS_POINTER:
      return operation.bias;
    case CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE:
      return operation.bias_batch_stride;
    case CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE:
      return operation.bias_type;
    case CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER:
      return operation.aux;
    case CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD:
      return operation.aux_leading;
    case CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_BATCH_STRIDE:
      return operation.aux_batch_stride;
    case CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_DATA_TYPE:
      return operation.aux_type;
    case CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_SCALE_POINTER:
      return operation.scales[kOfAux];
    case CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_AMAX_POINTER:
      return operation.amax_aux;
    case CUBLASLT_MATMUL_DESC_ALPHA_VECTOR_BATCH_STRIDE:
      return operation.alpha_batch_stride;
    case CUBLASLT_MATMUL_DESC_SM_COUNT_TARGET:
      return operation.sm_count_target;
    case CUBLASLT_MATMUL_DESC_AMAX_D_POINTER:
      return operation.amax_d;
    case CUBLASLT_MATMUL_DESC_FAST_ACCUM:
      return operation.accumulates_fast;
    case CUBLASLT_MATMUL_DESC_A_SCALE_POINTER ... CUBLASLT_MATMUL_DESC_D_SCALE_POINTER:
      return operation.scales[attribute - CUBLASLT_MATMUL_DESC_A_SCALE_POINTER];
    case CUBLASLT_MATMUL_DESC_A_SCALE_MODE ... CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_SCALE_MODE:
      return operation.scale_modes[attribute - CUBLASLT_MATMUL_DESC_A_SCALE_MODE];
    case CUBLASLT_MATMUL_DESC_D_OUT_SCALE_POINTER:
    case CUBLASLT_MATMUL_DESC_D_OUT_SCALE_MODE:
      not_implemented("cuBLASLt's scales by block");
    case CUBLASLT_MATMUL_DESC_EMULATION_DESCRIPTOR:
      not_implemented("cuBLASLt's emulation descriptors");
    default:
      throw Failure{CUBLAS_STATUS_INVALID_VALUE};
  }
}

Field field_of(Preference& preference, int attribute) {
  switch (attribute) {
    case CUBLASLT_MATMUL_PREF_SEARCH_MODE:
      return preference.search_mode;
    case CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES:
      return preference.workspace_bytes;
    case CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK:
      return preference.reduction_schemes;
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES ... CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES:
      return preference.alignments[attribute - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES];
    case CUBLASLT_MATMUL_PREF_MAX_WAVES_COUNT:
      return preference.waves;
    case CUBLASLT_MATMUL_PREF_IMPL_MASK:
      return preference.implementations;
    default:
      throw Failure{CUBLAS_STATUS_INVALID_VALUE};
  }
}

Field field_of(Transform& transform, int attribute) {
  switch (attribute) {
    case CUBLASLT_MATRIX_TRANSFORM_DESC_SCALE_TYPE:
      return transform.scale_type;
    case CUBLASLT_MATRIX_TRANSFORM_DESC_POINTER_MODE:
      return transform.pointer_mode;
    case CUBLASLT_MATRIX_TRANSFORM_DESC_TRANSA:
      return transform.op_a;
    case CUBLASLT_MATRIX_TRANSFORM_DESC_TRANSB:
      return transform.op_b;
    default:
      throw Failure{CUBLAS_STATUS_INVALID_VALUE};
  }
}

template <class Descriptor>
cublasStatus_t init_descriptor(const char* name, void* opaque, size_t room,
                               const Descriptor& value) {
  return blas_call(name, Needs::nothing, [&] {
    insist(opaque != nullptr);
    insist(room >= sizeof value, CUBLAS_STATUS_ALLOC_FAILED);
    new (opaque) Descriptor(value);
  });
}

template <class Opaque, class Descriptor>
cublasStatus_t create_descriptor(const char* name, Opaque** made, const Descriptor& value) {
  static_assert(sizeof(Descriptor) <= sizeof(Opaque));
  return blas_call(name, Needs::nothing, [&] {
    insist(made != nullptr);
    *made = new Opaque{};
    new (*made) Descriptor(value);
  });
}

template <class Descriptor, class Opaque>
cublasStatus_t destroy_descriptor(const char* name, Opaque* opaque) {
  return blas_call(name, Needs::nothing, [&] {
    if (opaque == nullptr) return;
    described<Descriptor>(opaque).tag = Tag::destroyed;
    delete opaque;
  });
}

template <class Descriptor>
cublasStatus_t set_attribute(const char* name, void* opaque, int attribute, const void* from,
                             size_t bytes) {
  return blas_call(name, Needs::nothing, [&] {
    const Field field = field_of(described<Descriptor>(opaque), attribute);
    insist(from != nullptr && bytes == field.bytes);
    std::memcpy(field.at, from, bytes);
  });
}

/// With no room, it only tells the size.
template <class Descriptor>
cublasStatus_t get_attribute(const char* name, void* opaque, int attribute, void* to, size_t bytes,
                             size_t* written) {
  return blas_call(name, Needs::nothing, [&] {
    const Field field = field_of(described<Descriptor>(opaque), attribute);
    insist(bytes == 0 ? written != nullptr : to != nullptr && bytes == field.bytes);
    if (bytes != 0) std::memcpy(to, field.at, bytes);
    if (written != nullptr) *written = field.bytes;
  });
}

}  // namespace
}  // namespace adjudge::substitutes::blas

using namespace adjudge::substitutes::blas;

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type,
                                          uint64_t rows, uint64_t columns, int64_t leading) {
  return create_descriptor(__func__, layout, Layout{Tag::layout, type, rows, columns, leading});
}
cublasStatus_t cublasLtMatrixLayoutInit_internal(cublasLtMatrixLayout_t layout, size_t room,
                                                 cudaDataType type, uint64_t rows, uint64_t columns,
                                                 int64_t leading) {
  return init_descriptor(__func__, layout, room, Layout{Tag::layout, type, rows, columns, leading});
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* operation,
                                        cublasComputeType_t compute, cudaDataType scale) {
  return create_descriptor(__func__, operation, Operation{Tag::operation, compute, scale});
}
cublasStatus_t cublasLtMatmulDescInit_internal(cublasLtMatmulDesc_t operation, size_t room,
                                               cublasComputeType_t compute, cudaDataType scale) {
  return init_descriptor(__func__, operation, room, Operation{Tag::operation, compute, scale});
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* preference) {
  return create_descriptor(__func__, preference, Preference{});
}
cublasStatus_t cublasLtMatmulPreferenceInit_internal(cublasLtMatmulPreference_t preference,
                                                     size_t room) {
  return init_descriptor(__func__, preference, room, Preference{});
}

cublasStatus_t cublasLtMatrixTransformDescCreate(cublasLtMatrixTransformDesc_t* transform,
                                                 cudaDataType scale) {
  return create_descriptor(__func__, transform, Transform{Tag::transform, scale});
}
cublasStatus_t cublasLtMatrixTransformDescInit_internal(cublasLtMatrixTransformDesc_t transform,
                                                        size_t room, cudaDataType scale) {
  return init_descriptor(__func__, transform, room, Transform{Tag::transform, scale});
}

#define DESCRIPTOR(Descriptor, name, Attribute)                                                   \
  cublasStatus_t name##Destroy(name##_t opaque) {                                                 \
    return destroy_descriptor<Descriptor>(__func__, opaque);                                      \
  }                                                                                               \
  cublasStatus_t name##SetAttribute(name##_t opaque, Attribute attribute, const void* from,       \
                                    size_t bytes) {                                               \
    return set_attribute<Descriptor>(__func__, opaque, attribute, from, bytes);                   \
  }                                                                                               \
  cublasStatus_t name##GetAttribute(name##_t opaque, Attribute attribute, void* to, size_t bytes, \
                                    size_t* written) {                                            \
    return get_attribute<Descriptor>(__func__, opaque, attribute, to, bytes, written);            \
  }

DESCRIPTOR(Layout, cublasLtMatrixLayout, cublasLtMatrixLayoutAttribute_t)
DESCRIPTOR(Operation, cublasLtMatmulDesc, cublasLtMatmulDescAttributes_t)
DESCRIPTOR(Preference, cublasLtMatmulPreference, cublasLtMatmulPreferenceAttributes_t)
DESCRIPTOR(Transform, cublasLtMatrixTransformDesc, cublasLtMatrixTransformDescAttributes_t)
