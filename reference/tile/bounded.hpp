// Matrices of balls through products, triangular solves and the Cholesky factorisation.
// docs/tile.md derives each rule.
#pragma once

#include "reference/tile/product.hpp"

namespace adjudge::reference::tile {

Sizes sizes_of(const Matrix<double>& a);
/// Infinite if an element is NaN.
Size largest_of(const Sizes& sizes);
bool is_finite(const Matrix<double>& a);
/// Whether no element is open.
bool is_bounded(const Balls& a);
/// Exact, or open throughout if an element is not finite.
Balls given(const Matrix<double>& a);
/// The same for operands that carry errors.
Balls given(const Balls& a);
Balls opened(const Balls& a);
Matrix<Real> values_of(const Balls& a);
Sizes sizes_of(const Balls& a);
Sizes errors_of(const Balls& a);
/// One matrix that has been reached by two routes, with a bound that allows either.
inline Balls either_route(const Balls& a, const Balls& b) { return each(a, b, either); }
/// The lower triangle with half its diagonal. A halving that underflows is left to the next solve
/// or to the store.
Balls half_lower_part(const Balls& a);

/// A triangular matrix, with what its solves need.
struct Triangle {
  Balls matrix;
  Side side = Side::lower;
  Sizes inverse;  ///< Bounds the elements of the computed triangle's inverse.
  /// A computed factor is l (I + x), and this bounds x. Without it, the errors of `matrix`
  /// count one by one.
  Sizes skew;

  explicit Triangle(Balls lower);
  Triangle transposed() const;
};

/// Whether a factorisation in floating point must succeed, may, or cannot.
enum class Definite : uint8_t { yes, borderline, no };

struct Factorisation {
  Triangle l;
  Definite definite;
};

/// Of a solve.
struct SolveGradients {
  Balls triangle;
  Balls b;
};

/// The operations that round, as an implementation of some profile does them.
class BoundedAlgebra {
 public:
  BoundedAlgebra(const Profile& profile, DType dtype);

  const Rounding& rounding() const { return rounding_; }
  /// The relative backward error of an element that takes `terms` terms and a division or a root.
  double backward_error(int64_t terms) const;
  /// What underflow adds to it, among elements of up to this size.
  Size underflow(int64_t terms, Size largest) const;
  /// A computed x solves a triangle that is off by at most `change`, for a b off by `lost`.
  struct Perturbation {
    Sizes change;
    Size lost;
  };
  Perturbation perturbation(const Sizes& triangle, const Sizes& x) const;

  Balls sum(const Balls& a, const Balls& b) const;
  Balls product(const Balls& a, const Balls& b) const { return product(held(a), held(b)); }
  /// l^T g, where l is a computed factor.
  Balls transposed_product(const Triangle& l, const Balls& g) const;
  Balls solve(const Triangle& t, const Balls& b) const;
  /// Of the lower triangle of `a`.
  Factorisation factor(const Balls& a) const;

  // The adjoints, from the seed `g`, in adjoints.cpp.

  Balls cholesky_adjoint(const Triangle& l, const Balls& g) const;
  SolveGradients solve_adjoint(const Triangle& t, const Balls& b, const Balls& g) const;
  SolveGradients cholesky_solve_adjoint(const Triangle& l, const Balls& b, const Balls& g) const;
  /// Of a factor and its solution together, by the matrix that was factored.
  SolveGradients system_adjoint(const Triangle& l, const Balls& b, const Balls& g_l,
                                const Balls& g_x) const;

 private:
  Factors<Real> held(const Balls& a) const;
  Balls product(const Factors<Real>& a, const Factors<Real>& b) const;
  bool solves_exactly(const Balls& t, const Balls& x) const;
  Definite classify(const Matrix<Real>& a, Size absolute) const;
  bool bound_factor(Triangle& l, const Sizes& moved_by, Size absolute) const;

  Rounding rounding_;
  Rounding backward_;
};

}  // namespace adjudge::reference::tile
