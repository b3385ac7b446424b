// cuBLAS and cuBLASLt. The data are small integers, so that most results are exact in every type.
// nvcc: -gencode arch=compute_90,code=compute_90 -lcublas -lcublasLt
#include <cublasLt.h>
#include <cublas_v2.h>

#include <cmath>
#include <initializer_list>
#include <type_traits>

#include "testing/scenarios.cuh"

namespace {

constexpr cublasOperation_t kN = CUBLAS_OP_N, kT = CUBLAS_OP_T;
constexpr float kOne = 1, kZero = 0, kTwo = 2;

template <class T>
T* unwritten(int count) {
  T* data = nullptr;
  OK(cudaMalloc(&data, count * sizeof(T)));
  return data;
}

template <class T = float>
T* upload(std::initializer_list<std::common_type_t<T>> values) {
  T* data = unwritten<T>(values.size());
  OK(cublasSetVector(values.size(), sizeof(T), values.begin(), 1, data, 1));
  return data;
}

template <class T>
bool holds(const T* data, std::initializer_list<double> values, double tolerance = 0) {
  T seen[64];
  OK(cublasGetVector(values.size(), sizeof(T), data, 1, seen, 1));
  const T* each = seen;
  for (const double value : values)
    if (!(std::abs(double(*each++) - value) <= tolerance)) return false;
  return true;
}

cublasHandle_t new_handle() {
  cublasHandle_t handle;
  OK(cublasCreate(&handle));
  return handle;
}

/// A 2 by 2 product of cuBLASLt's, with the layouts in the program's own memory.
struct Light {
  Light(cudaDataType input = CUDA_R_32F, cudaDataType c_type = CUDA_R_32F,
        cudaDataType d_type = CUDA_R_32F) {
    OK(cublasLtCreate(&handle));
    OK(cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F));
    OK(cublasLtMatrixLayoutInit(&in, input, 2, 2, 2));
    OK(cublasLtMatrixLayoutInit(&c, c_type, 2, 2, 2));
    OK(cublasLtMatrixLayoutInit(&d, d_type, 2, 2, 2));
  }
  template <class T>
  void set(cublasLtMatmulDescAttributes_t attribute, T value) {
    OK(cublasLtMatmulDescSetAttribute(operation, attribute, &value, sizeof value));
  }
  cublasStatus_t run(const void* a, const void* b, void* result, const float* alpha = &kOne) {
    return cublasLtMatmul(handle, operation, alpha, a, &in, b, &in, &kZero, nullptr, &c, result, &d,
                          nullptr, nullptr, 0, nullptr);
  }

  cublasLtHandle_t handle;
  cublasLtMatmulDesc_t operation;
  cublasLtMatrixLayoutOpaque_t in, c, d;
};

__global__ void fill(float* data, float value) { data[threadIdx.x] = value; }

}  // namespace

// The sizes cross every edge of a tile, a panel and a task.
NOTED(gemm_agrees_with_three_loops, "cublasSgemm: the host computed it") {
  constexpr int m = 11, n = 133, k = 259, ld = 260, size = ld * ld;
  const cublasHandle_t handle = new_handle();
  float* a = nullptr;
  OK(cudaMallocManaged(&a, 4 * size * sizeof(float)));
  float *b = a + size, *c = b + size, *before = c + size;
  for (int i = 0; i < 3 * size; ++i) a[i] = rand() % 7 - 3;
  for (const cublasOperation_t op_a : {kN, kT}) {
    for (const cublasOperation_t op_b : {kN, kT}) {
      std::memcpy(before, c, size * sizeof(float));
      OK(cublasSgemm(handle, op_a, op_b, m, n, k, &kTwo, a, ld, b, ld, &kOne, c, ld));
      OK(cudaDeviceSynchronize());
      for (int i = 0; i < size; ++i) {
        const int row = i % ld, column = i / ld;
        for (int j = 0; j < k && row < m && column < n; ++j)
          before[i] += 2 * a[op_a == kN ? j * ld + row : row * ld + j] *
                       b[op_b == kN ? column * ld + j : j * ld + column];
        EXPECT(c[i] == before[i]);
      }
    }
  }
}

