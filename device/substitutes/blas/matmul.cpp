#include "device/substitutes/blas/matmul.hpp"

#include <algorithm>
#include <numbers>

#include "device/substitutes/blas/product.hpp"

namespace adjudge::substitutes::blas {
namespace {

Values product_of(const Values& a, Values b) {
  Values c(a.rows, b.columns, !a.imaginary.empty());
  const auto add = [&](std::vector<double>& to, const auto& left, const auto& right) {
    add_product(to.data(), left.data(), right.data(), a.rows, b.columns, a.columns);
  };
  add(c.real, a.real, b.real);
  if (c.imaginary.empty()) return c;
  add(c.imaginary, a.real, b.imaginary);
  add(c.imaginary, a.imaginary, b.real);
  for (double& part : b.imaginary) part = -part;
  add(c.real, a.imaginary, b.imaginary);
  return c;
}

bool is_zero(const Values& factor) {
  for (int64_t i = 0; i < factor.size(); ++i)
    if (factor.at(i) != 0.0) return false;
  return true;
}

/// Calls `visit` with each index of `values` and that of `spread`, a scalar, a row or a column.
void broadcast(const Values& values, const Values& spread, auto visit) {
  const int64_t down = spread.rows == 1 ? 0 : 1;
  const int64_t across = spread.columns == 1 ? 0 : spread.rows;
  for (int64_t column = 0; column < values.columns; ++column)
    for (int64_t row = 0; row < values.rows; ++row)
      visit(column * values.rows + row, column * across + row * down);
}

void multiply_by(Values& values, const Values& factor) {
  if (values.imaginary.empty()) {
    broadcast(values, factor, [&](int64_t i, int64_t j) { values.real[i] *= factor.real[j]; });
  } else {
    broadcast(values, factor,
              [&](int64_t i, int64_t j) { values.set(i, values.at(i) * factor.at(j)); });
  }
}

void add_to(Values& values, const Values& term) {
  broadcast(values, term, [&](int64_t i, int64_t j) { values.set(i, values.at(i) + term.at(j)); });
}

Values row_sums(const Values& values) {
  Values sums(values.rows, 1);
  broadcast(values, sums, [&](int64_t i, int64_t row) { sums.real[row] += values.real[i]; });
  return sums;
}

// cuBLASLt's GELU is the approximation by tanh.
constexpr double kGeluSlope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
constexpr double kGeluCubic = 0.044715;

double gelu_tanh(double x) { return std::tanh(kGeluSlope * (x + kGeluCubic * x * x * x)); }
double gelu(double x) { return x * (1 + gelu_tanh(x)) / 2; }
double gelu_derivative(double x) {
  const double t = gelu_tanh(x);
  return (1 + t + x * (1 - t * t) * kGeluSlope * (1 + 3 * kGeluCubic * x * x)) / 2;
}

/// One run of a Matmul.
class Evaluation {
 public:
  Evaluation(const Matmul& matmul, Operands& operands) : is_(matmul), operands_(operands) {}

  void run() {
    for (member_ = 0; member_ < is_.batch; ++member_) {
      operands_.start_of(is_.d, member_, Doing::writes);
      Values d = linear_part();
      apply_epilogue(d);
      store_scaled(is_.d, std::move(d), is_.scales.d, is_.scales.amax_d, amax_d_);
    }
  }

 private:
  bool has(uint32_t part) const { return includes(is_.epilogue, part); }
  Values load(const Matrix& matrix) { return operands_.load(matrix, member_); }
  void store(const Matrix& matrix, const Values& values) {
    operands_.store(matrix, values, member_);
  }

  void scale(Values& values, const Matrix& factor) {
    if (factor.address != 0) multiply_by(values, load(factor));
  }

  void store_scaled(const Matrix& to, Values values, const Matrix& factor, const Matrix& amax_at,
                    Values& amax) {
    if (amax_at.address != 0) {
      for (const double value : values.real) amax.real[0] = std::max(amax.real[0], std::abs(value));
      store(amax_at, amax);
    }
    scale(values, factor);
    store(to, values);
  }

  Values linear_part() {
    const Values alpha = is_.alpha.load(operands_, member_);
    const Values beta = is_.beta.load(operands_, member_);
    Values d = is_zero(alpha) ? Values(is_.d.rows, is_.d.columns, is_complex(is_.d.type))
                              : product_of(load(is_.a), load(is_.b));
    scale(d, is_.scales.a);
    scale(d, is_.scales.b);
    multiply_by(d, alpha);
    if (is_zero(beta)) return d;
    Values c = load(is_.c);
    scale(c, is_.scales.c);
    multiply_by(c, beta);
    add_to(d, c);
    return d;
  }

  /// Calls `visit` with each element, and the index and the bit that stand for it in ReLU's mask.
  void for_each_bit(Values& d, auto visit) const {
    for (int64_t column = 0; column < d.columns; ++column)
      for (int64_t row = 0; row < d.rows; ++row)
        visit(d.real[column * d.rows + row], column * is_.aux.rows + row / 8, 1 << row % 8);
  }

