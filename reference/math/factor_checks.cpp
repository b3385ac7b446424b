#include "reference/math/factor_checks.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <memory>
#include <numbers>

#include "core/ops/math/call.hpp"
#include "reference/bounds/derive.hpp"
#include "reference/bounds/rounding.hpp"

namespace adjudge::reference::math {
namespace {

using std::numbers::sqrt2;

constexpr const char* kInput = "A";
constexpr std::array kParts{&Factors::left, &Factors::middle, &Factors::right};

/// One of the choices that a factorisation is free to make: which of our columns stands at each
/// place, and with which sign on the left and on the right.
struct Gauge {
  std::array<int, 3> order{0, 1, 2};
  std::array<int, 3> left{1, 1, 1};
  std::array<int, 3> right{1, 1, 1};
};

Factors in_gauge(const Factors& f, const Gauge& gauge) {
  const auto with_sign = [](const Real& x, int sign) { return sign < 0 ? -x : x; };
  Factors result = f;
  for (int i = 0; i < f.left.n; ++i) {
    for (int j = 0; j < f.left.n; ++j) {
      result.left(i, j) = with_sign(f.left(i, gauge.order[j]), gauge.left[j]);
      result.right(i, j) = with_sign(f.right(i, gauge.order[j]), gauge.right[j]);
      result.middle(i, j) =
          with_sign(f.middle(gauge.order[i], gauge.order[j]), gauge.left[i] * gauge.right[j]);
    }
  }
  return result;
}

Square gram_error(const Square& q) { return transposed(q) * q - Square::identity(q.n); }

/// A vector is read as a diagonal.
Square square_of(const Tensor& tensor, int64_t item) {
  Square result{static_cast<int>(tensor.extent(1))};
  const int count = tensor.rank() == 2 ? result.n : result.n * result.n;
  for (int i = 0; i < count; ++i)
    result.at[tensor.rank() == 2 ? i * (result.n + 1) : i] = tensor.at(item * count + i);
  return result;
}

/// What the items of one case share.
struct Problem {
  Problem(Factorisation which, const Case& c, const Profile& profile)
      : kind(which),
        call(adjudge::math::call_of(c)),
        n(call.arguments.front().rows),
        arithmetic(profile, call.dtype, call.dtype) {
    // docs/math.md derives these counts.
    constexpr int kRoundingsPerRotation = 2 * 6;
    const int doublings = std::bit_width(static_cast<unsigned>(format_of(DType::f64).precision));
    const auto error_after = [&](int sweeps) {
      const int rotations = sweeps * (n == 2 ? 2 : 3);
      return std::max(arithmetic.gamma(kRoundingsPerRotation * rotations),
                      2 * arithmetic.working().unit_roundoff() * profile.library_ulp) +
             n * arithmetic.stored().unit_roundoff();
    };
    epsilon = error_after((kind == Factorisation::qr || n == 2 ? 1 : doublings) + 1);
    sweep_error = error_after(1);
    underflow = n * (arithmetic.flushes() ? arithmetic.stored().min_normal()
                                          : arithmetic.stored().min_subnormal());
  }

  const std::string& name(size_t part) const { return call.overload->results[part].name; }

  /// Missing tensors are zero.
  Factors read(const TensorMap& tensors, int64_t item) const {
    Factors f{{n}, {n}, {n}};
    for (size_t part = 0; part < call.results.size(); ++part) {
      if (tensors.contains(name(part))) f.*kParts[part] = square_of(tensors.at(name(part)), item);
    }
    return f;
  }

