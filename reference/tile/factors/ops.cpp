#include "reference/tile/factors/ops.hpp"

#include <algorithm>
#include <memory>

#include "core/ops/tile/factors.hpp"
#include "reference/tile/backward_error.hpp"
#include "reference/tile/batch.hpp"
#include "reference/tile/factors/elimination.hpp"
#include "reference/tile/factors/fourier.hpp"

namespace adjudge::reference::tile {
namespace {

using namespace adjudge::tile;

/// With more sequences of pivots than this, a gradient is open.
constexpr size_t kMostSequences = 32;

/// The steps that the result `pivots` encodes, as far as it is a valid one.
Pivots decoded(Method method, const Matrix<double>& codes) {
  Pivots pivots;
  for (int64_t k = 0; k < codes.rows; k += pivots.back().size) {
    const auto code = static_cast<int64_t>(codes(k, 0));
    const bool is_pair = method == Method::ldlt && code < 0;
    const Pivot pivot = is_pair ? Pivot{-code - 1, 2} : Pivot{code};
    const int64_t last = k + pivot.size - 1;
    if (pivot.row < last || pivot.row >= codes.rows || codes(last, 0) != codes(k, 0)) break;
    pivots.push_back(pivot);
  }
  return pivots;
}

class PivotedReference {
 public:
  PivotedReference(Case c, const Profile& profile)
      : case_(std::move(c)),
        method_(case_.op == kLu ? Method::lu : Method::ldlt),
        n_(case_.input("a").extent(1)),
        algebra_(profile, case_.input("a").dtype()) {}

  /// With the pivots that `got` shows, where they are allowed.
  Expected forward(const Outputs* got) const {
    Expected expected = blank();
    for_each_matrix(case_, [&](int64_t index) {
      const Matrix<double> codes =
          got != nullptr ? matrix_of(got->outputs.at("pivots"), index) : Matrix<double>();
      const Pivoted pivoted = factor(index, [&](int64_t row, const Pivots& allowed) -> size_t {
        if (got == nullptr) return 0;
        const auto found =
            std::ranges::find(allowed, static_cast<int64_t>(codes(row, 0)), &Pivot::code);
        return found == allowed.end() ? 0 : found - allowed.begin();
      });
      expect_matrix(expected.outputs.at("factors"), index, pivoted.factors, algebra_.rounding(), 1);
      ExpectedTensor& pivots = expected.outputs.at("pivots");
      int64_t at = index * n_;
      for (const Pivot& pivot : pivoted.pivots) {
        for (int64_t row = 0; row < pivot.size; ++row)
          pivots[at++] = Expectation::integer(pivot.code());
      }
      while (at < (index + 1) * n_) pivots[at++] = Expectation::open(0);
      expected.outputs.at("info")[index] =
          pivoted.info ? Expectation::integer(*pivoted.info) : Expectation::open(0);
    });
    return expected;
  }

  /// A gradient does not show its pivots, so that of any allowed sequence passes.
  Expected adjoint() const {
    Expected expected = blank();
    if (!expected.grads.contains("a")) return expected;
    const Tensor seed = seed_of(case_, "factors");
    for_each_matrix(case_, [&](int64_t index) {
      const std::vector<Pivoted> all = every_sequence(index);
      const auto expect_gradient = [&](ExpectedTensor& to, int64_t at, const Pivoted& pivoted) {
        const Balls g = each(matrix_of(seed, index), [](double x) { return Ball(x); });
        const Balls da = elimination_adjoint(algebra_, pivoted, g);
        expect_matrix(to, at, all.size() > kMostSequences ? opened(da) : da, algebra_.rounding(),
                      1);
      };
      expect_gradient(expected.grads.at("a"), index, all.front());
      if (all.size() == 1 || all.size() > kMostSequences) return;
      Choice& choice = expected.choices.emplace_back();
      for (int64_t at = 0; at < n_ * n_; ++at)
        choice.elements.push_back({true, "a", index * n_ * n_ + at});
      for (const Pivoted& other : std::span(all).subspan(1)) {
        ExpectedTensor answer({case_.input("a").dtype(), {n_, n_}});
        expect_gradient(answer, 0, other);
        std::vector<Expectation>& values = choice.answers.emplace_back().values;
        answer.read([&](int64_t, const Expectation& e) { values.push_back(e); });
      }
    });
    return expected;
  }