  void apply_epilogue(Values& d) {
    if (has(CUBLASLT_EPILOGUE_BIAS)) add_to(d, load(is_.bias));
    if (has(CUBLASLT_EPILOGUE_RELU_AUX)) {
      Values mask(is_.aux.rows, is_.aux.columns);
      for_each_bit(d, [&](double x, int64_t at, int bit) { mask.real[at] += x > 0 ? bit : 0; });
      store(is_.aux, mask);
    }
    if (has(CUBLASLT_EPILOGUE_GELU_AUX))
      store_scaled(is_.aux, d, is_.scales.aux, is_.scales.amax_aux, amax_aux_);
    if (has(CUBLASLT_EPILOGUE_RELU))
      for (double& x : d.real) x = std::max(x, 0.0);
    if (has(CUBLASLT_EPILOGUE_GELU))
      for (double& x : d.real) x = gelu(x);
    if (has(CUBLASLT_EPILOGUE_DRELU)) {
      const Values mask = load(is_.aux);
      for_each_bit(d,
                   [&](double& x, int64_t at, int bit) { x = int(mask.real[at]) & bit ? x : 0; });
    }
    if (has(CUBLASLT_EPILOGUE_DGELU)) {
      const Values input = load(is_.aux);
      for (int64_t i = 0; i < d.size(); ++i) d.real[i] *= gelu_derivative(input.real[i]);
    }
    if (has(kBiasGradient)) store(is_.bias, row_sums(d));
    if (has(CUBLASLT_EPILOGUE_BGRADA)) store(is_.bias, row_sums(load(is_.a)));
    if (has(CUBLASLT_EPILOGUE_BGRADB)) store(is_.bias, row_sums(load(is_.b.transposed())));
  }

  const Matmul& is_;
  Operands& operands_;
  int64_t member_ = 0;
  Values amax_d_{1, 1};
  Values amax_aux_{1, 1};
};

}  // namespace

void enqueue(cudaStream_t stream, const Matmul& matmul) {
  insist(matmul.batch >= 0);
  if (matmul.d.rows == 0 || matmul.d.columns == 0 || matmul.batch == 0) return;
  compute(stream, [matmul](Operands& operands) { Evaluation(matmul, operands).run(); });
}

void enqueue(cudaStream_t stream, const Sum& sum) {
  if (sum.c.rows == 0 || sum.c.columns == 0) return;
  compute(stream, [sum](Operands& operands) {
    for (int64_t member = 0; member < sum.batch; ++member) {
      operands.start_of(sum.c, member, Doing::writes);
      std::optional<Values> c;
      for (const auto& [matrix, factor] : {std::pair(sum.a, sum.alpha), {sum.b, sum.beta}}) {
        const Values by = factor.load(operands, member);
        if (is_zero(by)) continue;
        Values term = operands.load(matrix, member);
        if (by.size() > 1 || by.at(0) != 1.0) multiply_by(term, by);
        if (c) add_to(term, *c);
        c = std::move(term);
      }
      if (!c) c.emplace(sum.c.rows, sum.c.columns, is_complex(sum.c.type));
      operands.store(sum.c, *c, member);
    }
  });
}

cudaDataType scale_type_of(cublasComputeType_t compute, cudaDataType input, cudaDataType output) {
  const auto goes = [&](cudaDataType from, cudaDataType to) {
    return input == from && output == to;
  };
  const auto only_if = [](bool is_supported, cudaDataType type) {
    insist(is_supported, CUBLAS_STATUS_NOT_SUPPORTED);
    return type;
  };
  switch (compute) {
    case CUBLAS_COMPUTE_16F:
    case CUBLAS_COMPUTE_16F_PEDANTIC:
      return only_if(goes(CUDA_R_16F, CUDA_R_16F), CUDA_R_16F);
    case CUBLAS_COMPUTE_32I:
    case CUBLAS_COMPUTE_32I_PEDANTIC:
      return only_if(goes(CUDA_R_8I, CUDA_R_32I), CUDA_R_32I);
    case CUBLAS_COMPUTE_64F:
    case CUBLAS_COMPUTE_64F_PEDANTIC:
    case CUBLAS_COMPUTE_64F_EMULATED_FIXEDPOINT:
      return only_if(goes(CUDA_R_64F, CUDA_R_64F) || goes(CUDA_C_64F, CUDA_C_64F), output);
    case CUBLAS_COMPUTE_32F:
    case CUBLAS_COMPUTE_32F_PEDANTIC:
    case CUBLAS_COMPUTE_32F_FAST_16F:
    case CUBLAS_COMPUTE_32F_FAST_16BF:
    case CUBLAS_COMPUTE_32F_FAST_TF32:
    case CUBLAS_COMPUTE_32F_EMULATED_16BFX9:
      if (goes(CUDA_C_32F, CUDA_C_32F) || goes(CUDA_C_8I, CUDA_C_32F)) return CUDA_C_32F;
      if (input == CUDA_R_16F || input == CUDA_R_16BF)
        return only_if(output == input || output == CUDA_R_32F, CUDA_R_32F);
      return only_if(goes(CUDA_R_32F, CUDA_R_32F) || goes(CUDA_R_8I, CUDA_R_32F), CUDA_R_32F);
  }
  throw Failure{CUBLAS_STATUS_NOT_SUPPORTED};
}

Matrix applied(cublasOperation_t op, const Matrix& matrix) {
  insist(unsigned(op) <= CUBLAS_OP_C);
  Matrix result = op == CUBLAS_OP_N ? matrix : matrix.transposed();
  result.conjugated = op == CUBLAS_OP_C;
  return result;
}

Matrix vector_at(const char* name, const void* x, cudaDataType type, int64_t n, int64_t step) {
  insist(size_of(type) != 0, CUBLAS_STATUS_NOT_SUPPORTED);
  const int64_t rows = std::max<int64_t>(n, 0);
  const uint64_t first = step < 0 ? uint64_t(1 - rows) * step : 0;
  return {name, address_of(x) + first * size_of(type), type, rows, 1, step};
}

}  // namespace adjudge::substitutes::blas