  Factorisation kind;
  adjudge::math::Call call;
  int n;
  Rounding arithmetic;
  Size epsilon;      ///< The backward error beside the matrix, and the loss of orthogonality.
  Size sweep_error;  ///< The same, of one sweep.
  Size underflow;
};

class Item {
 public:
  Item(const Problem& problem, const Case& c, int64_t index)
      : problem_(problem), index_(index), a_(square_of(c.input(kInput), index)) {
    if (!std::isfinite(a_.norm())) return;
    if (problem.kind == Factorisation::eig && (a_ - transposed(a_)).norm() != 0) return;
    has_factors_ = true;
    exact_ = factorise(problem.kind, a_);
    if (!c.seeds) return;
    seeds_ = problem.read(*c.seeds, index);
    slopes_ = derivatives(problem.kind, a_, exact_);
    const auto prior = c.initial_grads.find(kInput);
    prior_ = prior == c.initial_grads.end() ? Square{a_.n} : square_of(prior->second, index);
  }

  /// Sets the values that `eval` prints.
  void describe(Expected& expected) const {
    const auto put = [&](ExpectedTensor& tensor, const Square& values) {
      const int n = problem_.n;
      const int count = tensor.type().shape.size() == 2 ? n : n * n;
      for (int i = 0; i < count; ++i) {
        tensor[index_ * count + i] = Expectation::open(
            has_factors_ ? values.at[count == n ? i * (n + 1) : i].to_double() : NAN);
      }
    };
    // Warp's svd2 has no negative value, and its svd3 no reflection.
    Gauge gauge;
    if (problem_.n == 2 && has_factors_ && exact_.middle(1, 1) < 0) gauge.left[1] = -1;
    if (!expected.grads.empty()) return put(expected.grads.at(kInput), gradient(gauge));
    const Factors factors = in_gauge(exact_, gauge);
    for (size_t part = 0; part < problem_.call.results.size(); ++part)
      put(expected.outputs.at(problem_.name(part)), factors.*kParts[part]);
  }

  bool can_be_judged() const {
    return has_factors_ && a_.norm() + perturbation() <= problem_.arithmetic.stored().max();
  }

  void check_factors(const TensorMap& outputs, std::vector<Residual>& residuals) const {
    Factors f = problem_.read(outputs, index_);
    const std::string& left = problem_.name(0);
    const Size lost = 2 * problem_.epsilon;
    report("(" + left + "^T " + left + " - I)", gram_error(f.left), lost, residuals);
    std::string product = "(Q diag(d) Q^T - A)";
    if (problem_.kind == Factorisation::eig) f.right = f.left;
    if (problem_.kind == Factorisation::svd) {
      product = "(U diag(sigma) V^T - A)";
      report("(V^T V - I)", gram_error(f.right), lost, residuals);
      Square disorder{a_.n};
      for (int i = 0; i + 1 < a_.n; ++i) {
        const Real rise = Real::of(mpfr_abs, f.middle(i + 1, i + 1)) - f.middle(i, i);
        if (rise > 0) disorder(i, i + 1) = rise;
      }
      report("(a rise in sigma)", disorder, 2 * perturbation(), residuals);
    }
    if (problem_.kind == Factorisation::qr) {
      product = "(Q R - A)";
      f.right = Square::identity(a_.n);
      Square below = f.middle;
      for (int i = 0; i < a_.n * a_.n; ++i) {
        if (i / a_.n <= i % a_.n) below.at[i] = 0;
      }
      report("(R below its diagonal)", below, perturbation(), residuals);
    }
    report(product, f.left * f.middle * transposed(f.right) - a_, perturbation(), residuals);
  }

