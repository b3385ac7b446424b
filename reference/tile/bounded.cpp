#include "reference/tile/bounded.hpp"

#include <algorithm>
#include <utility>

namespace adjudge::reference::tile {
namespace {

constexpr Size kOpen = INFINITY;

/// Infinite if an element is NaN.
Size largest_of(const Sizes& sizes) {
  Size largest = 0;
  for (const Size size : sizes.elements)
    largest = std::isnan(size) ? kOpen : std::max(largest, size);
  return largest;
}

Sizes all_open(const Matrix<Real>& like) {
  return tabulate(like.rows, like.columns, [](int64_t, int64_t) { return kOpen; });
}

Bounded open(const Matrix<Real>& value) { return {value, all_open(value), all_open(value)}; }

/// The finest lowest bit, but at most 0. It is too fine for any format if an element is not an f64.
int lowest_bit_of(const Matrix<Real>& a) {
  int finest = 0;
  for (const Real& element : a.elements) {
    const double nearest = to_double(element);
    if (element != nearest) return -kNoBit;
    finest = std::min(finest, lowest_bit(nearest));
  }
  return finest;
}

/// A division may be a multiplication by the reciprocal, which is exact only for these.
bool has_powers_of_two_on_diagonal(const Matrix<Real>& t) {
  for (int64_t i = 0; i < t.rows; ++i) {
    const double pivot = to_double(t(i, i));
    if (lowest_bit(pivot) != std::ilogb(pivot)) return false;
  }
  return true;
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
  return sizes_of(inverse);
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

}  // namespace

Matrix<Real> to_real(const Matrix<double>& a) {
  return tabulate(a.rows, a.columns, [&](int64_t i, int64_t j) { return Real(a(i, j)); });
}

Sizes sizes_of(const Matrix<Real>& a) {
  return tabulate(a.rows, a.columns, [&](int64_t i, int64_t j) { return a(i, j).size(); });
}

bool is_finite(const Matrix<double>& a) {
  return std::ranges::all_of(a.elements, [](double x) { return std::isfinite(x); });
}

bool is_bounded(const Bounded& a) { return largest_of(a.error) < kOpen; }

Bounded transposed(const Bounded& a) {
  return {transposed(a.value), transposed(a.error), transposed(a.shares)};
}

Bounded lower_part(const Bounded& a, double diagonal) {
  return {lower_part(a.value, diagonal), lower_part(a.error, diagonal),
          lower_part(a.shares, diagonal)};
}

Bounded mirrored(const Bounded& a) {
  return {mirrored(a.value), mirrored(a.error), mirrored(a.shares)};
}

Bounded negated(Bounded a) {
  a.value = scaled<Real>(-1, a.value);
  return a;
}

Bounded either(Bounded a, const Bounded& b) {
  for (size_t at = 0; at < a.error.elements.size(); ++at) {
    a.error.elements[at] = std::max(a.error.elements[at], b.error.elements[at]);
    a.shares.elements[at] = std::max(a.shares.elements[at], b.shares.elements[at]);
  }
  return a;
}

Triangle::Triangle(Bounded lower) : matrix(std::move(lower)), inverse(inverse_of(matrix.value)) {}

Triangle Triangle::transposed() const {
  Triangle result = *this;
  result.matrix = tile::transposed(matrix);
  result.side = side == Side::lower ? Side::upper : Side::lower;
  result.inverse = tile::transposed(inverse);
  return result;
}

Size BoundedAlgebra::underflow(double terms, Size largest) const {
  // Each product may underflow, and so may the quotient, which the pivot then scales back. A flush
  // also takes whole operands.
  return (terms + 1 + (rounding().flushes() ? 2 * terms : 1) * largest) * rounding().underflow();
}

Bounded BoundedAlgebra::given(const Matrix<double>& a) const {
  const Matrix<Real> value = to_real(a);
  return is_finite(a) ? Bounded{value, Sizes(a.rows, a.columns), sizes_of(value)} : open(value);
}

bool BoundedAlgebra::is_exact(const Bounded& a, const Bounded& b, const Sizes& magnitude) const {
  if (largest_of(a.error) > 0 || largest_of(b.error) > 0) return false;
  const Size operand = std::max(largest_of(sizes_of(a.value)), largest_of(sizes_of(b.value)));
  // Twice over, for a sum of two such results and for a right-hand side.
  const Terms terms{.largest = 2 * std::max(largest_of(magnitude), operand),
                    .largest_operand = operand,
                    .products = 1,
                    .lowest_bit = lowest_bit_of(a.value) + lowest_bit_of(b.value)};
  return rounding_.is_exact(terms) && rounding_.holds(terms.largest, terms.lowest_bit);
}

Bounded BoundedAlgebra::sum(const Bounded& a, const Bounded& b, int64_t terms) const {
  Bounded result{a.value + b.value, a.error + b.error, a.shares + b.shares};
  if (rounding_.may_overflow(largest_of(result.shares + result.error))) return open(result.value);
  if (is_exact(a, b, result.shares)) return result;
  result.error = result.error + scaled<Size>(rounding().gamma(static_cast<double>(terms)),
                                             result.shares + result.error);
  return result;
}

Bounded BoundedAlgebra::product(const Bounded& a, const Bounded& b) const {
  Bounded result{.value = a.value * b.value};
  if (!is_bounded(a) || !is_bounded(b)) return open(result.value);
  const Sizes left = sizes_of(a.value);
  const Sizes right = sizes_of(b.value) + b.error;
  result.shares = (left + a.error) * right;
  result.error = a.error * right + left * b.error;
  if (is_exact(a, b, result.shares)) return result;
  const auto depth = static_cast<double>(a.value.columns);
  const double relative = dot_error(depth, 1);
  if (rounding_.may_overflow((1 + relative) * largest_of(result.shares))) return open(result.value);
  const Size lost =
      underflow(depth, rounding().flushes() ? largest_of(left) + largest_of(right) : 0);
  for (size_t at = 0; at < result.error.elements.size(); ++at) {
    const Size magnitude = result.shares.elements[at];
    if (magnitude > 0) result.error.elements[at] += relative * magnitude + lost;
  }
  return result;
}

Bounded BoundedAlgebra::solve(const Triangle& t, const Bounded& b) const {
  const int64_t n = b.value.rows;
  const Matrix<Real> value = tile::solve(t.matrix.value, t.side, b.value);
  if (!is_bounded(t.matrix) || !is_bounded(b) || largest_of(t.inverse) == kOpen) return open(value);
  Bounded x{value, Sizes(n, value.columns), sizes_of(value)};
  const Sizes triangle = sizes_of(t.matrix.value) + t.matrix.error;
  if (largest_of(b.error) == 0 && has_powers_of_two_on_diagonal(t.matrix.value) &&
      is_exact(t.matrix, x, triangle * x.shares)) {
    return x;
  }

  // The computed x solves a system whose triangle is off by at most `change`.
  Sizes change = t.matrix.error;
  Size reach = 0;
  for (int64_t i = 0; i < n; ++i) {
    double terms = 0;
    for (int64_t j = 0; j < n; ++j) terms += triangle(i, j) > 0 ? 1 : 0;
    for (int64_t j = 0; j < n; ++j) change(i, j) += backward_error(terms) * triangle(i, j);
    // A pivot's reciprocal must be a normal number.
    reach = std::max({reach, 4 * triangle(i, i), 4 * t.inverse(i, i)});
  }
  Sizes residual = b.error + change * x.shares;
  const Size lost =
      underflow(static_cast<double>(n),
                largest_of(triangle) + (rounding().flushes() ? largest_of(x.shares) : 0));
  for (Size& element : residual.elements) element += lost;
  x.error = propagate(t, change, residual);
  const Sizes computed = x.shares + x.error;
  reach = std::max({reach, largest_of(computed), 2 * largest_of(triangle * computed)});
  return rounding_.may_overflow(reach) ? open(value) : x;
}

/// Element (i, j) of the backward error is at most relative * sqrt(a_ii a_jj) + absolute, so a
/// shift of the diagonal by n times as much outweighs it.
Definite BoundedAlgebra::classify(const Matrix<Real>& a, Size relative, Size absolute) const {
  const auto factors_after = [&](int sign) {
    Matrix<Real> shifted = a;
    for (int64_t i = 0; i < a.rows; ++i) {
      shifted(i, i) += sign * a.rows * (Real(relative) * abs(a(i, i)) + Real(absolute));
    }
    return !cholesky(shifted).elements.back().is_nan();
  };
  if (factors_after(-1)) return Definite::yes;
  return factors_after(1) ? Definite::borderline : Definite::no;
}

/// With the computed factor as l (I + x), x + x^T + x x^T is the backward error between l^-1 and
/// l^-T. A bound of rank one on x comes first, and then stands in for the terms of second order.
Sizes BoundedAlgebra::factor_error(const Triangle& l, const Sizes& roots, Size relative,
                                   Size absolute) const {
  const int64_t n = roots.rows;
  const Sizes v = l.inverse * roots;
  const Size norm = (tile::transposed(v) * v)(0, 0);
  const Size least = *std::ranges::min_element(roots.elements);
  const Size epsilon = relative + absolute / (least * least);
  if (!(4 * epsilon * norm < 1)) return all_open(l.matrix.value);
  const Size t = 2 * epsilon / (1 + std::sqrt(1 - 4 * epsilon * norm));
  const Sizes outer = v * tile::transposed(v);
  const Sizes factor = sizes_of(l.matrix.value);
  const Sizes computed = factor + factor * lower_part(scaled(t, outer));
  Sizes backward = scaled(relative, computed * tile::transposed(computed));
  for (int64_t at = 0; at < n * n; ++at) backward.elements[at] += absolute;
  return factor *
         lower_part(
             l.inverse * backward * tile::transposed(l.inverse) + scaled(t * t * norm, outer), 0.5);
}

Factorisation BoundedAlgebra::factor(const Matrix<double>& a) const {
  const Matrix<double> lower = lower_part(a);
  const Matrix<Real> symmetric = to_real(lower);
  const Matrix<Real> value = cholesky(symmetric);
  const int64_t n = a.rows;
  if (!is_finite(lower)) return {Triangle(open(value)), Definite::no};
  Factorisation result{Triangle({value, Sizes(n, n), sizes_of(value)}), Definite::yes};
  if (n == 0) return result;

  const Sizes roots =
      tabulate(n, 1, [&](int64_t i, int64_t) { return std::sqrt(Size{std::abs(a(i, i))}); });
  const Size largest = largest_of(roots);
  const double gamma = backward_error(static_cast<double>(n));
  const Size relative = gamma < 1 ? gamma / (1 - gamma) : kOpen;
  const Size absolute = underflow(static_cast<double>(n), 2 * largest);
  const bool exists = !value.elements.back().is_nan();
  const bool in_range = !rounding_.may_overflow(2 * largest * largest);
  Bounded& l = result.l.matrix;
  if (exists && has_powers_of_two_on_diagonal(value) &&
      is_exact(l, l, roots * tile::transposed(roots))) {
    return result;
  }
  l.error =
      exists && in_range ? factor_error(result.l, roots, relative, absolute) : all_open(value);
  if (!is_bounded(l)) result.definite = classify(symmetric, relative, absolute);
  if (!in_range && result.definite == Definite::yes) result.definite = Definite::borderline;
  return result;
}

}  // namespace adjudge::reference::tile
