#include "reference/tile/backward_error.hpp"

#include <algorithm>
#include <cfloat>
#include <ranges>

namespace adjudge::reference::tile {
namespace {

Matrix<Real> to_real(const Matrix<double>& a) {
  return each(a, [](double x) { return Real(x); });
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
  const Sizes ratios =
      each(residual, bound, [](const Real& r, Size most) { return r.size() / most; });
  const int64_t at = std::ranges::max_element(ratios.elements) - ratios.elements.begin();
  const auto allowed = static_cast<double>(bound.elements[at]);
  residuals_.push_back(
      {name,
       {index_, at / residual.columns, at % residual.columns},
       to_double(residual.elements[at]),
       std::isfinite(allowed) ? Expectation{.bound = allowed} : Expectation::open(0)});
}

void BackwardError::check_factor(const Matrix<double>& a, const Matrix<double>& l) {
  const int64_t n = a.rows;
  const Matrix<Real> factor = to_real(l);
  const Sizes sizes = sizes_of(l);
  const Size largest = largest_of(sizes);
  Matrix<Real> residual(n, n);
  Sizes bound(n, n);
  for (int64_t i = 0; i < n; ++i) {
    for (int64_t j = 0; j < n; ++j) {
      if (j > i ? l(i, j) != 0 : j == i && l(i, i) < 0) {
        residuals_.push_back({j > i ? "l" : "the negative part of l", {index_, i, j}, l(i, j), {}});
        return;
      }
      bound(i, j) = algebra_.underflow(j + 1, largest);
      if (j > i) continue;
      Size magnitude = 0;
      residual(i, j) = -a(i, j);
      for (int64_t k = 0; k <= j; ++k) {
        residual(i, j) += factor(i, k) * factor(j, k);
        magnitude += sizes(i, k) * sizes(j, k);
      }
      bound(i, j) += algebra_.backward_error(j + 1) * magnitude;
    }
  }
  report_worst("(l l^T - a)", residual, bound);
}

/// Each solve changes its triangle by a backward error, which the later triangles multiply.
Sizes BackwardError::allowance(const std::vector<Matrix<double>>& triangles,
                               const Matrix<double>& x) const {
  Sizes magnitude = sizes_of(x);
  Sizes error(x.rows, x.columns);
  for (const Matrix<double>& triangle : std::views::reverse(triangles)) {
    const Sizes sizes = sizes_of(triangle);
    const auto [change, lost] = algebra_.perturbation(sizes, magnitude + error);
    error = sizes * error + change * (magnitude + error);
    for (Size& element : error.elements) element += lost;
    magnitude = sizes * magnitude;
  }
  return error;
}

void BackwardError::check_solution(const std::string& name,
                                   const std::vector<Matrix<double>>& triangles,
                                   const Matrix<double>& x, const Matrix<double>& b) {
  Matrix<Real> product = to_real(x);
  for (const Matrix<double>& triangle : std::views::reverse(triangles))
    product = to_real(triangle) * product;
  report_worst(name, each(product, to_real(b), std::minus()), allowance(triangles, x));
}

void BackwardError::check_system(const Matrix<double>& a, const Matrix<double>& l,
                                 const Matrix<double>& x, const Matrix<double>& b) {
  // The factorisation's error is one in the matrix. No element of row i has more terms than l's.
  const Sizes factor = sizes_of(l);
  const Sizes solution = sizes_of(x);
  Sizes bound = algebra_.perturbation(factor, solution).change * (transposed(factor) * solution);
  const Size lost = algebra_.underflow(l.rows, largest_of(factor)) * l.rows * largest_of(solution);
  for (Size& element : bound.elements) element += lost;
  report_worst("(a x - b)", each(to_real(mirrored(a)) * to_real(x), to_real(b), std::minus()),
               bound + allowance({l, transposed(l)}, x));
}

}  // namespace adjudge::reference::tile
