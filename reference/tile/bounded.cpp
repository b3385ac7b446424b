#include "reference/tile/bounded.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace adjudge::reference::tile {
namespace {

constexpr Size kOpen = INFINITY;

Balls with_errors(const Balls& a, const Sizes& errors) {
  return each(a, errors, [](const Ball& x, Size error) { return Ball(x.value, error); });
}

Balls exactly(const Matrix<Real>& a) {
  return each(a, [](const Real& x) { return Ball(x); });
}

/// Column j of the inverse of a lower triangle starts at row j.
Sizes inverse_of(const Matrix<Real>& l) {
  Matrix<Real> inverse(l.rows, l.rows);
  for (int64_t j = 0; j < l.rows; ++j) {
    for (int64_t i = j; i < l.rows; ++i) {
      Real rest = i == j ? 1 : 0;
      for (int64_t k = j; k < i; ++k) rest -= l(i, k) * inverse(k, j);
      inverse(i, j) = rest / l(i, i);
    }
  }
  return each(inverse, std::mem_fn(&Real::size));
}

/// Bounds (I + x)^-1 b, for any lower triangle x within `skew`.
Sizes unskewed(const Sizes& skew, const Sizes& b) {
  const auto worst = [&](int64_t i, int64_t j) { return (i == j ? 1 : 0) - skew(i, j); };
  return solve(tabulate(b.rows, b.rows, worst), Side::lower, b);
}

/// The least d with d = |t^-1| (r + e d), by substitution: e is a triangle like t.
Sizes propagate(const Triangle& t, const Sizes& e, Sizes r) {
  const int64_t n = e.rows;
  const auto nth = [&](int64_t step) { return t.side == Side::lower ? step : n - 1 - step; };
  Sizes d(n, r.columns);
  for (int64_t step = 0; step < n; ++step) {
    const int64_t i = nth(step);
    const Size feedback = t.inverse(i, i) * e(i, i);
    for (int64_t column = 0; column < r.columns; ++column) {
      Size from_earlier = 0;
      for (int64_t earlier = 0; earlier < step; ++earlier) {
        r(i, column) += e(i, nth(earlier)) * d(nth(earlier), column);
        from_earlier += t.inverse(i, nth(earlier)) * r(nth(earlier), column);
      }
      d(i, column) =
          feedback < 1 ? (from_earlier + t.inverse(i, i) * r(i, column)) / (1 - feedback) : kOpen;
      r(i, column) += e(i, i) * d(i, column);
    }
  }
  return d;
}

/// A backward error also moves the roundings of the right-hand side onto the terms.
Profile for_backward_errors(Profile profile) {
  profile.summation_depth = 2 * std::min(profile.summation_depth, INT32_MAX / 2);
  profile.compensated_sums = false;
  return profile;
}

}  // namespace

Matrix<Real> values_of(const Balls& a) { return each(a, std::mem_fn(&Ball::value)); }
Sizes sizes_of(const Balls& a) { return each(a, std::mem_fn(&Ball::size)); }
Sizes errors_of(const Balls& a) { return each(a, std::mem_fn(&Ball::error)); }

Balls opened(const Balls& a) {
  return each(a, [](const Ball& x) { return Ball::open(x.value); });
}

Sizes sizes_of(const Matrix<double>& a) {
  return each(a, [](double x) { return Size{std::abs(x)}; });
}

Size largest_of(const Sizes& sizes) {
  Size largest = 0;
  for (const Size size : sizes.elements)
    largest = std::isnan(size) ? kOpen : std::max(largest, size);
  return largest;
}

bool is_finite(const Matrix<double>& a) { return largest_of(sizes_of(a)) < kOpen; }
bool is_bounded(const Balls& a) { return std::ranges::none_of(a.elements, &Ball::is_open); }

Balls given(const Matrix<double>& a) {
  const Size error = is_finite(a) ? 0 : kOpen;
  return each(a, [&](double x) { return Ball(x, error); });
}

Balls given(const Balls& a) {
  const auto is_number = [](const Ball& x) { return !x.is_open() && x.value.is_finite(); };
  return std::ranges::all_of(a.elements, is_number) ? with_errors(a, errors_of(a)) : opened(a);
}

Balls half_lower_part(const Balls& a) {
  Balls result = lower_part(a);
  for (int64_t i = 0; i < a.rows; ++i) {
    result(i, i) = {a(i, i).value / 2, a(i, i).is_open() ? INFINITY : a(i, i).error / 2};
    result(i, i).sum.magnitude = a(i, i).sum.magnitude / 2;
  }
  return result;
}

Triangle::Triangle(Balls lower)
    : matrix(std::move(lower)), inverse(inverse_of(values_of(matrix))) {}

