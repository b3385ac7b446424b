// The f64 arithmetic of the spectral kernels: sums that keep their rounding errors, and products
// and stores that notice when a number leaves its range.
#pragma once

#include "arguments.hpp"

namespace adjudge::kernels::spectral {

/// Kahan's sum of products.
class CompensatedSum {
 public:
  __device__ void add(double a, double b) {
    const double term = fma(a, b, pending_);
    const double sum = sum_ + term;
    pending_ = term - (sum - sum_);
    sum_ = sum;
  }
  __device__ double total() const { return sum_; }

 private:
  double sum_ = 0;
  double pending_ = 0;  ///< What the sum could not take.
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
  /// For a product that is never formed on its own.
  __device__ void note(double a, double b) { multiply(a, b); }
  __device__ double transmission(double value) {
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
