// Exact matrices that carry a bound on the error of their computed counterparts, through products,
// triangular solves and the Cholesky factorisation. docs/tile.md derives each rule.
#pragma once

#include "reference/bounds/real.hpp"
#include "reference/tile/sums.hpp"

namespace adjudge::reference::tile {

struct Bounded {
  Matrix<Real> value;
  Sizes error;   ///< Infinite where the computed element may be anything.
  Sizes shares;  ///< The sum of the absolute terms of the last sum.
};

Matrix<Real> to_real(const Matrix<double>& a);
Sizes sizes_of(const Matrix<Real>& a);
bool is_finite(const Matrix<double>& a);
/// Whether no element is open.
bool is_bounded(const Bounded& a);

// These round nothing. A halving that underflows is left to the next solve or to the store.
Bounded transposed(const Bounded& a);
Bounded lower_part(const Bounded& a, double diagonal = 1);
Bounded mirrored(const Bounded& a);
Bounded negated(Bounded a);
/// One matrix that has been reached by two routes, with a bound that allows either.
Bounded either(Bounded a, const Bounded& b);

/// A triangular matrix, with what its solves need.
struct Triangle {
  Bounded matrix;
  Side side = Side::lower;
  Sizes inverse;  ///< The absolute elements of its inverse.

  explicit Triangle(Bounded lower);
  Triangle transposed() const;
};

/// Whether a factorisation in floating point must succeed, may, or cannot.
enum class Definite : uint8_t { yes, borderline, no };

struct Factorisation {
  Triangle l;
  Definite definite;
};

/// The operations that round, as an implementation of some profile does them.
class BoundedAlgebra {
 public:
  BoundedAlgebra(const Profile& profile, DType dtype) : rounding_(profile, dtype, dtype) {}

  const Rounding& rounding() const { return rounding_; }
  /// The relative backward error of an element that takes `terms` terms and a division or a root.
  double backward_error(double terms) const { return dot_error(terms, 3); }
  /// What underflow adds to it, among elements of up to this size.
  Size underflow(double terms, Size largest) const;

  Bounded given(const Matrix<double>& a) const;
  /// If both are sums of so many `terms`, they may be taken as one, in any order.
  Bounded sum(const Bounded& a, const Bounded& b, int64_t terms = 1) const;
  Bounded product(const Bounded& a, const Bounded& b) const;
  Bounded solve(const Triangle& t, const Bounded& b) const;
  /// Of the lower triangle of `a`.
  Factorisation factor(const Matrix<double>& a) const;

 private:
  /// The relative error of a sum of so many products, each of which rounds so many times.
  double dot_error(double terms, int roundings) const {
    return rounding_.relative_error(
        {.largest_operand = terms, .count = terms, .products = terms, .roundings = roundings});
  }
  bool is_exact(const Bounded& a, const Bounded& b, const Sizes& magnitude) const;
  Definite classify(const Matrix<Real>& a, Size relative, Size absolute) const;
  Sizes factor_error(const Triangle& l, const Sizes& roots, Size relative, Size absolute) const;

  Rounding rounding_;
};

}  // namespace adjudge::reference::tile