  /// These hold at any condition.
  std::vector<Residual> residuals(const Outputs& got) const {
    std::vector<Residual> found;
    for_each_matrix(case_, [&](int64_t index) { check(got.outputs, index, found); });
    return found;
  }

 private:
  Expected blank() const {
    Expected expected = blank_expectation(case_);
    expected.placing = Placing::at_size("N", n_);
    return expected;
  }

  Matrix<double> matrix(int64_t index) const {
    const Matrix<double> a = matrix_of(case_.input("a"), index);
    return method_ == Method::lu ? a : mirrored(a);
  }

  Pivoted factor(int64_t index, const PickPivot& pick) const {
    return eliminate(algebra_, method_, given(matrix(index)), pick);
  }

  /// It stops at one more than kMostSequences.
  std::vector<Pivoted> every_sequence(int64_t index) const {
    std::vector<Pivoted> all;
    std::vector<std::vector<size_t>> paths{{}};
    while (all.size() < paths.size() && all.size() <= kMostSequences) {
      std::vector<size_t> path = paths[all.size()];
      size_t turn = 0;
      all.push_back(factor(index, [&](int64_t, const Pivots& allowed) {
        if (turn == path.size()) {
          for (size_t other = 1; other < allowed.size(); ++other)
            paths.emplace_back(path).push_back(other);
          path.push_back(0);
        }
        return path[turn++];
      }));
    }
    return all;
  }

  void check(const TensorMap& outputs, int64_t index, std::vector<Residual>& found) const {
    const Matrix<double> a = matrix(index);
    if (!is_finite(a)) return;
    const auto require = [&](const char* name, double got, const Expectation& e) {
      found.push_back({name, {index}, got, e, false});
    };
    const Pivots pivots = decoded(method_, matrix_of(outputs.at("pivots"), index));
    int64_t rows = 0;
    for (const Pivot& pivot : pivots) rows += pivot.size;
    if (rows < n_) {
      require("the rows that have a valid pivot", static_cast<double>(rows),
              Expectation::integer(n_));
      return;
    }
    const auto is_moderate = [](double x) { return x == 0 || std::abs(std::ilogb(x)) < 20; };
    const bool must_finish = n_ <= 64 && std::ranges::all_of(a.elements, is_moderate);
    const Matrix<double> factors = matrix_of(outputs.at("factors"), index);
    BackwardError backward(algebra_, index, found);
    if (!backward.check_outcome("factors", factors,
                                must_finish ? Outcome::finite : Outcome::either))
      return;

    const auto [l, rest] = unpacked(method_, factors, pivots);
    int64_t info = 0;
    Sizes solving(n_, n_);
    for (int64_t k = 0; const Pivot& pivot : pivots) {
      if (info == 0 && pivot.size == 1 && rest(k, k) == 0) info = k + 1;
      if (pivot.size == 2) solving(k, k) = solving(k + 1, k + 1) = 1;
      k += pivot.size;
    }
    require("info, by the factors", outputs.at("info").at(index), Expectation::integer(info));
    if (method_ == Method::lu) {
      require("the largest of l", static_cast<double>(largest_of(sizes_of(l))),
              {.value = 1, .bound = algebra_.rounding().gamma(6)});
    }
    check_product(backward, a, l, rest, order_of(pivots, n_), solving);
  }

