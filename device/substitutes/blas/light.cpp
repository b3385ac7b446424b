// cuBLASLt's product and transform: from their descriptors to the work.
#include <algorithm>

#include "device/substitutes/base/gpu.hpp"
#include "device/substitutes/blas/descriptors.hpp"
#include "device/substitutes/blas/matmul.hpp"

namespace adjudge::substitutes::blas {
namespace {

constexpr std::array kEpilogues{
    CUBLASLT_EPILOGUE_DEFAULT,   CUBLASLT_EPILOGUE_BIAS,        CUBLASLT_EPILOGUE_RELU,
    CUBLASLT_EPILOGUE_RELU_BIAS, CUBLASLT_EPILOGUE_RELU_AUX,    CUBLASLT_EPILOGUE_RELU_AUX_BIAS,
    CUBLASLT_EPILOGUE_DRELU,     CUBLASLT_EPILOGUE_DRELU_BGRAD, CUBLASLT_EPILOGUE_GELU,
    CUBLASLT_EPILOGUE_GELU_BIAS, CUBLASLT_EPILOGUE_GELU_AUX,    CUBLASLT_EPILOGUE_GELU_AUX_BIAS,
    CUBLASLT_EPILOGUE_DGELU,     CUBLASLT_EPILOGUE_DGELU_BGRAD, CUBLASLT_EPILOGUE_BGRADA,
    CUBLASLT_EPILOGUE_BGRADB};
constexpr uint32_t kTouchesBias =
    CUBLASLT_EPILOGUE_BIAS | kBiasGradient | CUBLASLT_EPILOGUE_BGRADA | CUBLASLT_EPILOGUE_BGRADB;

void insist_supported(bool holds) { insist(holds, CUBLAS_STATUS_NOT_SUPPORTED); }

Matrix matrix_of(const char* name, const void* pointer, const Layout& layout) {
  if (layout.order > CUBLASLT_ORDER_ROW) not_implemented("cuBLASLt's tiled orders");
  if (layout.plane_offset != 0) not_implemented("cuBLASLt's planar complex matrices");
  insist_supported(size_of(layout.type) != 0 && (layout.rows | layout.columns) <= INT32_MAX);
  const bool by_rows = layout.order == CUBLASLT_ORDER_ROW;
  const auto rows = int64_t(layout.rows);
  const auto columns = int64_t(layout.columns);
  insist(layout.order >= 0 && layout.batch >= 0 && layout.leading >= (by_rows ? columns : rows) &&
         layout.batch_mode <= CUBLASLT_BATCH_MODE_POINTER_ARRAY);
  return {.name = name,
          .address = address_of(pointer),
          .type = layout.type,
          .rows = rows,
          .columns = columns,
          .row_step = by_rows ? layout.leading : 1,
          .column_step = by_rows ? 1 : layout.leading,
          .batch_step = layout.batch_stride,
          .is_pointer_array = layout.batch_mode == CUBLASLT_BATCH_MODE_POINTER_ARRAY};
}

bool have_one_shape(const Matrix& a, const Matrix& b) {
  return a.rows == b.rows && a.columns == b.columns;
}

void check_types(const Operation& operation, const Matmul& matmul) {
  const cudaDataType input = matmul.a.type;
  const cudaDataType c = matmul.c.type;
  const cudaDataType d = matmul.d.type;
  if (is_fp8(input)) {
    insist_supported(architecture() >= 89 && operation.compute == CUBLAS_COMPUTE_32F &&
                     operation.scale_type == CUDA_R_32F);
    insist_supported(is_fp8(matmul.b.type) &&
                     (input == CUDA_R_8F_E4M3 || matmul.b.type == CUDA_R_8F_E4M3));
    insist_supported(c == CUDA_R_16F || c == CUDA_R_16BF ? d == c || is_fp8(d)
                                                         : c == CUDA_R_32F && d == c);
    // Hopper's tensor cores read fp8 only along k.
    return insist_supported(matmul.a.column_step == 1 && matmul.b.row_step == 1);
  }
  insist_supported(matmul.b.type == input && c == d);
  const bool narrows_integers = input == CUDA_R_8I && d == CUDA_R_8I;
  const cudaDataType scale =
      scale_type_of(operation.compute, input, narrows_integers ? CUDA_R_32I : d);
  insist_supported(operation.scale_type == (narrows_integers ? CUDA_R_32F : scale));
}

cudaDataType type_or(int32_t chosen, cudaDataType usual) {
  const auto type = chosen < 0 ? usual : static_cast<cudaDataType>(chosen);
  insist(size_of(type) != 0 && !is_complex(type));
  return type;
}

void add_epilogue(const Operation& operation, const Layout& d_layout, Matmul& matmul) {
  const uint32_t epilogue = matmul.epilogue = operation.epilogue;
  const Matrix& d = matmul.d;
  insist(std::ranges::find(kEpilogues, epilogue) != kEpilogues.end());
  insist_supported(epilogue == CUBLASLT_EPILOGUE_DEFAULT || !is_complex(d.type));
  if ((epilogue & kTouchesBias) != 0) {
    const cudaDataType of_fp8 = matmul.c.type == CUDA_R_16F ? CUDA_R_16F : CUDA_R_16BF;
    const cudaDataType usual = is_fp8(matmul.a.type) ? of_fp8
                               : d.type == CUDA_R_8I ? CUDA_R_32F
                                                     : d.type;
    matmul.bias = {.name = "the bias",
                   .address = operation.bias,
                   .type = type_or(operation.bias_type, usual),
                   .rows = epilogue == CUBLASLT_EPILOGUE_BGRADB ? d.columns : d.rows,
                   .batch_step = operation.bias_batch_stride};
  }
  if (!includes(epilogue, kAux)) return;
  // ReLU's is a mask of bits.
  const bool is_mask =
      includes(epilogue, CUBLASLT_EPILOGUE_RELU) || includes(epilogue, CUBLASLT_EPILOGUE_DRELU);
  const int64_t packed = is_mask ? 8 : 1;
  insist_supported(d_layout.order == CUBLASLT_ORDER_COL);
  insist(operation.aux_leading >= d.rows &&
         (operation.aux_leading | operation.aux_batch_stride) % (is_mask ? 128 : 8) == 0);
  matmul.aux = {.name = "the auxiliary buffer",
                .address = operation.aux,
                .type = is_mask ? CUDA_R_8U : type_or(operation.aux_type, matmul.c.type),
                .rows = (d.rows + packed - 1) / packed,
                .columns = d.columns,
                .column_step = operation.aux_leading / packed,
                .batch_step = operation.aux_batch_stride / packed};
}

void add_scales(const Operation& operation, Matmul& matmul) {
  Scales& scales = matmul.scales;
  scales = {.a = {"the scale of A", operation.scales[kOfA]},
            .b = {"the scale of B", operation.scales[kOfB]},
            .c = {"the scale of C", operation.scales[kOfC]},
            .d = {"the scale of D", operation.scales[kOfD]},
            .aux = {"the scale of the auxiliary buffer", operation.scales[kOfAux]},
            .amax_d = {"the amax of D", operation.amax_d},
            .amax_aux = {"the amax of the auxiliary buffer", operation.amax_aux}};
  const auto is_set = [](uint64_t address) { return address != 0; };
  insist(is_fp8(matmul.a.type) || (std::ranges::none_of(operation.scales, is_set) &&
                                   (operation.amax_d | operation.amax_aux) == 0));
  for (const Scaled which : {kOfA, kOfB, kOfC, kOfD, kOfAux}) {
    const int32_t mode = operation.scale_modes[which];
    if (mode == CUBLASLT_MATMUL_MATRIX_SCALE_SCALAR_32F) continue;
    if (mode != CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F)
      not_implemented("cuBLASLt's scales by block");
    insist(which <= kOfB);
    if (which == kOfA) scales.a.rows = matmul.d.rows;
    if (which == kOfB)
      scales.b = Matrix{scales.b.name, scales.b.address, CUDA_R_32F, matmul.d.columns}.transposed();
  }
}

struct Placed {
  const void* pointer;
  cublasLtMatrixLayout_t layout;
};

/// All of the product but alpha and beta. It refuses what no algorithm would take.
Matmul plan(const Operation& operation, Placed a, Placed b, Placed c, Placed d) {
  const Layout& d_layout = described<Layout>(d.layout);
  const auto matrix = [&](const char* name, Placed placed) {
    const Layout& layout = described<Layout>(placed.layout);
    insist(layout.batch == d_layout.batch || layout.batch == 1);
    Matrix result = matrix_of(name, placed.pointer, layout);
    if (layout.batch == 1) result.batch_step = 0;
    return result;
  };
  Matmul matmul{.a = applied(operation.op_a, matrix("A", a)),
                .b = applied(operation.op_b, matrix("B", b)),
                .c = matrix("C", c),
                .d = matrix("D", d),
                .alpha = Number(0),
                .beta = Number(0),
                .batch = d_layout.batch};
  insist(matmul.a.rows == matmul.d.rows && matmul.b.columns == matmul.d.columns &&
         matmul.a.columns == matmul.b.rows && have_one_shape(matmul.c, matmul.d));
  insist_supported(operation.op_c == CUBLAS_OP_N);
  if (operation.fill_mode != CUBLAS_FILL_MODE_FULL) not_implemented("cublasLtMatmul of a triangle");
  check_types(operation, matmul);
  add_epilogue(operation, d_layout, matmul);
  add_scales(operation, matmul);
  return matmul;
}

/// Alpha and beta, in each of cuBLASLt's pointer modes.
std::pair<Factor, Factor> factors_of(int32_t mode, cudaDataType type, const void* alpha,
                                     const void* beta, int64_t rows) {
  insist(uint32_t(mode) <= CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_HOST);
  insist_supported(size_of(type) != 0);
  const auto factor = [&](const char* name, const void* pointer, bool is_on_device) {
    Factor made(name, pointer, type, is_on_device);
    if (made.on_device && mode != CUBLASLT_POINTER_MODE_DEVICE) made.on_device->rows = rows;
    return made;
  };
  const bool beta_is_on_device =
      mode == CUBLASLT_POINTER_MODE_DEVICE || mode == CUBLASLT_POINTER_MODE_DEVICE_VECTOR;
  return {factor("alpha", alpha, mode != CUBLASLT_POINTER_MODE_HOST),
          mode == CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_ZERO
              ? Factor(Number(0))
              : factor("beta", beta, beta_is_on_device)};
}

}  // namespace
}  // namespace adjudge::substitutes::blas