RIGHT(gemm_takes_each_type_and_batch) {
  const cublasHandle_t handle = new_handle();
  const __half half_one = 1, half_zero = 0;
  __half* halves = upload<__half>({1, 2, 3, 4, 0});
  OK(cublasHgemm(handle, kT, kN, 1, 1, 4, &half_one, halves, 4, halves, 4, &half_zero, halves + 4,
                 1));
  EXPECT(holds(halves + 4, {30}));

  // 257 is a tie in bf16, and 289 is exact in the f32 output.
  __nv_bfloat16 *bfloats = upload<__nv_bfloat16>({16, 1, 17, 0}),
                *rounded = unwritten<__nv_bfloat16>(2);
  float* wide = unwritten<float>(2);
  for (const bool is_wide : {false, true})
    OK(cublasGemmStridedBatchedEx(
        handle, kT, kN, 1, 1, 2, &kOne, bfloats, CUDA_R_16BF, 2, 2, bfloats, CUDA_R_16BF, 2, 2,
        &kZero, is_wide ? (void*)wide : rounded, is_wide ? CUDA_R_32F : CUDA_R_16BF, 1, 1, 2,
        CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
  EXPECT(holds(rounded, {256, 288}) && holds(wide, {257, 289}));

  const int one = 1, zero = 0;
  int8_t* bytes = upload<int8_t>({-128, 127, 1, 0});
  int* sum = unwritten<int>(1);
  OK(cublasGemmEx_64(handle, kT, kN, 1, 1, 4, &one, bytes, CUDA_R_8I, 4, bytes, CUDA_R_8I, 4, &zero,
                     sum, CUDA_R_32I, 1, CUBLAS_COMPUTE_32I, CUBLAS_GEMM_DEFAULT));
  EXPECT(holds(sum, {128 * 128 + 127 * 127 + 1}));

  // i conj(1 + 2i) (3 + 4i) + i (5 + 6i)
  const cuDoubleComplex i{0, 1};
  auto* z = upload<cuDoubleComplex>({{1, 2}, {3, 4}, {5, 6}});
  OK(cublasZgemm(handle, CUBLAS_OP_C, kN, 1, 1, 1, &i, z, 1, z + 1, 1, &i, z + 2, 1));
  EXPECT(holds(reinterpret_cast<double*>(z + 2), {-4, 16}));

  float* x = upload({2, 3, 5, 7});
  float **left = upload<float*>({x + 1, x}), **out = upload<float*>({x + 3, x + 2});
  OK(cublasSgemmBatched(handle, kN, kN, 1, 1, 1, &kOne, left, 1, left, 1, &kOne, out, 1, 2));
  EXPECT(holds(x, {2, 3, 9, 16}));
  const cublasOperation_t ops[]{kN, kN};
  const int ones[]{1, 1};
  const float alphas[]{1, 10}, betas[]{0, 1};
  OK(cublasSgemmGroupedBatched(handle, ops, ops, ones, ones, ones, alphas, left, ones, left, ones,
                               betas, out, ones, 2, ones));
  EXPECT(holds(x, {2, 3, 49, 9}));
}

RIGHT(vectors_follow_blas) {
  const cublasHandle_t handle = new_handle();
  float *a = upload({1, 2, 3, 4, 5, 6}), *y = unwritten<float>(6), result = 0;
  OK(cublasSgeam(handle, kT, kN, 3, 2, &kOne, a, 2, &kZero, nullptr, 3, y, 3));
  EXPECT(holds(y, {1, 3, 5, 2, 4, 6}));
  OK(cublasSgemv(handle, kT, 2, 3, &kOne, a, 2, a, -2, &kZero, y, 2));
  EXPECT(holds(y, {5, 3, 13, 2, 21, 6}));
  OK(cublasScopy(handle, 6, a, -1, y, 1));
  OK(cublasSaxpy(handle, 2, &kTwo, a, 1, y, 3));
  OK(cublasSscal(handle, 2, &kTwo, y + 4, 1));
  EXPECT(holds(y, {8, 5, 4, 7, 4, 2}));
  OK(cublasSger(handle, 2, 2, &kOne, a, 1, a + 2, 1, y, 3));
  OK(cublasSswap(handle, 1, y, 1, y + 5, 1));
  EXPECT(holds(y, {2, 11, 4, 11, 12, 11}));
  OK(cublasSdot(handle, 3, a, 1, a, 2, &result));
  EXPECT(result == 22);
  int index = 0;
  OK(cublasIsamax(handle, 4, y, 1, &index));
  EXPECT(index == 2);
  OK(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE));
  OK(cublasSnrm2(handle, 2, a + 2, 1, y));
  OK(cublasSasum(handle, 6, a, 1, y + 1));
  EXPECT(holds(y, {5, 21}));
}

RIGHT(a_graph_reads_the_factors_of_the_device_when_it_runs) {
  const cublasHandle_t handle = new_handle();
  float *x = upload({1}), *alpha = unwritten<float>(1);
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t runnable;
  OK(cudaStreamCreate(&stream));
  OK(cublasSetStream(handle, stream));
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  OK(cublasSscal(handle, 1, &kTwo, x, 1));
  OK(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE));
  OK(cublasSscal(handle, 1, alpha, x, 1));
  OK(cudaStreamEndCapture(stream, &graph));
  OK(cudaGraphInstantiate(&runnable, graph));
  for (const float factor : {3, 5}) {
    fill<<<1, 1, 0, stream>>>(alpha, factor);
    OK(cudaGraphLaunch(runnable, stream));
  }
  EXPECT(holds(x, {60}));
}

