#include "reference/tile/factors/elimination.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace adjudge::reference::tile {
namespace {

/// Bunch and Kaufman's (1 + sqrt(17)) / 8.
constexpr Size kThreshold = 0.64038820320220756873L;

Size high(const Ball& x) { return x.size + x.error; }
Size low(const Ball& x) { return std::max<Size>(x.size - x.error, 0); }
bool is_exactly_zero(const Ball& x) { return high(x) == 0; }

template <class T>
Matrix<T> part_of(const Matrix<T>& a, int64_t top, int64_t left, int64_t rows, int64_t columns) {
  return tabulate(rows, columns, [&](int64_t i, int64_t j) { return a(top + i, left + j); });
}

template <class T>
void swap_rows(Matrix<T>& a, int64_t i, int64_t j) {
  if (i != j) std::swap_ranges(&a(i, 0), &a(i, 0) + a.columns, &a(j, 0));
}

template <class T>
void swap_columns(Matrix<T>& a, int64_t i, int64_t j) {
  for (int64_t row = 0; row < a.rows; ++row) std::swap(a(row, i), a(row, j));
}

/// Of one or two rows.
template <class T>
Matrix<T> small_inverse(const Matrix<T>& a) {
  if (a.rows == 1) return each(a, [](const T& x) { return T(1) / x; });
  const T determinant = a(0, 0) * a(1, 1) - a(0, 1) * a(1, 0);
  return tabulate(2, 2, [&](int64_t i, int64_t j) {
    return (i == j ? a(1 - i, 1 - i) : -a(i, j)) / determinant;
  });
}

/// w block^-1, for a symmetric pivot block. It is open if that may be singular.
Balls over_pivot(const BoundedAlgebra& algebra, const Balls& w, const Balls& block) {
  const Rounding& rounding = algebra.rounding();
  const Matrix<Real> inverse = small_inverse(values_of(block));
  Balls x = each(values_of(w) * inverse, [](const Real& value) { return Ball(value); });
  const double gamma = rounding.gamma(block.rows == 1 ? 2 : kPairRoundings);
  const Sizes change = each(block, [&](const Ball& e) { return e.error + gamma * high(e); });
  const Sizes reach = each(inverse, std::mem_fn(&Real::size));
  const Sizes feedback = change * reach;
  const Sizes damping = small_inverse(tabulate(block.rows, block.rows, [&](int64_t i, int64_t j) {
    return (i == j ? 1 : 0) - feedback(i, j);
  }));
  // The reciprocal of a pivot must be a normal number.
  const Size largest = std::max(largest_of(reach), largest_of(sizes_of(block)));
  if (rounding.may_overflow(4 * largest) || largest_of(damping) == INFINITY ||
      !(feedback(0, 0) < 1 && damping.elements.back() > 0))
    return opened(x);

  const Sizes errors = (errors_of(w) + sizes_of(x) * change) * reach * damping;
  const bool shifts = block.rows == 1 && block(0, 0).is_exact() && inverse(0, 0).is_power_of_two();
  for (int64_t i = 0; i < x.rows; ++i) {
    for (int64_t j = 0; j < x.columns; ++j) {
      Ball& e = x(i, j);
      const bool is_exact = errors(i, j) == 0 || (shifts && w(i, j).is_exact() &&
                                                  rounding.holds(e.size, e.value.lowest_bit()));
      if (!is_exact) e = {e.value, errors(i, j) + 3 * rounding.underflow()};
    }
  }
  return x;
}

/// The size of a ball, or the largest of several.
struct Extent {
  Size least = 0;
  Size exact = 0;
  Size most = 0;