Triangle Triangle::transposed() const {
  Triangle result = *this;
  result.matrix = tile::transposed(matrix);
  result.side = side == Side::lower ? Side::upper : Side::lower;
  result.inverse = tile::transposed(inverse);
  result.skew = tile::transposed(skew);
  return result;
}

BoundedAlgebra::BoundedAlgebra(const Profile& profile, DType dtype)
    : rounding_(profile, dtype, dtype), backward_(for_backward_errors(profile), dtype, dtype) {}

double BoundedAlgebra::backward_error(int64_t terms) const {
  // A division may be a multiplication by the reciprocal.
  const auto count = static_cast<double>(terms);
  return backward_.relative_error(
      {.largest_operand = count, .count = count, .products = count, .roundings = 3});
}

Size BoundedAlgebra::underflow(int64_t terms, Size largest) const {
  // Each product may underflow, and so may the quotient, which the pivot then scales back. A flush
  // also takes whole operands.
  return (terms + 1 + (rounding_.flushes() ? 2 * terms : 1) * largest) * rounding_.underflow();
}

BoundedAlgebra::Perturbation BoundedAlgebra::perturbation(const Sizes& triangle,
                                                          const Sizes& x) const {
  Sizes change = triangle;
  for (int64_t i = 0; i < change.rows; ++i) {
    const std::span row(&change(i, 0), change.columns);
    const double relative = backward_error(change.columns - std::ranges::count(row, 0));
    for (Size& size : row) size *= relative;
  }
  return {change,
          underflow(x.rows, largest_of(triangle) + (rounding_.flushes() ? largest_of(x) : 0))};
}

Balls BoundedAlgebra::sum(const Balls& a, const Balls& b) const {
  return each(a, b, [&](const Ball& x, const Ball& y) { return rounding_.add(x, y); });
}

Balls BoundedAlgebra::product(const Factors<Real>& a, const Factors<Real>& b) const {
  const Balls result = each(Product<Real>{a, b}.out(),
                            [&](const Dot<Real>& dot) { return ball_of(dot, rounding_); });
  return is_bounded(result) ? result : opened(result);
}

/// An input may be flushed on its way in.
Factors<Real> BoundedAlgebra::held(const Balls& a) const {
  return each(a, [&](const Ball& x) {
    return factor_of(x.error == 0 ? rounding_.convert(x) : x, rounding_);
  });
}

Balls BoundedAlgebra::transposed_product(const Triangle& l, const Balls& g) const {
  Factors<Real> upper = held(transposed(l.matrix));
  if (l.skew.elements.empty()) return product(upper, held(g));
  // The factor's error acts on the product, as x^T (l^T g), and so shares in its cancellation.
  for (Factor<Real>& x : upper.elements) x = {x.value, x.size, 0, -kNoBit};
  const Balls p = product(upper, held(g));
  return with_errors(p, errors_of(p) + transposed(l.skew) * sizes_of(p));
}

/// Whether every intermediate of t x, and of its difference from a right-hand side, is exact. Only
/// powers of two have exact reciprocals.
bool BoundedAlgebra::solves_exactly(const Balls& t, const Balls& x) const {
  for (int64_t i = 0; i < t.rows; ++i) {
    if (!t(i, i).value.is_power_of_two()) return false;
  }
  if (largest_of(errors_of(t)) > 0) return false;
  const Dots<Real> dots = Product<Real>{factors_of(t, rounding_), factors_of(x, rounding_)}.out();
  return std::ranges::all_of(dots.elements, [&](Dot<Real> dot) {
    dot.terms.largest *= 2;
    return rounding_.is_exact(dot.terms) &&
           rounding_.holds(dot.terms.largest, dot.terms.lowest_bit);
  });
}

Balls BoundedAlgebra::solve(const Triangle& t, const Balls& b) const {
  Balls x = exactly(tile::solve(values_of(t.matrix), t.side, values_of(b)));
  if (!is_bounded(t.matrix) || !is_bounded(b) || largest_of(t.inverse) == kOpen) return opened(x);
  Sizes residual = errors_of(b);
  if (largest_of(residual) == 0 && solves_exactly(t.matrix, x)) return x;

  // A factor's error acts after a solve with l, and before one with its transpose.
  Sizes moved(x.rows, x.columns);
  if (!t.skew.elements.empty()) {
    if (t.side == Side::lower) moved = unskewed(t.skew, t.skew * sizes_of(x));
    if (t.side == Side::upper) residual = residual + t.skew * sizes_of(b);
  }
  const Sizes triangle = sizes_of(t.matrix) + errors_of(t.matrix);
  const Sizes start = sizes_of(x) + moved;
  auto [change, lost] = perturbation(triangle, start);
  if (t.skew.elements.empty()) change = change + errors_of(t.matrix);
  residual = residual + change * start;
  for (Size& element : residual.elements) element += lost;
  const Sizes errors = moved + propagate(t, change, residual);

  const Sizes computed = sizes_of(x) + errors;
  Size largest = std::max(largest_of(computed), 2 * largest_of(triangle * computed));
  // A pivot's reciprocal must be a normal number.
  for (int64_t i = 0; i < x.rows; ++i)
    largest = std::max({largest, 4 * triangle(i, i), 4 * t.inverse(i, i)});
  return rounding_.may_overflow(largest) ? opened(x) : with_errors(x, errors);
}

