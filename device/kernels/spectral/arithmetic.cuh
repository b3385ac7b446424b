// The f64 arithmetic of the spectral kernels: sums that keep their rounding errors, and products
// and stores that notice when a number leaves its range.
#pragma once

#include "arguments.hpp"

namespace adjudge::kernels::spectral {

class CompensatedSum {
 public:
  /// Knuth's two-sum. The intrinsics keep a product in `term` from being fused into it.
  __device__ void add(double term) {
    const double sum = __dadd_rn(sum_, term);
    const double added = sum - sum_;
    compensation_ += (sum_ - (sum - added)) + __dsub_rn(term, added);
    sum_ = sum;
  }
  /// An infinite sum has a compensation of NaN.
  __device__ double total() const { return isinf(sum_) ? sum_ : sum_ + compensation_; }

 private:
  double sum_ = 0;
  double compensation_ = 0;
};

/// Notices results below the normal range, where relative error is no longer bounded.
/// Unless `Enabled`, it is plain arithmetic.
template <bool Enabled>
class RangeWatch {
 public:
  __device__ double multiply(double a, double b) {
    const double product = a * b;
    if constexpr (Enabled) lost_ |= (fabs(product) < kMinNormal) & (a != 0) & (b != 0);
    return product;
  }
  __device__ double transmission(double depth) {
    const double value = exp(-depth);
    if constexpr (Enabled) lost_ |= value < kMinNormal;
    return value;
  }
  __device__ int flags() const { return lost_ ? kRangeLost : 0; }

 private:
  static constexpr double kMinNormal = 0x1p-1022;
  bool lost_ = false;
};

/// Rounds once. Returns the flags that this raises.
template <class T>
__device__ inline int store(T& to, double value) {
  const auto rounded = static_cast<T>(value);
  to = rounded;
  return isfinite(rounded) ? 0 : kNotFinite;
}

/// Not atomic: the element must belong to this thread.
template <class T>
__device__ inline int accumulate(T& to, double value) {
  return store(to, to + value);
}

__device__ inline void raise_flags(int* status, int flags) {
  if (flags != 0) atomicOr(status, flags);
}

}  // namespace adjudge::kernels::spectral