  void cover(const Ball& x) {
    *this = {std::max(least, low(x)), std::max(exact, x.size), std::max(most, high(x))};
  }
};

Extent extent_of(std::span<const Ball> balls) {
  Extent extent;
  for (const Ball& x : balls) extent.cover(x);
  return extent;
}

/// Where the largest of `line` may be, from `first` on. The exact winner leads.
std::vector<int64_t> largest_in(std::span<const Ball> line, int64_t first) {
  const Size least = extent_of(line.subspan(first)).least;
  std::vector<int64_t> places;
  for (int64_t i = first; i < std::ssize(line); ++i) {
    if (high(line[i]) >= least) places.push_back(i);
  }
  std::ranges::stable_sort(places, std::greater(), [&](int64_t i) { return line[i].size; });
  return places;
}

/// What has been taken from one entry. It gives that entry's backward error.
struct Updates {
  Size off_by = 0;  ///< Beside the roundings of its sum.
  Size magnitude = 0;
  int64_t terms = 1;
  int lowest_bit = kNoBit;
  bool rounds = false;
};

/// The multipliers of the rows, or those of the columns, as a unit lower triangle.
struct Multipliers {
  Balls triangle;
  Matrix<Real> inverse;  ///< Below the diagonal, like `triangle`.
  Sizes inverse_sizes;

  explicit Multipliers(int64_t n) : triangle(n, n), inverse(n, n), inverse_sizes(n, n) {}

  void swap(int64_t i, int64_t j) {
    swap_rows(triangle, i, j);
    swap_rows(inverse, i, j);
    swap_rows(inverse_sizes, i, j);
  }

  /// Adds the columns from `k` on, which fill the last rows.
  void append(int64_t k, const Balls& columns) {
    const int64_t first = k + columns.columns;
    for (int64_t i = first; i < triangle.rows; ++i) {
      for (int64_t c = k; c < first; ++c) {
        const Real& factor = (triangle(i, c) = columns(i - first, c - k)).value;
        inverse(i, c) = -factor;
        for (int64_t m = 0; m < k; ++m) inverse(i, m) -= factor * inverse(c, m);
      }
      for (int64_t m = 0; m < first; ++m) inverse_sizes(i, m) = inverse(i, m).size();
    }
  }
};

class Elimination {
 public:
  Elimination(const BoundedAlgebra& algebra, Method method, const Balls& a)
      : algebra_(algebra),
        symmetric_(method == Method::ldlt),
        n_(a.rows),
        rest_(values_of(a)),
        updates_(each(a,
                      [](const Ball& x) {
                        return Updates{x.error, high(x), 1, x.value.lowest_bit(), x.error > 0};
                      })),
        rows_(n_),
        columns_(symmetric_ ? 0 : n_),
        result_{method, Balls(n_, n_), {}, 0} {
    for (int64_t terms = 0; terms <= n_; ++terms)
      gammas_.push_back(algebra.backward_error(terms + (symmetric_ ? 2 : 0)));
  }

  Pivoted run(const PickPivot& pick) {
    while (k_ < n_) {
      const Pivots allowed = allowed_pivots();
      if (allowed.empty()) break;
      const Pivot pivot = allowed.at(allowed.size() == 1 ? 0 : pick(k_, allowed));
      result_.pivots.push_back(pivot);
      swap(k_ + pivot.size - 1, pivot.row);
      if (!step(pivot.size)) break;
      k_ += pivot.size;
    }
    if (k_ < n_) result_.factors = opened(result_.factors);
    if (k_ < n_ && result_.info == 0) result_.info.reset();
    return result_;
  }

 private:
  Size backward_error(const Updates& entry) const {
    return entry.off_by + (entry.rounds ? gammas_[entry.terms] * entry.magnitude : 0);
  }