using namespace adjudge::substitutes::blas;

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t description,
                              const void* alpha, const void* a, cublasLtMatrixLayout_t a_layout,
                              const void* b, cublasLtMatrixLayout_t b_layout, const void* beta,
                              const void* c, cublasLtMatrixLayout_t c_layout, void* d,
                              cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t* /*algo*/,
                              void* /*workspace*/, size_t /*workspace_bytes*/,
                              cudaStream_t stream) {
  return blas_call(__func__, handle, [&](Handle&) {
    const auto& operation = described<Operation>(description);
    Matmul matmul = plan(operation, {a, a_layout}, {b, b_layout}, {c, c_layout}, {d, d_layout});
    insist(((matmul.epilogue & kTouchesBias) == 0 || operation.bias != 0) &&
           (!includes(matmul.epilogue, kAux) || operation.aux != 0));
    std::tie(matmul.alpha, matmul.beta) =
        factors_of(operation.pointer_mode, operation.scale_type, alpha, beta, matmul.d.rows);
    if (matmul.alpha.on_device && operation.pointer_mode != CUBLASLT_POINTER_MODE_DEVICE)
      matmul.alpha.on_device->batch_step = operation.alpha_batch_stride;
    enqueue(stream, matmul);
  });
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle,
                                              cublasLtMatmulDesc_t description,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preference, int wanted,
                                              cublasLtMatmulHeuristicResult_t* results,
                                              int* count) {
  return blas_call(__func__, handle, [&](Handle&) {
    described<Preference>(preference);
    insist(wanted > 0 && results != nullptr && count != nullptr);
    *count = 0;
    plan(described<Operation>(description), {nullptr, a}, {nullptr, b}, {nullptr, c}, {nullptr, d});
    std::fill_n(results, wanted,
                cublasLtMatmulHeuristicResult_t{.state = CUBLAS_STATUS_NOT_INITIALIZED});
    results[0] = {.state = CUBLAS_STATUS_SUCCESS, .wavesCount = 1};
    *count = 1;
  });
}