  /// The gradient must be that of the factors that came with it or, without them, of any.
  void check_gradient(const Outputs& got, std::vector<Residual>& residuals) const {
    const Square total = square_of(got.grads.at(kInput), index_);
    Square added = total - prior_;
    // Only this part acts on a matrix that stays symmetric.
    for (int i = 0; problem_.kind == Factorisation::eig && i < a_.n; ++i) {
      for (int j = 0; j < i; ++j) added(i, j) = added(j, i) = (added(i, j) + added(j, i)) / 2;
    }
    std::vector<Gauge> candidates = gauges();
    Size error = problem_.epsilon;
    if (got.outputs.contains(problem_.name(0))) {
      const Factors returned = problem_.read(got.outputs, index_);
      candidates = {nearest(candidates, returned)};
      // The adjoint may compute its factors anew, and stop a sweep sooner or later.
      if (problem_.kind != Factorisation::qr)
        error = std::fmin(error, measured_error(returned) + problem_.sweep_error);
    }
    Square best;
    Size best_bound = 0;
    Size least = NAN;
    for (const Gauge& gauge : candidates) {
      const Square exact = gradient(gauge);
      Size bound =
          problem_.kind == Factorisation::qr ? qr_gradient_bound() : gradient_bound(gauge, error);
      if (bound != 0) {
        // The share of each part may be added to the buffer on its own.
        bound += problem_.underflow + kParts.size() * problem_.arithmetic.stored().unit_roundoff() *
                                          (exact.norm() + prior_.norm());
      }
      if (!(bound + exact.norm() + prior_.norm() <= problem_.arithmetic.stored().max())) return;
      const Size excess = (added - exact).norm() - bound;
      if (excess >= least) continue;
      best = exact;
      best_bound = bound;
      least = excess;
    }
    for (int i = 0; i < a_.n * a_.n; ++i) {
      residuals.push_back(
          {"gradient of A",
           {index_, i / a_.n, i % a_.n},
           added.at[i].to_double(),
           {.value = best.at[i].to_double(), .bound = static_cast<double>(best_bound)}});
    }
  }

 private:
  /// Computed factors are the exact ones of a matrix that is this near.
  Size perturbation() const { return problem_.epsilon * a_.norm() + problem_.underflow; }

  /// What `epsilon` is for these factors: their backward error and their loss of orthogonality.
  Size measured_error(const Factors& f) const {
    const Square& right = problem_.kind == Factorisation::eig ? f.left : f.right;
    return (f.left * f.middle * transposed(right) - a_).norm() / a_.norm() +
           (gram_error(f.left).norm() + gram_error(right).norm()) / 2;
  }

  void report(const std::string& name, const Square& errors, Size bound,
              std::vector<Residual>& residuals) const {
    const auto size = [](const Real& x) { return x.is_nan() ? Size{INFINITY} : x.size(); };
    const auto worst = std::ranges::max_element(errors.at, {}, size) - errors.at.begin();
    residuals.push_back({name,
                         {index_, worst / a_.n, worst % a_.n},
                         errors.at[worst].to_double(),
                         {.bound = static_cast<double>(bound)}});
  }

  std::vector<Gauge> gauges() const {
    const int last = a_.n - 1;
    const Real& least = exact_.middle(last, last);
    const bool may_reflect =
        problem_.kind == Factorisation::svd && (least < 0 || least.size() <= perturbation());
    std::vector<Gauge> all;
    Gauge gauge;
    do {
      for (int signs = 0; signs < 1 << a_.n; ++signs) {
        for (int j = 0; j < a_.n; ++j) gauge.left[j] = (signs >> j & 1) == 0 ? 1 : -1;
        if (problem_.kind != Factorisation::qr) gauge.right = gauge.left;
        all.push_back(gauge);
        if (may_reflect) all.emplace_back(gauge).left[last] *= -1;
      }
    } while (problem_.kind == Factorisation::eig &&
             std::ranges::next_permutation(gauge.order).found);
    return all;
  }

  Gauge nearest(const std::vector<Gauge>& candidates, const Factors& got) const {
    const Square left = transposed(exact_.left) * got.left;
    const Square right = transposed(exact_.right) * got.right;
    return std::ranges::max(candidates, {}, [&](const Gauge& gauge) {
      double agreement = 0;
      for (int j = 0; j < a_.n; ++j) {
        agreement += gauge.left[j] * left(gauge.order[j], j).to_double() +
                     gauge.right[j] * right(gauge.order[j], j).to_double();
      }
      // Where a value repeats, its vectors may point anywhere, and only its sign tells.
      const int last = a_.n - 1;
      const bool negative = exact_.middle(last, last) * (gauge.left[last] * gauge.right[last]) < 0;
      const bool tells =
          problem_.kind == Factorisation::svd && exact_.middle(last, last).size() > perturbation();
      return std::pair(tells && negative == (got.middle(last, last) < 0), agreement);
    });
  }