// a b has the columns (1, -2) and (-1, 2).
RIGHT(epilogues_go_forward_and_backward) {
  Light light;
  float *a = upload({1, -2, -1, 2}), *b = upload({1, 0, 0, 1}), *d = unwritten<float>(4);
  float *bias = upload({0, 1}), *aux = unwritten<float>(10);
  const auto run = [&](cublasLtEpilogue_t epilogue, int64_t aux_leading) {
    light.set(CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue);
    light.set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, aux_leading);
    OK(light.run(a, b, d));
  };
  light.set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
  light.set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, aux);
  run(CUBLASLT_EPILOGUE_GELU_AUX_BIAS, 8);
  EXPECT(holds(d, {0.841192, -0.158808, -0.158808, 2.996363}, 1e-6) && holds(aux + 8, {-1, 3}));
  run(CUBLASLT_EPILOGUE_DGELU, 8);
  EXPECT(holds(d, {1.082964, 0.165928, 0.082964, 2.023168}, 1e-6));
  run(CUBLASLT_EPILOGUE_RELU_AUX_BIAS, 128);
  EXPECT(holds(d, {1, 0, 0, 3}));
  run(CUBLASLT_EPILOGUE_DRELU_BGRAD, 128);
  EXPECT(holds(d, {1, 0, 0, 2}) && holds(bias, {1, 2}));
  a = b = upload({1, 2, 3, 4});
  run(CUBLASLT_EPILOGUE_BGRADA, 0);
  EXPECT(holds(d, {7, 10, 15, 22}) && holds(bias, {4, 6}));
  run(CUBLASLT_EPILOGUE_BGRADB, 0);
  EXPECT(holds(bias, {3, 7}));

  const int order = CUBLASLT_ORDER_ROW;
  OK(cublasLtMatrixLayoutSetAttribute(&light.d, CUBLASLT_MATRIX_LAYOUT_ORDER, &order,
                                      sizeof order));
  light.set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_DEFAULT);
  light.set(CUBLASLT_MATMUL_DESC_POINTER_MODE, CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_ZERO);
  OK(light.run(a, b, d, a));
  EXPECT(holds(d, {7, 15, 20, 44}));

  cublasLtMatrixTransformDesc_t transform;
  OK(cublasLtMatrixTransformDescCreate(&transform, CUDA_R_32F));
  OK(cublasLtMatrixTransform(light.handle, transform, &kTwo, a, &light.in, nullptr, nullptr,
                             nullptr, d, &light.d, nullptr));
  OK(cublasLtMatrixTransformDescDestroy(transform));
  EXPECT(holds(d, {2, 6, 4, 8}));
}

// In e4m3, 0x38 is 1, 0x40 is 2, 0x44 is 3 and 0x7E is the largest number, 448.
RIGHT(fp8_is_scaled_and_saturates) {
  Light light(CUDA_R_8F_E4M3, CUDA_R_16BF, CUDA_R_8F_E4M3);
  uint8_t *a = upload<uint8_t>({0x38, 0, 0, 0xFE}), *d = unwritten<uint8_t>(4);
  float* scales = upload({2, 6, 0.25, 0});
  EXPECT(light.run(a, a, d) == CUBLAS_STATUS_NOT_SUPPORTED);
  light.set(CUBLASLT_MATMUL_DESC_TRANSA, kT);
  light.set(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, scales);
  light.set(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, scales + 1);
  light.set(CUBLASLT_MATMUL_DESC_D_SCALE_POINTER, scales + 2);
  light.set(CUBLASLT_MATMUL_DESC_AMAX_D_POINTER, scales + 3);
  OK(light.run(a, a, d));
  EXPECT(holds(d, {0x44, 0, 0, 0x7E}) && holds(scales + 3, {12 * 448 * 448}));
}