  /// `solving` has ones on its diagonal in the rows of 2 x 2 pivots.
  void check_product(BackwardError& backward, const Matrix<double>& a, const Matrix<double>& l,
                     const Matrix<double>& rest, const std::vector<int64_t>& order,
                     const Sizes& solving) const {
    const bool symmetric = method_ == Method::ldlt;
    const Matrix<Real> left = values_of(given(l));
    Matrix<Real> product = left * values_of(given(rest));
    Sizes right = sizes_of(rest);
    if (symmetric) {
      product = product * transposed(left);
      right = right * transposed(sizes_of(l));
    }
    const Sizes magnitude = sizes_of(l) * right;
    const Sizes of_pairs = sizes_of(l) * solving * right;
    if (algebra_.rounding().may_overflow(4 * largest_of(magnitude))) return;
    const Size lost = n_ * largest_of(sizes_of(l)) * algebra_.underflow(2, 4 * largest_of(right));
    const Matrix<Real> residual = tabulate(n_, n_, [&](int64_t i, int64_t j) {
      return product(i, j) - a(order[i], symmetric ? order[j] : j);
    });
    const Sizes bound = tabulate(n_, n_, [&](int64_t i, int64_t j) {
      return algebra_.backward_error(std::min(i, j) + (symmetric ? 4 : 1)) * magnitude(i, j) +
             algebra_.rounding().gamma(kPairRoundings) * of_pairs(i, j) + lost;
    });
    backward.report_worst(symmetric ? "(l d l^T - p a p^T)" : "(l u - p a)", residual, bound);
  }

  Case case_;
  Method method_;
  int64_t n_;
  BoundedAlgebra algebra_;
};

Expected expect_pivoted(const Case& c, const Profile& profile) {
  const bool forward = c.direction() == Direction::forward;
  require_affordable(c, std::pow(c.input("a").extent(1), 3) * (forward ? 4 : 8));
  const auto reference = std::make_shared<const PivotedReference>(c, profile);
  if (!forward) return reference->adjoint();
  Expected expected = reference->forward(nullptr);
  expected.given = [reference,
                    shape = signature_of(c).outputs.at("pivots").shape](const Outputs& got) {
    const auto pivots = got.outputs.find("pivots");
    const bool shows = pivots != got.outputs.end() && pivots->second.shape() == shape;
    Expected chosen = reference->forward(shows ? &got : nullptr);
    chosen.residuals = [reference](const Outputs& all) { return reference->residuals(all); };
    return chosen;
  };
  return expected;
}

Balls row_of(const Tensor& tensor, int64_t index) {
  const int64_t width = 2 * tensor.extent(1);
  return tabulate(1, width, [&](int64_t, int64_t j) { return Ball(tensor.at(index * width + j)); });
}

Residual norm_of_error(const Balls& exact, const Balls& got, int64_t index,
                       const Rounding& rounding) {
  Size error = 0;
  Size norm = 0;
  for (int64_t j = 0; j < exact.columns; ++j) {
    error = std::hypot(error, (got(0, j).value - exact(0, j).value).size());
    norm = std::hypot(norm, exact(0, j).size);
  }
  const Size bound = fourier_norm_bound(exact.columns / 2, norm, rounding);
  return {"the 2-norm of the error",
          {index},
          static_cast<double>(error),
          {.bound = static_cast<double>(bound)}};
}

Expected expect_fourier(const Case& c, const Profile& profile) {
  const bool forward = c.direction() == Direction::forward;
  const int64_t n = c.input("a").extent(1);
  require_affordable(c, fourier_work(n));
  Expected expected = blank_expectation(c);
  expected.placing = Placing::at_size("N", n);
  ExpectedTensor* result = expected.tensor_of({!forward, forward ? "out" : "a"});
  if (result == nullptr || n == 0) return expected;

  const DType dtype = scalar_type(c.input("a").dtype());
  const Rounding rounding(profile, dtype, dtype);
  const Tensor from = forward ? c.input("a") : seed_of(c, "out");
  const auto spectra = std::make_shared<std::map<int64_t, Balls>>();
  for_each_matrix(c, [&](int64_t index) {
    Balls row = fourier(row_of(from, index), (c.op == kFft) == forward ? -1 : 1, rounding);
    expect_matrix(*result, index, row, rounding, 1);
    if (forward && is_bounded(row)) spectra->emplace(index, std::move(row));
  });
  expected.residuals = [spectra, rounding](const Outputs& got) {
    std::vector<Residual> norms;
    for (const auto& [index, row] : *spectra)
      norms.push_back(norm_of_error(row, row_of(got.outputs.at("out"), index), index, rounding));
    return norms;
  };
  return expected;
}

}  // namespace

void add_factor_references(References& references) {
  for (const char* op : kPivoted) references.emplace(op, expect_pivoted);
  for (const char* op : kTransforms) references.emplace(op, expect_fourier);
}

}  // namespace adjudge::reference::tile