  Square gradient(const Gauge& gauge) const {
    Square result{a_.n};
    for (size_t entry = 0; entry < slopes_.size(); ++entry) {
      const Factors slope = in_gauge(slopes_[entry], gauge);
      for (const auto part : kParts) {
        for (int i = 0; i < a_.n * a_.n; ++i) {
          if ((seeds_.*part).at[i].is_zero()) continue;
          result.at[entry] = result.at[entry] + (slope.*part).at[i] * (seeds_.*part).at[i];
        }
      }
    }
    return result;
  }

  /// For factors that are within `error` of those of a matrix within `error` of A. The vectors turn
  /// by that distance over a gap between values, and their seeds are divided by a gap again.
  Size gradient_bound(const Gauge& gauge, Size error) const {
    const Size moved = error * a_.norm() + problem_.underflow;
    const Size vector_seeds = std::hypot(seeds_.left.norm(), seeds_.right.norm());
    const Square& g = seeds_.middle;
    const Square values = in_gauge(exact_, gauge).middle;
    Size least_gap = INFINITY;
    Size by_values = 0;
    for (int i = 0; i < a_.n; ++i) {
      for (int j = 0; j < i; ++j) {
        for (const int sign : {-1, 1}) {
          if (sign > 0 && problem_.kind == Factorisation::eig) continue;
          const Size spread = (g(i, i) + g(j, j) * sign).size();
          // Equal values with equal seeds do no harm.
          if (spread == 0 && vector_seeds == 0 && g.norm() != 0) continue;
          const Size gap = (values(i, i) + values(j, j) * sign).size() - 2 * moved;
          if (!(gap > 0)) return INFINITY;
          least_gap = std::min(least_gap, gap);
          by_values = std::max(by_values, spread / gap);
        }
      }
    }
    const Size by_vectors = sqrt2 * vector_seeds / least_gap;
    return moved * (by_values + (1 + 2 * sqrt2) * by_vectors / least_gap) +
           error * (2 * g.norm() + 3 * by_vectors);
  }

  Size qr_gradient_bound() const {
    // The lesser singular value of the first two columns is at least this.
    const Square& r = exact_.middle;
    const Size columns = std::hypot(r(0, 0).size(), r(0, 1).size(), r(1, 1).size());
    const Size gap = (r(0, 0) * r(1, 1)).size() / columns - 2 * perturbation();
    if (!(gap > 0)) return INFINITY;
    const Size seeds = seeds_.left.norm() + seeds_.middle.norm() * (a_.norm() + perturbation());
    return std::ceil(4 + 2.5 * sqrt2) * seeds / gap * perturbation() / gap +
           2 * problem_.epsilon * seeds_.middle.norm();
  }

  const Problem& problem_;
  int64_t index_;
  Square a_;
  bool has_factors_ = false;
  Factors exact_;
  Factors seeds_;
  std::vector<Factors> slopes_;
  Square prior_;
};

}  // namespace

Expected expect_factors(Factorisation kind, const Case& c, const Profile& profile,
                        const std::vector<bool>& judged) {
  const auto problem = std::make_shared<const Problem>(kind, c, profile);
  Expected expected = traced::blank(c);
  std::vector<Item> items;
  for (size_t index = 0; index < judged.size(); ++index) {
    Item item(*problem, c, static_cast<int64_t>(index));
    item.describe(expected);
    if (judged[index] && item.can_be_judged()) items.push_back(std::move(item));
  }
  if (c.seeds && !c.wants_gradient(kInput)) return expected;
  expected.residuals = [problem, items = std::move(items),
                        adjoint = c.seeds.has_value()](const Outputs& got) {
    std::vector<Residual> residuals;
    for (const Item& item : items) {
      if (!adjoint) item.check_factors(got.outputs, residuals);
      if (adjoint && got.grads.contains(kInput)) item.check_gradient(got, residuals);
    }
    return residuals;
  };
  return expected;
}

}  // namespace adjudge::reference::math
