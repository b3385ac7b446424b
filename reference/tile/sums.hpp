// The bound of a sum of products, in any order and grouping. docs/tile.md derives it.
#pragma once

#include "reference/bounds/rounding.hpp"
#include "reference/tile/matrix.hpp"

namespace adjudge::reference::tile {

using Sizes = Matrix<Size>;

/// The terms of one element of a product.
struct Dot {
  Terms terms;
  bool finite_operands = true;  ///< Of the matrix products.

  void operator+=(const Dot& other);
  /// Infinite if an intermediate may overflow.
  double bound(const Rounding& rounding, bool complex) const;
};

/// One matrix or scalar of a product, as its bound sees it.
struct Factor {
  Sizes sizes;       ///< |re| + |im|, or NaN for an element that is not finite.
  Size largest = 0;  ///< Of the finite ones.
  int lowest_bit =
      0;  ///< Of the finest element, but at most 0, so that it also holds for a factor 1.

  Factor(const Tensor& tensor, int64_t index, const Profile& profile);
  Factor transposed() const;
};

/// Element (i, j) of scalar * a b.
Dot scaled_product(const Factor& scalar, const Factor& a, const Factor& b, int64_t i, int64_t j);
/// Element (i, j) of scalar * c.
Dot scaled_element(const Factor& scalar, const Factor& c, int64_t i, int64_t j);
/// The sum of g against a b, and against c.
Dot sum_against(const Factor& g, const Factor& a, const Factor& b, bool flushes);
Dot sum_against(const Factor& g, const Factor& c);

}  // namespace adjudge::reference::tile
