// The sum, the least and the greatest of each row.
#include <algorithm>

#include "core/ops/tile/options.hpp"
#include "reference/tile/batch.hpp"
#include "reference/tile/product.hpp"

namespace adjudge::reference::tile {
namespace {

using namespace adjudge::tile;

Expectation float_sum(const Tensor& a, int64_t index, const Rounding& rounding) {
  const Dot<Real> sum = sum_of(balls_of(a, index, rounding).elements);
  const double bound = sum.bound(rounding);
  if (sum.value.is_finite()) return rounding.store(exact(sum.value), bound);
  return std::isfinite(bound) ? exact(sum.value) : Expectation::non_finite(to_double(sum.value));
}

Expectation integer_result(const Case& c, int64_t index) {
  const Tensor& a = c.input("a");
  const IntegerRange range = range_of(a.dtype());
  int64_t least = range.max;
  int64_t greatest = range.min;
  Real total = 0;
  for (int64_t i = 0; i < a.extent(1); ++i) {
    const int64_t x = a.integer_at(index * a.extent(1) + i);
    least = std::min(least, x);
    greatest = std::max(greatest, x);
    total += x;
  }
  if (c.op != kSum) return Expectation::integer(c.op == kMin ? least : greatest);
  // Partial sums may wrap, which does no harm if the total fits.
  return total < range.min || total > range.max
             ? Expectation::open(NAN)
             : Expectation::integer(static_cast<int64_t>(total.to_long_double()));
}

/// Where the row attains its least or greatest number.
std::vector<int64_t> winners_of(const std::vector<double>& row, bool greatest) {
  std::vector<int64_t> winners;
  for (int64_t i = 0; i < std::ssize(row); ++i) {
    if (std::isnan(row[i])) continue;
    if (!winners.empty() && (greatest ? row[i] > row[winners[0]] : row[i] < row[winners[0]]))
      winners.clear();
    if (winners.empty() || row[i] == row[winners[0]]) winners.push_back(i);
  }
  return winners;
}

bool has_nan(const std::vector<double>& row) {
  return std::ranges::any_of(row, [](double x) { return std::isnan(x); });
}

class ReductionReference {
 public:
  ReductionReference(const Case& c, const Profile& profile)
      : case_(c), profile_(profile), a_(c.input("a")), expected_(blank_expectation(c)) {}

  Expected run() && {
    if (case_.direction() == Direction::forward) {
      for_each_matrix(case_,
                      [&](int64_t index) { expected_.outputs.at("out")[index] = value(index); });
    } else if (expected_.grads.contains("a")) {
      const Tensor seed = seed_of(case_, "out");
      for_each_matrix(case_, [&](int64_t index) { expect_gradient(index, seed.at(index)); });
    }
    if (!rows_with_nan_.elements.empty()) expected_.choices.push_back(rows_with_nan_);
    if (case_.op == kSum) expected_.placing = Placing::at_size("N", a_.extent(1));
    return std::move(expected_);
  }

 private:
  Rounding rounding() const { return {profile_, widened(a_.dtype()), a_.dtype()}; }

  /// A number that is only passed on, though perhaps flushed.
  Expectation copied(double x) const {
    const double least = format_of(a_.dtype()).min_normal();
    return {.value = x, .bound = profile_.flush_to_zero && std::abs(x) < least ? least : 0};
  }

  Expectation value(int64_t index) {
    if (is_integer(a_.dtype())) return integer_result(case_, index);
    if (case_.op == kSum) return float_sum(a_, index, rounding());
    const std::vector<double> row = matrix_of(a_, index).elements;
    if (row.empty()) return Expectation::exactly(case_.op == kMin ? INFINITY : -INFINITY);
    // Giving NaN for a NaN is another convention, if it is kept in every row.
    if (has_nan(row)) {
      rows_with_nan_.elements.push_back({false, "out", index});
      rows_with_nan_.answers.front().values.push_back(Expectation::exactly(NAN));
    }
    const std::vector<int64_t> winners = winners_of(row, case_.op == kMax);
    return copied(winners.empty() ? NAN : row[winners.front()]);
  }

  void expect_gradient(int64_t index, double seed) {
    ExpectedTensor& gradient = expected_.grads.at("a");
    const std::vector<double> row = matrix_of(a_, index).elements;
    const int64_t first = index * a_.extent(1);
    const bool sums = case_.op == kSum;
    for (int64_t i = 0; i < a_.extent(1); ++i) {
      gradient[first + i] = sums ? copied(seed) : Expectation{};
      gradient[first + i].additions = 2;  // In the accumulator, and then into a narrower type.
    }
    if (sums || row.empty()) return;
    const std::vector<int64_t> winners = winners_of(row, case_.op == kMax);
    if (winners.empty()) {
      for (int64_t i = 0; i < a_.extent(1); ++i) gradient[first + i] = Expectation::open(NAN);
      return;
    }
    gradient[first + winners.front()] = copied(seed);
    gradient[first + winners.front()].additions = 2;
    if (winners.size() > 1 || has_nan(row)) allow_other_winners(row, winners, first, seed);
  }

  /// The last winner, an even split, or a NaN as the winner.
  void allow_other_winners(const std::vector<double>& row, const std::vector<int64_t>& winners,
                           int64_t first, double seed) {
    Choice choice;
    for (int64_t i = 0; i < std::ssize(row); ++i) choice.elements.push_back({true, "a", first + i});
    const auto allow = [&](const std::vector<int64_t>& sharing) {
      const Real share = Real(seed) / sharing.size();
      const Rounding rounding = this->rounding();
      Choice::Answer answer{true, std::vector<Expectation>(row.size())};
      for (const int64_t i : sharing) {
        answer.values[i] =
            sharing.size() == 1 || !std::isfinite(seed)
                ? copied(seed)
                : rounding.store(exact(share), rounding.gamma(2) * std::abs(to_double(share)) +
                                                   rounding.underflow());
      }
      choice.answers.push_back(std::move(answer));
    };
    std::vector<int64_t> nans;
    for (int64_t i = 0; i < std::ssize(row); ++i) {
      if (std::isnan(row[i])) nans.push_back(i);
    }
    for (const std::vector<int64_t>& group : {winners, nans}) {
      if (group.empty()) continue;
      allow(group);
      allow({group.front()});
      allow({group.back()});
    }
    expected_.choices.push_back(std::move(choice));
  }

  const Case& case_;
  const Profile& profile_;
  const Tensor& a_;
  Expected expected_;
  Choice rows_with_nan_{.answers = {{.convention = true}}};
};

}  // namespace

Expected expect_reduction(const Case& c, const Profile& profile) {
  return ReductionReference(c, profile).run();
}

}  // namespace adjudge::reference::tile