  /// Column j of what remains, or with `across` its row j. The computed remainder is s + m e n,
  /// where e is the backward error, m eliminates the exact rows, and n the computed columns.
  std::vector<Ball> line(int64_t j, bool across = false) const {
    const Multipliers& near = across ? columns_ : rows_;
    const Multipliers& far = across || symmetric_ ? rows_ : columns_;
    std::vector<Size> weights(k_);
    std::vector<Size> moved(k_);
    for (int64_t m = k_ - 1; m >= 0; --m) {
      moved[m] = far.triangle(j, m).error;
      weights[m] = far.inverse_sizes(j, m);
      for (int64_t later = m + 1; later < k_; ++later) {
        moved[m] += far.triangle(later, m).error * weights[later];
        weights[m] += far.inverse_sizes(later, m) * moved[later];
      }
      weights[m] += moved[m];
    }
    std::vector<Size> residual(n_);
    std::vector<Ball> balls(n_);
    for (int64_t i = 0; i < n_; ++i) {
      const auto at = [&](int64_t m) { return across ? updates_(m, i) : updates_(i, m); };
      residual[i] = backward_error(at(j));
      for (int64_t m = 0; m < k_; ++m) residual[i] += backward_error(at(m)) * weights[m];
      if (i < k_) continue;
      const Size* const sizes = &near.inverse_sizes(i, 0);
      balls[i] = {across ? rest_(j, i) : rest_(i, j),
                  std::inner_product(sizes, sizes + k_, residual.begin(), residual[i])};
    }
    return balls;
  }

  /// Empty if rounding may leave anything in the column.
  Pivots allowed_pivots() const {
    if (k_ + 1 == n_) return {{k_}};
    const std::vector<Ball> column = line(k_);
    const Extent whole = extent_of(column);
    if (whole.most == 0) return {{k_}};
    if (whole.least == 0) return {};
    if (symmetric_) return bunch_kaufman(column);
    Pivots allowed;
    for (const int64_t row : largest_in(column, k_)) allowed.push_back({row});
    return allowed;
  }

  /// Adds `passing` if |x| may reach kThreshold times `limit`, and what `otherwise` adds if it may
  /// not. The exact outcome comes first.
  template <class Otherwise>
  void test(Pivots& allowed, const Ball& x, const Extent& limit, const Pivot& passing,
            const Otherwise& otherwise) const {
    const Rounding& rounding = algebra_.rounding();
    const Size slack = rounding.gamma(6) * limit.most + (limit.most > 0 ? rounding.underflow() : 0);
    const auto pass = [&] {
      const bool may_pass = high(x) > 0 && high(x) >= kThreshold * limit.least - slack;
      if (may_pass && std::ranges::count(allowed, passing) == 0) allowed.push_back(passing);
    };
    if (x.size >= kThreshold * limit.exact) pass();
    if (low(x) < kThreshold * limit.most + slack) otherwise();
    pass();
  }

  Pivots bunch_kaufman(const std::vector<Ball>& column) const {
    const Extent below = extent_of(std::span(column).subspan(k_ + 1));
    Pivots allowed;
    const auto against_row = [&](int64_t row) {
      std::vector<Ball> other = line(row);
      const Ball diagonal = std::exchange(other[row], {});
      const Extent beside = extent_of(other);
      const Extent limit{below.least * below.least / beside.most,
                         below.exact * std::fmin(below.exact / beside.exact, 1.0L),
                         below.most * std::fmin(below.most / beside.least, 1.0L)};
      test(allowed, column[k_], limit, {k_},
           [&] { test(allowed, diagonal, beside, {row}, [&] { allowed.push_back({row, 2}); }); });
    };
    test(allowed, column[k_], below, {k_},
         [&] { std::ranges::for_each(largest_in(column, k_ + 1), against_row); });
    return allowed;
  }

  void swap(int64_t i, int64_t j) {
    swap_rows(rest_, i, j);
    swap_rows(updates_, i, j);
    swap_rows(result_.factors, i, j);
    rows_.swap(i, j);
    if (!symmetric_) return;
    swap_columns(rest_, i, j);
    swap_columns(updates_, i, j);
  }

