// The bound of a sum of products, in any order and grouping. docs/tile.md derives it.
#pragma once

#include "reference/bounds/arithmetic.hpp"
#include "reference/tile/matrix.hpp"

namespace adjudge::reference::tile {

/// Magnitudes need more range than f64 has: they are products of up to three f64 numbers.
using Size = long double;
using Sizes = Matrix<Size>;

/// What the bound needs to know of a sum.
struct Sum {
  Size magnitude = 0;           ///< The sum of its finite absolute terms.
  Size reach = 0;               ///< No intermediate is larger, in any grouping.
  Size largest_operand = 0;     ///< Of the matrix products.
  Size underflows = 0;          ///< How many it may suffer, each weighed by its later factors.
  double terms = 0;             ///< Those that are not zero. Adding a zero never rounds.
  double products = 0;          ///< The terms that come out of a matrix product.
  int factors = 1;              ///< In a term.
  int grain = 0;                ///< Every intermediate is a multiple of 2^grain.
  bool finite_operands = true;  ///< Of the matrix products.

  void operator+=(const Sum& other);
};

/// How an implementation rounds its sums of products.
class Rounding {
 public:
  Rounding(const Profile& profile, DType accumulator, DType result);

  const Arithmetic& arithmetic() const { return arithmetic_; }
  /// The relative error of a term that is rounded so many times, in a sum where `products` terms
  /// come out of a matrix product.
  double relative(double roundings, double products) const;
  bool is_exact(const Sum& sum) const;
  bool may_overflow(Size reach) const;
  /// Infinite if an intermediate may overflow.
  double bound(const Sum& sum, bool complex) const;

 private:
  Arithmetic arithmetic_;
  int operand_bits_;
  int truncation_bits_;
};

/// One matrix or scalar of a product, as its bound sees it.
struct Factor {
  Sizes sizes;       ///< |re| + |im|, or NaN for an element that is not finite.
  Size largest = 0;  ///< Of the finite ones.
  int grain = 0;  ///< Of the finest element, but at most 0, so that it also holds for a factor 1.

  Factor(const Tensor& tensor, int64_t index, const Profile& profile);
  Factor transposed() const;
};

/// Element (i, j) of scalar * a b.
Sum scaled_product(const Factor& scalar, const Factor& a, const Factor& b, int64_t i, int64_t j);
/// Element (i, j) of scalar * c.
Sum scaled_element(const Factor& scalar, const Factor& c, int64_t i, int64_t j);
/// The sum of g against a b, and against c.
Sum sum_against(const Factor& g, const Factor& a, const Factor& b, bool flushes);
Sum sum_against(const Factor& g, const Factor& c);

}  // namespace adjudge::reference::tile
