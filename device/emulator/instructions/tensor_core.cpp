#include "device/emulator/instructions/tensor_core.hpp"

#include <cstring>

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

using FloatRow = float __attribute__((vector_size(4 * kColumns)));
using IntegerRow = int32_t __attribute__((vector_size(4 * kColumns)));

/// Where the terms are aligned within 2 to plus or minus this, no scaling leaves the normal
/// numbers.
constexpr int32_t kSafeExponent = 100;
constexpr int32_t kZeroExponent = -1000;
constexpr int32_t kInfiniteExponent = 2000;

/// As `binade`, but the exponent itself.
void find_exponents(const float* values, int count, int32_t least, int32_t* __restrict exponents) {
  for (int i = 0; i < count; ++i) {
    const int32_t size = std::bit_cast<int32_t>(values[i]) & INT32_MAX;
    const int32_t finite = size == 0 ? kZeroExponent : std::max((size >> 23) - 127, least);
    exponents[i] = size >= 0x7F800000 ? kInfiniteExponent : finite;
  }
}

}  // namespace

// A product of two factors is exact in f32, and 9 aligned terms fit 32 bits.
template <int kDepth>
bool add_products_in_f32(Type factors, const float* a, const float* b, float* sum) {
  constexpr int kRows = 16, kGuardBits = 24;
  FloatRow b_rows[kDepth];
  for (int k = 0; k < kDepth; ++k) {
    for (int j = 0; j < kColumns; ++j) b_rows[k][j] = b[j * kDepth + k];
  }
  int32_t a_exponents[kRows * kDepth];
  IntegerRow b_exponents[kDepth], sum_exponents[kRows], alignments[kRows], unsafe{};
  const int32_t least = factors == Type::f16 ? -14 : -126;
  find_exponents(a, kRows * kDepth, least, a_exponents);
  find_exponents(reinterpret_cast<float*>(b_rows), kDepth * kColumns, least,
                 reinterpret_cast<int32_t*>(b_exponents));
  find_exponents(sum, kRows * kColumns, -126, reinterpret_cast<int32_t*>(sum_exponents));
  for (int i = 0; i < kRows; ++i) {
    IntegerRow largest = sum_exponents[i];
    for (int k = 0; k < kDepth; ++k) {
      const IntegerRow exponent = b_exponents[k] + a_exponents[i * kDepth + k];
      largest = exponent > largest ? exponent : largest;
    }
    alignments[i] = largest < kZeroExponent / 2 ? 0 : largest;
    unsafe |= (alignments[i] > kSafeExponent) | (alignments[i] < -kSafeExponent);
  }
  int32_t any = 0;
  for (int j = 0; j < kColumns; ++j) any |= unsafe[j];
  if (any != 0) return false;

  for (int i = 0; i < kRows; ++i) {
    const IntegerRow largest = alignments[i];
    const auto scale = FloatRow((127 + kGuardBits - largest) << 23);
    FloatRow row;
    std::memcpy(&row, sum + i * kColumns, sizeof row);
    IntegerRow total = __builtin_convertvector(row * scale, IntegerRow);
    for (int k = 0; k < kDepth; ++k)
      total += __builtin_convertvector(b_rows[k] * a[i * kDepth + k] * scale, IntegerRow);
    const FloatRow nearest = __builtin_convertvector(total, FloatRow);
    const IntegerRow error = __builtin_convertvector(nearest, IntegerRow) - total;
    const IntegerRow is_beyond = total < 0 ? error < 0 : error > 0;
    row = FloatRow(IntegerRow(nearest) + is_beyond) * FloatRow((127 - kGuardBits + largest) << 23);
    std::memcpy(sum + i * kColumns, &row, sizeof row);
  }
  return true;
}
template bool add_products_in_f32<4>(Type, const float*, const float*, float*);
template bool add_products_in_f32<8>(Type, const float*, const float*, float*);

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