/// Element (i, j) of the backward error is at most relative * sqrt(a_ii a_jj) + absolute, so a
/// shift of the diagonal by n times as much outweighs it.
Definite BoundedAlgebra::classify(const Matrix<Real>& a, Size absolute) const {
  const double gamma = backward_error(a.rows);
  const Real relative = gamma < 1 ? gamma / (1 - gamma) : INFINITY;
  const auto factors_after = [&](int sign) {
    Matrix<Real> shifted = a;
    for (int64_t i = 0; i < a.rows; ++i)
      shifted(i, i) += sign * a.rows * (relative * abs(a(i, i)) + Real(absolute));
    return !cholesky(shifted).elements.back().is_nan();
  };
  if (factors_after(-1)) return Definite::yes;
  return factors_after(1) ? Definite::borderline : Definite::no;
}

/// With the computed factor as l (I + x), x + x^T + x x^T is the backward error between l^-1 and
/// l^-T. Each column of it needs only the earlier ones. False if a pivot may not be positive.
bool BoundedAlgebra::bound_factor(Triangle& l, const Sizes& moved_by, Size absolute) const {
  const Sizes size = sizes_of(l.matrix);
  const int64_t n = size.rows;
  Sizes backward(n, n);
  Sizes x(n, n);
  Sizes error(n, n);
  const auto rows = [](const Sizes& p, int64_t i, const Sizes& q, int64_t j, int64_t count) {
    return std::inner_product(&p(i, 0), &p(i, 0) + count, &q(j, 0), Size{0});
  };
  for (int64_t j = 0; j < n; ++j) {
    const double gamma = backward_error(j + 1);
    if (!(gamma < 1)) return false;
    for (int64_t i = j; i < n; ++i) {
      // The errors of the earlier products count again in the last, which makes up the sum.
      const Size moved =
          rows(error, i, size, j, j) + rows(size, i, error, j, j) + rows(error, i, error, j, j);
      backward(i, j) = backward(j, i) =
          (gamma * (rows(size, i, size, j, j + 1) + 2 * moved) + absolute + moved_by(i, j)) /
          (1 - gamma);
    }
    const Sizes half =
        tabulate(1, n, [&](int64_t, int64_t i) { return rows(backward, i, l.inverse, j, j + 1); });
    Sizes column(1, n);
    for (int64_t i = j; i < n; ++i) {
      const Size rest = rows(l.inverse, i, half, 0, i + 1) + rows(x, i, x, j, j);
      if (i == j && !(rest < 1)) return false;
      column(0, i) = x(i, j) = rest / (i == j ? 1 + std::sqrt(1 - rest) : 1 - x(j, j));
      error(i, j) = rows(size, i, column, 0, i + 1);
    }
  }
  l.matrix = with_errors(l.matrix, error);
  l.inverse = unskewed(x, l.inverse);
  l.skew = std::move(x);
  return true;
}

Factorisation BoundedAlgebra::factor(const Balls& a) const {
  const Balls lower = given(lower_part(a));
  const Sizes errors = errors_of(lower);
  Triangle l(exactly(cholesky(values_of(lower))));
  if (a.rows == 0) return {l, Definite::yes};
  const bool exists = is_bounded(lower) && l.matrix.elements.back().value.is_finite();
  if (exists && largest_of(errors) == 0 && solves_exactly(l.matrix, transposed(l.matrix)))
    return {l, Definite::yes};

  Size largest = 0;
  for (int64_t i = 0; i < a.rows; ++i) largest = std::max(largest, lower(i, i).size);
  const Size absolute = underflow(a.rows, 2 * std::sqrt(largest));
  const bool in_range = !rounding_.may_overflow(2 * largest);
  if (exists && in_range && bound_factor(l, errors, absolute)) return {l, Definite::yes};
  l.matrix = opened(l.matrix);
  if (is_bounded(lower) && largest_of(errors) > 0) return {l, Definite::borderline};
  const Definite definite = is_bounded(lower) ? classify(values_of(lower), absolute) : Definite::no;
  return {l, in_range ? definite : std::max(definite, Definite::borderline)};
}

}  // namespace adjudge::reference::tile
