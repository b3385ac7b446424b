// Gaussian elimination with pivoting, on balls. docs/factors.md derives the bounds.
#pragma once

#include <optional>
#include <utility>

#include "reference/tile/bounded.hpp"

namespace adjudge::reference::tile {

enum class Method : uint8_t { lu, ldlt };

/// One step: `row` changes places with the last row of a diagonal block of this size.
struct Pivot {
  int64_t row = 0;
  int64_t size = 1;

  bool operator==(const Pivot&) const = default;
  /// What the result `pivots` holds in each row of the block.
  int64_t code() const { return size == 1 ? row : -row - 1; }
};
using Pivots = std::vector<Pivot>;

/// Picks one of the pivots that rounding or a tie allows at a row, by its index. The first is that
/// of exact arithmetic.
using PickPivot = std::function<size_t(int64_t row, const Pivots& allowed)>;

struct Pivoted {
  Method method;
  /// Packed. They are open throughout if a pivot may or may not be zero before the last.
  Balls factors;
  Pivots pivots;                ///< As far as they are known.
  std::optional<int64_t> info;  ///< Empty if rounding decides it.
};

/// Method::ldlt reads the lower triangle.
Pivoted eliminate(const BoundedAlgebra& algebra, Method method, const Balls& a,
                  const PickPivot& pick);
/// With the pivots held fixed.
Balls elimination_adjoint(const BoundedAlgebra& algebra, const Pivoted& pivoted, const Balls& g);

/// The roundings that a solve with a 2 x 2 pivot and its update count as, by any usual formula.
inline constexpr double kPairRoundings = 56;

/// Which row of the matrix each row of the factors comes from.
std::vector<int64_t> order_of(const Pivots& pivots, int64_t n);

/// l, with its ones, and u or d.
template <class T>
std::pair<Matrix<T>, Matrix<T>> unpacked(Method method, const Matrix<T>& factors,
                                         const Pivots& pivots) {
  Matrix<T> l = lower_part(factors);
  Matrix<T> rest(l.rows, l.rows);
  if (method == Method::lu) rest = transposed(lower_part(transposed(factors)));
  for (int64_t k = 0; const Pivot& pivot : pivots) {
    if (pivot.size == 2) rest(k, k + 1) = rest(k + 1, k) = std::exchange(l(k + 1, k), T{});
    for (const int64_t end = k + pivot.size; k < end; ++k)
      rest(k, k) = std::exchange(l(k, k), T{1});
  }
  return {l, rest};
}

}  // namespace adjudge::reference::tile