cublasStatus_t cublasLtMatmulAlgoCheck(cublasLtHandle_t handle, cublasLtMatmulDesc_t description,
                                       cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                       cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                       const cublasLtMatmulAlgo_t* algo,
                                       cublasLtMatmulHeuristicResult_t* result) {
  return blas_call(__func__, handle, [&](Handle&) {
    insist(algo != nullptr && result != nullptr);
    plan(described<Operation>(description), {nullptr, a}, {nullptr, b}, {nullptr, c}, {nullptr, d});
    *result = {.algo = result->algo, .state = CUBLAS_STATUS_SUCCESS, .wavesCount = 1};
  });
}

cublasStatus_t cublasLtMatrixTransform(cublasLtHandle_t handle,
                                       cublasLtMatrixTransformDesc_t description, const void* alpha,
                                       const void* a, cublasLtMatrixLayout_t a_layout,
                                       const void* beta, const void* b,
                                       cublasLtMatrixLayout_t b_layout, void* c,
                                       cublasLtMatrixLayout_t c_layout, cudaStream_t stream) {
  return blas_call(__func__, handle, [&](Handle&) {
    const auto& transform = described<Transform>(description);
    const Matrix result = matrix_of("C", c, described<Layout>(c_layout));
    const auto term = [&](const char* name, Placed placed, cublasOperation_t op) {
      if (placed.pointer == nullptr) return Matrix{};
      const Matrix matrix =
          applied(op, matrix_of(name, placed.pointer, described<Layout>(placed.layout)));
      insist(have_one_shape(matrix, result));
      insist_supported(is_complex(matrix.type) == is_complex(result.type));
      return matrix;
    };
    // A term that is left out needs no factor.
    const auto [by_a, by_b] = factors_of(transform.pointer_mode, transform.scale_type,
                                         a ? alpha : beta, b ? beta : alpha, result.rows);
    enqueue(stream, Sum{.a = term("A", {a, a_layout}, transform.op_a),
                        .b = term("B", {b, b_layout}, transform.op_b),
                        .c = result,
                        .alpha = a ? by_a : Factor(Number(0)),
                        .beta = b ? by_b : Factor(Number(0)),
                        .batch = described<Layout>(c_layout).batch});
  });
}