  /// False if the results are open from here on.
  bool step(int64_t size) {
    const int64_t first = k_ + size;
    const std::array lines{line(k_), size == 2 ? line(k_ + 1) : std::vector<Ball>()};
    const Balls panel = tabulate(n_, size, [&](int64_t i, int64_t c) { return lines[c][i]; });
    const Balls block = mirrored(part_of(panel, k_, 0, size, size));
    const Balls below = part_of(panel, first, 0, n_ - first, size);
    Balls beside = below;
    if (!symmetric_) {
      const std::vector<Ball> row = line(k_, true);
      beside.elements.assign(row.begin() + first, row.end());
      std::ranges::copy(beside.elements, &result_.factors(k_, k_) + 1);
    }
    for (int64_t c = 0; c < size; ++c) {
      for (int64_t i = c; i < size; ++i) result_.factors(k_ + i, k_ + c) = block(i, c);
    }

    const bool is_zero = std::ranges::all_of(panel.elements, is_exactly_zero);
    if (result_.info == 0 && is_zero) result_.info = k_ + 1;
    if (result_.info == 0 && size == 1 && low(block(0, 0)) == 0) result_.info.reset();
    if (is_zero || first == n_) return true;

    const Balls left = over_pivot(algebra_, below, block);
    const Balls right = symmetric_ ? left : over_pivot(algebra_, beside, block);
    if (!is_bounded(left) || !is_bounded(right)) return false;
    for (int64_t i = first; i < n_; ++i) {
      for (int64_t c = 0; c < size; ++c) result_.factors(i, k_ + c) = left(i - first, c);
    }
    rows_.append(k_, left);
    if (!symmetric_) columns_.append(k_, right);
    return update(block, left, beside);
  }

  /// Takes left beside^T from what remains. False if that may overflow.
  bool update(const Balls& block, const Balls& left, const Balls& beside) {
    const Rounding& rounding = algebra_.rounding();
    const int64_t size = block.rows;
    const int64_t first = k_ + size;
    const double solving = size == 2 ? rounding.gamma(kPairRoundings) : 0;
    const Sizes multipliers = each(left, high);
    const Sizes undone = multipliers * each(block, high);
    // A symmetric update may take either operand from the multipliers.
    const Sizes operands = symmetric_ ? undone : each(beside, high);
    const Size pivot = largest_of(each(block, high));
    Size largest = largest_of(multipliers);
    for (int64_t i = 0; i < left.rows; ++i) {
      for (int64_t c = 0; c < size; ++c) {
        const Ball& l = left(i, c);
        Updates& divided = updates_(first + i, k_ + c);
        if (!l.is_exact()) {
          divided.rounds = true;
          divided.off_by += solving * undone(i, c) + algebra_.underflow(size, 4 * pivot);
        }
        if (symmetric_) updates_(k_ + c, first + i) = divided;
        for (int64_t j = 0; j < left.rows && !is_exactly_zero(l); ++j) {
          if (operands(j, c) == 0) continue;
          const Ball& w = beside(j, c);
          const Size product = multipliers(i, c) * operands(j, c);
          rest_(first + i, first + j) -= l.value * w.value;
          Updates& entry = updates_(first + i, first + j);
          entry.magnitude += product;
          entry.terms += 1;
          entry.lowest_bit = std::min(entry.lowest_bit, l.sum.lowest_bit + w.sum.lowest_bit);
          entry.rounds = entry.rounds || !l.is_exact() || !w.is_exact() ||
                         !rounding.holds(entry.magnitude, entry.lowest_bit);
          if (entry.rounds) {
            entry.off_by += solving * product +
                            (1 + multipliers(i, c)) * algebra_.underflow(1, pivot + operands(j, c));
          }
          largest = std::max(largest, entry.magnitude);
        }
      }
    }
    return !rounding.may_overflow(4 * largest);
  }

