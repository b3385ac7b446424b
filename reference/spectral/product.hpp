// A transmission times some inputs: its exact value, and what bounds and flags need to know of
// every order in which an implementation could multiply it out.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>

#include "reference/bounds/rounding.hpp"

namespace adjudge::reference::spectral {

struct Factors {
  /// How far the computed transmission may be off, relative to the exact one.
  double error = 0;
  /// Bounds on the size of any partial product, leaving out factors that are zero or not finite.
  double least = 1;
  double greatest = 1;
  double least_input = INFINITY;  ///< Of the same factors, less the transmission.
  int lowest_bit = 0;             ///< Of the product. Kept only while `error` is 0.
  int roundings = 0;
  int normal_roundings = 0;  ///< Those left in the normal range, where a power of two is exact.
  bool has_zero = false;
  bool has_non_finite = false;
  bool unknown = false;  ///< Rounding may move the depth by 1 or more.

  void include(double factor) {
    const double size = std::abs(factor);
    ++roundings;
    if (size == 0) {
      has_zero = true;
    } else if (!std::isfinite(size)) {
      has_non_finite = true;
    } else {
      least *= std::min(size, 1.0);
      greatest *= std::max(size, 1.0);
      least_input = std::min(least_input, size);
      if ((std::bit_cast<uint64_t>(size) << 12) != 0) ++normal_roundings;
      if (error == 0) lowest_bit += reference::lowest_bit(factor);
    }
  }
};

template <class Number>
struct Product {
  Number value;
  Factors factors;

  Product operator*(double factor) const {
    Product result{value * factor, factors};
    result.factors.include(factor);
    return result;
  }
};

}  // namespace adjudge::reference::spectral
