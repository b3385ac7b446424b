#include "device/emulator/instructions/tensor_core.hpp"

#include "device/emulator/instructions/small_floats.hpp"

namespace adjudge::emulator {
namespace {

constexpr int kColumns = 8;  ///< Worked on side by side.

double least_normal(Type type) { return type == Type::f16 ? 0x1p-14 : 0x1p-126; }

/// 2 to the value's exponent field. Zero has no say in the alignment.
double binade(double value, double least) {
  const auto power = std::bit_cast<double>(std::bit_cast<uint64_t>(value) & uint64_t{0x7FF} << 52);
  return value == 0 ? 0 : std::max(power, least);
}

/// One pass through the adder, for 8 elements of a row: `count` products and the running sum.
/// Aligned terms keep the fraction bits that `guard` counts.
void add_block(double guard, int count, int n, const double* a, const double* a_binades,
               const double* b, const double* b_binades, double least_sum, double* __restrict sum) {
  double largest[kColumns], scale[kColumns], aligned[kColumns], plain[kColumns];
  for (int j = 0; j < kColumns; ++j) largest[j] = std::max(binade(sum[j], least_sum), 0x1p-300);
  for (int k = 0; k < count; ++k) {
    // A product is not normalised, so its exponent is the sum of its factors'.
    for (int j = 0; j < kColumns; ++j) {
      largest[j] = std::max(largest[j], a_binades[k] * b_binades[k * n + j]);
    }
  }
  for (int j = 0; j < kColumns; ++j) {
    scale[j] = guard / largest[j];
    plain[j] = sum[j];
    aligned[j] = 0.0 + std::trunc(sum[j] * scale[j]);
  }
  for (int k = 0; k < count; ++k) {
    for (int j = 0; j < kColumns; ++j) {
      const double product = a[k] * b[k * n + j];
      plain[j] += product;
      aligned[j] += std::trunc(product * scale[j]);
    }
  }
  for (int j = 0; j < kColumns; ++j) {
    const double total = aligned[j] * (largest[j] / guard);
    sum[j] = std::abs(plain[j]) < INFINITY ? total : plain[j];
  }
}

}  // namespace

void multiply_accumulate(TensorCore core, const MatrixShape& shape, Type factors, const Matrix& a,
                         const Matrix& b, Type sum_in, Type sum_out, Matrix& sum) {
  const auto [m, n, depth] = shape;
  if (factors == Type::f64) {
    for (int at = 0; at < m * n; ++at) {
      for (int k = 0; k < depth; ++k)
        sum[at] = std::fma(a[at / n * depth + k], b[k * n + at % n], sum[at]);
    }
    return;
  }
  Matrix a_binades, b_binades;
  const double least = least_normal(factors);
  for (int at = 0; at < m * depth; ++at) a_binades[at] = binade(a[at], least);
  for (int at = 0; at < depth * n; ++at) b_binades[at] = binade(b[at], least);
  const bool hopper = core == TensorCore::hopper;
  const double guard = hopper ? 0x1p25 : 0x1p24;
  // Only wmma has TF32 with 16 columns, and ptxas makes it of the instruction that is 4 deep.
  const bool doubled = hopper && !(factors == Type::tf32 && n == 16);
  const int block = std::min((factors == Type::tf32 ? 4 : 8) * (doubled ? 2 : 1), depth);
  for (int k = 0; k < depth; k += block) {
    for (int i = 0; i < m; ++i) {
      for (int j = 0; j < n; j += kColumns) {
        add_block(guard, block, n, &a[i * depth + k], &a_binades[i * depth + k], &b[k * n + j],
                  &b_binades[k * n + j], least_normal(k == 0 ? sum_in : sum_out), &sum[i * n + j]);
      }
    }
    const int count = m * n;
    if (sum_out == Type::f16) {
      for (int at = 0; at < count; ++at) sum[at] = from_half(narrow(sum[at], kHalf));
    } else {
      for (int at = 0; at < count; ++at) sum[at] = truncated(sum[at]);
    }
  }
}

}  // namespace adjudge::emulator
