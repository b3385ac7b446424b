#include "reference/tile/backward_error.hpp"

#include <algorithm>
#include <cfloat>
#include <ranges>

namespace adjudge::reference::tile {
namespace {

Sizes absolute(const Matrix<double>& a) {
  return tabulate(a.rows, a.columns, [&](int64_t i, int64_t j) { return Size{std::abs(a(i, j))}; });
}

Size largest_element(const Sizes& a) {
  return a.elements.empty() ? 0 : std::ranges::max(a.elements);
}

}  // namespace

bool BackwardError::check_outcome(const std::string& name, const Matrix<double>& result,
                                  Outcome outcome) {
  if (result.elements.empty()) return false;
  const auto found =
      std::ranges::find_if(result.elements, [](double x) { return !std::isfinite(x); });
  const bool finite = found == result.elements.end();
  const double witness = finite ? result.elements.back() : *found;
  if (outcome == Outcome::not_finite) {
    residuals_.push_back(
        {"no answer exists, and so " + name, {index_}, witness, Expectation::non_finite(NAN)});
  } else if (outcome == Outcome::finite && !finite) {
    residuals_.push_back(
        {"a finite answer exists, but " + name, {index_}, witness, {.bound = DBL_MAX}});
  }
  return finite && outcome != Outcome::not_finite;
}

void BackwardError::report_worst(const std::string& name, const Matrix<Real>& residual,
                                 const Sizes& bound) {
  const Sizes sizes = sizes_of(residual);
  size_t worst = 0;
  for (size_t at = 0; at < sizes.elements.size(); ++at) {
    if (sizes.elements[at] / bound.elements[at] > sizes.elements[worst] / bound.elements[worst])
      worst = at;
  }
  const auto at = static_cast<int64_t>(worst);
  const auto allowed = static_cast<double>(bound.elements[worst]);
  residuals_.push_back(
      {name,
       {index_, at / residual.columns, at % residual.columns},
       to_double(residual.elements[worst]),
       std::isfinite(allowed) ? Expectation{.bound = allowed} : Expectation::open(0)});
}

void BackwardError::check_factor(const Matrix<double>& a, const Matrix<double>& l) {
  const int64_t n = a.rows;
  const Matrix<Real> factor = to_real(l);
  const Sizes sizes = absolute(l);
  const Size largest = largest_element(sizes);
  Matrix<Real> residual(n, n);
  Sizes bound(n, n);
  for (int64_t i = 0; i < n; ++i) {
    for (int64_t j = 0; j < n; ++j) {
      if (j > i ? l(i, j) != 0 : j == i && l(i, i) < 0) {
        residuals_.push_back({j > i ? "l" : "the negative part of l", {index_, i, j}, l(i, j), {}});
        return;
      }
      const auto terms = static_cast<double>(j + 1);
      bound(i, j) = algebra_.underflow(terms, largest);
      if (j > i) continue;
      Size magnitude = 0;
      residual(i, j) = -a(i, j);
      for (int64_t k = 0; k <= j; ++k) {
        residual(i, j) += factor(i, k) * factor(j, k);
        magnitude += sizes(i, k) * sizes(j, k);
      }
      bound(i, j) += algebra_.backward_error(terms) * magnitude;
    }
  }
  report_worst("(l l^T - a)", residual, bound);
}

/// Each stage, a solve or the factorisation, changes the triangles by a backward error.
Sizes BackwardError::allowance(const std::vector<Matrix<double>>& triangles,
                               const Matrix<double>& x, int stages) const {
  const auto n = static_cast<double>(x.rows);
  const double relative = gamma(stages, algebra_.backward_error(n));
  Sizes magnitude = absolute(x);
  // The factorisation's underflow is an error in the matrix, and x scales that.
  const bool factored = stages > std::ssize(triangles);
  const Size carried =
      factored || algebra_.rounding().flushes() ? 1 + n * largest_element(magnitude) : 1;
  Size lost = 0;
  for (const Matrix<double>& triangle : std::views::reverse(triangles)) {
    const Sizes sizes = absolute(triangle);
    const Size largest = largest_element(sizes);
    lost = lost * (1 + n * largest) + carried * algebra_.underflow(n, largest);
    magnitude = sizes * magnitude;
  }
  for (Size& element : magnitude.elements) element = relative * element + (1 + relative) * lost;
  return magnitude;
}

void BackwardError::check_solution(const std::string& name,
                                   const std::vector<Matrix<double>>& triangles,
                                   const Matrix<double>& x, const Matrix<double>& b) {
  Matrix<Real> product = to_real(x);
  for (const Matrix<double>& triangle : std::views::reverse(triangles))
    product = to_real(triangle) * product;
  report_worst(name, product + scaled<Real>(-1, to_real(b)),
               allowance(triangles, x, static_cast<int>(triangles.size())));
}

void BackwardError::check_system(const Matrix<double>& a, const Matrix<double>& l,
                                 const Matrix<double>& x, const Matrix<double>& b) {
  report_worst("(a x - b)", to_real(mirrored(a)) * to_real(x) + scaled<Real>(-1, to_real(b)),
               allowance({l, transposed(l)}, x, 3));
}

}  // namespace adjudge::reference::tile
