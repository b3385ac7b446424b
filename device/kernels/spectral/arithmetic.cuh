// The f64 arithmetic of the spectral kernels: sums that keep their rounding errors, and stores
// that notice when a number is not finite.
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
