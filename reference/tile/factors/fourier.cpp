#include "reference/tile/factors/fourier.hpp"

#include <algorithm>

namespace adjudge::reference::tile {
namespace {

using Signal = std::vector<Complex<Real>>;

/// For n of 2 or more.
int64_t least_factor(int64_t n) {
  for (int64_t p = 2; p * p <= n; ++p) {
    if (n % p == 0) return p;
  }
  return n;
}

/// The roundings on the way from an input to an output, with one stage for each prime factor. In
/// the 2-norm, the errors of a direct sum of p terms may line up, which costs a factor of root p.
double stage_roundings(int64_t n, const Rounding& rounding, bool normwise) {
  const double sine_and_cosine = 2 * std::max<double>(rounding.profile().library_ulp, 2);
  double count = 0;
  for (int64_t p = 0; n > 1; n /= p) {
    p = least_factor(n);
    const auto terms = static_cast<double>(p);
    count += p == 2 ? 10 + sine_and_cosine
                    : (42 + 2 * sine_and_cosine + terms) * (normwise ? std::sqrt(terms) : 1);
  }
  return count;
}

/// Each output has fewer than 2 n terms in the stages behind it, of 8 operations each.
Size lost_to_underflow(int64_t n, const Rounding& rounding) {
  return 16 * static_cast<Size>(n - 1) * rounding.underflow();
}

/// `roots` are those of unity, for a multiple of the signal's length.
Signal transform(const Signal& x, const Signal& roots) {
  const int64_t n = std::ssize(x);
  if (n <= 1) return x;
  const int64_t radix = least_factor(n);
  const int64_t stride = std::ssize(roots) / n;
  Signal y(n);
  for (int64_t offset = 0; offset < radix; ++offset) {
    Signal part;
    for (int64_t j = offset; j < n; j += radix) part.push_back(x[j]);
    part = transform(part, roots);
    for (int64_t k = 0; k < n; ++k) {
      const Complex<Real>& term = part[k % (n / radix)];
      y[k] += offset == 0 ? term : term * roots[offset * k % n * stride];
    }
  }
  return y;
}

}  // namespace

Balls fourier(const Balls& rows, int sign, const Rounding& rounding) {
  const int64_t n = rows.columns / 2;
  const Real angle = 2 * sign * Real::pi() / std::max<int64_t>(n, 1);
  const Complex<Real> root{Real::of(mpfr_cos, angle), Real::of(mpfr_sin, angle)};
  Signal roots{{1}};
  while (std::ssize(roots) < n) roots.push_back(roots.back() * root);
  const double gamma = rounding.gamma(stage_roundings(n, rounding, false));

  Balls result(rows.rows, rows.columns);
  for (int64_t i = 0; i < rows.rows; ++i) {
    Signal x;
    Size magnitude = 0;
    Size carried = 0;
    bool is_open = false;
    for (int64_t j = 0; j < n; ++j) {
      const Ball& re = rows(i, 2 * j);
      const Ball& im = rows(i, 2 * j + 1);
      x.push_back({re.value, im.value});
      magnitude += std::hypot(re.size, im.size);
      carried += std::hypot(re.error, im.error);
      is_open = is_open || re.is_open() || im.is_open() || !is_finite(x.back());
    }
    magnitude += carried;
    Size error = carried + gamma * magnitude + (magnitude > 0 ? lost_to_underflow(n, rounding) : 0);
    if (is_open || rounding.may_overflow(2 * magnitude)) error = INFINITY;
    for (int64_t at = 0; const Complex<Real>& z : transform(x, roots)) {
      result(i, at++) = {z.re, error};
      result(i, at++) = {z.im, error};
    }
  }
  return result;
}

Size fourier_norm_bound(int64_t n, Size norm, const Rounding& rounding) {
  return rounding.gamma(stage_roundings(n, rounding, true)) * norm +
         std::sqrt(static_cast<Size>(2 * n)) * lost_to_underflow(n, rounding);
}

double fourier_work(int64_t n) {
  int64_t terms = 0;
  for (int64_t rest = n; rest > 1; rest /= least_factor(rest)) terms += least_factor(rest);
  return 4 * static_cast<double>(n) * static_cast<double>(terms);
}

}  // namespace adjudge::reference::tile