  const BoundedAlgebra& algebra_;
  bool symmetric_;
  int64_t n_;
  int64_t k_ = 0;      ///< The rows and columns before it are done.
  Matrix<Real> rest_;  ///< The Schur complement, from k_ on.
  Matrix<Updates> updates_;
  Multipliers rows_;
  Multipliers columns_;         ///< Empty if they are those of the rows.
  std::vector<double> gammas_;  ///< By the number of terms.
  Pivoted result_;
};

/// t^-T w s^-T for a lower t and an upper s, with either solve first.
Balls between_triangles(const BoundedAlgebra& algebra, const Triangle& t, const Balls& w,
                        const Triangle& s) {
  const Triangle upper = t.transposed();
  const auto from_right = [&](const Balls& x) {
    return transposed(algebra.solve(s, transposed(x)));
  };
  return either_route(from_right(algebra.solve(upper, w)), algebra.solve(upper, from_right(w)));
}

/// l^-T w u^-T, where w is l^T g_l below the diagonal, and g_u u^T elsewhere.
Balls lu_adjoint(const BoundedAlgebra& algebra, const Pivoted& pivoted, const Balls& g) {
  const auto [l, u] = unpacked(Method::lu, pivoted.factors, pivoted.pivots);
  const Balls below = algebra.product(transposed(l), lower_part(g));
  const Balls above = algebra.product(transposed(lower_part(transposed(g))), transposed(u));
  const Balls w = tabulate(g.rows, g.rows,
                           [&](int64_t i, int64_t j) { return i > j ? below(i, j) : above(i, j); });
  return between_triangles(algebra, Triangle(l), w, Triangle(transposed(u)).transposed());
}

/// l^-T w l^-1 for a symmetric w, which is l^T g d^-1 below the blocks of d. Within them it is g,
/// with the diagonal doubled.
Balls ldlt_adjoint(const BoundedAlgebra& algebra, const Pivoted& pivoted, const Balls& g) {
  const auto [l, d] = unpacked(Method::ldlt, pivoted.factors, pivoted.pivots);
  const Balls product = algebra.product(transposed(l), lower_part(g));
  Balls w = g;
  for (int64_t k = 0; const Pivot& pivot : pivoted.pivots) {
    const int64_t first = k + pivot.size;
    const Balls below = over_pivot(algebra, part_of(product, first, k, g.rows - first, pivot.size),
                                   part_of(d, k, k, pivot.size, pivot.size));
    for (int64_t c = k; c < first; ++c) {
      w(c, c) = {2 * g(c, c).value, 2 * g(c, c).error};
      for (int64_t i = first; i < g.rows; ++i) w(i, c) = below(i - first, c - k);
    }
    k = first;
  }
  const Triangle t(l);
  const Balls y = between_triangles(algebra, t, given(mirrored(w)), t.transposed());
  // The two halves may be averaged.
  return each(algebra.sum(y, y), [](const Ball& x) { return Ball(x.value / 2, x.error / 2); });
}

}  // namespace

std::vector<int64_t> order_of(const Pivots& pivots, int64_t n) {
  std::vector<int64_t> order(n);
  std::iota(order.begin(), order.end(), 0);
  for (int64_t end = 0; const Pivot& pivot : pivots)
    std::swap(order[(end += pivot.size) - 1], order[pivot.row]);
  return order;
}

Pivoted eliminate(const BoundedAlgebra& algebra, Method method, const Balls& a,
                  const PickPivot& pick) {
  const Balls read = given(method == Method::lu ? a : mirrored(a));
  if (!is_bounded(read)) return {method, read};
  return Elimination(algebra, method, read).run(pick);
}

Balls elimination_adjoint(const BoundedAlgebra& algebra, const Pivoted& pivoted, const Balls& g) {
  const int64_t n = g.rows;
  // That of a singular matrix is not defined.
  if (!is_bounded(pivoted.factors) || pivoted.info != 0) return opened(Balls(n, n));
  const bool symmetric = pivoted.method == Method::ldlt;
  const Balls permuted = symmetric ? ldlt_adjoint(algebra, pivoted, given(lower_part(g)))
                                   : lu_adjoint(algebra, pivoted, given(g));
  const std::vector<int64_t> order = order_of(pivoted.pivots, n);
  Balls da(n, n);
  for (int64_t i = 0; i < n; ++i) {
    for (int64_t j = 0; j < n; ++j) da(order[i], symmetric ? order[j] : j) = permuted(i, j);
  }
  return symmetric ? half_lower_part(either_route(da, transposed(da))) : da;
}

}  // namespace adjudge::reference::tile