NOTED(bad_arguments_get_their_statuses, "cublasSgemm returns CUBLAS_STATUS_INVALID_VALUE") {
  const cublasHandle_t handle = new_handle();
  float* x = unwritten<float>(4);
  const auto gemm = [&](cublasOperation_t op, int m, int lda) {
    return cublasSgemm(handle, op, kN, m, 1, 2, &kOne, x, lda, x, 2, &kZero, x, 1);
  };
  EXPECT(gemm(kT, 1, 1) == CUBLAS_STATUS_INVALID_VALUE &&
         gemm(kN, -1, 1) == CUBLAS_STATUS_INVALID_VALUE);
  OK(gemm(kN, 0, 1));
  EXPECT(cublasSgemmEx(handle, kN, kN, 1, 1, 1, &kOne, x, CUDA_R_32F, 1, x, CUDA_R_32F, 1, &kZero,
                       x, CUDA_R_16F, 1) == CUBLAS_STATUS_NOT_SUPPORTED);
  OK(cublasDestroy(handle));
  EXPECT(gemm(kN, 0, 1) == CUBLAS_STATUS_NOT_INITIALIZED);
  OK(cudaGetLastError());

  Light light;
  size_t size = 0;
  OK(cublasLtMatmulDescGetAttribute(light.operation, CUBLASLT_MATMUL_DESC_TRANSA, nullptr, 0,
                                    &size));
  EXPECT(size == 4 && cublasLtMatmulDescSetAttribute(light.operation, CUBLASLT_MATMUL_DESC_TRANSA,
                                                     &size, 8) == CUBLAS_STATUS_INVALID_VALUE);
  cublasLtMatmulPreferenceOpaque_t preference;
  cublasLtMatmulHeuristicResult_t results[2];
  int count = 0;
  const auto search = [&] {
    return cublasLtMatmulAlgoGetHeuristic(light.handle, light.operation, &light.in, &light.in,
                                          &light.c, &light.d, &preference, 2, results, &count);
  };
  OK(cublasLtMatmulPreferenceInit(&preference));
  OK(search());
  EXPECT(count == 1 && results[0].state == CUBLAS_STATUS_SUCCESS);
  OK(cublasLtMatrixLayoutInit(&light.in, CUDA_R_32F, 2, 3, 2));
  EXPECT(search() == CUBLAS_STATUS_INVALID_VALUE && count == 0);
}

WRONG(c_is_unwritten, "uninitialised", "cublasSgemm, for C, reads unwritten") {
  float *a = upload({1}), *c = unwritten<float>(1);
  cublasSgemm(new_handle(), kN, kN, 1, 1, 1, &kOne, a, 1, a, 1, &kOne, c, 1);  // <- c_is_unwritten
  cudaDeviceSynchronize();
}

WRONG(a_is_too_short, "out-of-bounds", "cublasSgemm, for A, reads 12 bytes at offset 0") {
  float *a = upload({1, 2}), *c = unwritten<float>(1);
  cublasSgemm(new_handle(), kN, kN, 1, 1, 2, &kOne, a, 2, a, 2, &kZero, c, 1);  // <- a_is_too_short
  cudaDeviceSynchronize();
}

WRONG(a_size_is_wild, "out-of-bounds", "cublasSger, for A, writes 4398046511104 bytes") {
  constexpr int n = 1 << 20;
  float* x = unwritten<float>(n);
  cublasSger(new_handle(), n, n, &kOne, x, 1, x, 1, x, n);  // <- a_size_is_wild
  cudaDeviceSynchronize();
}

WRONG(the_handle_is_on_another_stream, "race", "cublasSscal") {
  float* x = upload({1});
  cudaStream_t stream;
  OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  OK(cudaDeviceSynchronize());
  fill<<<1, 1, 0, stream>>>(x, 2);            // <- the_handle_is_on_another_stream
  cublasSscal(new_handle(), 1, &kTwo, x, 1);  // <- the_handle_is_on_another_stream
  cudaDeviceSynchronize();
}
