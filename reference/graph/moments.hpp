// Sums, means and variances of rows.
#pragma once

#include "reference/graph/functions.hpp"

namespace adjudge::reference::graph {

/// The terms of a sum so far.
template <class T>
struct PartialSum {
  T value = 0;
  T magnitude = 0;
  T error = 0;

  void add(Near<T> term) {
    value += term.value;
    magnitude += term.greatest();
    error += term.error;
  }
  /// The sum, where adding errs by `rounding`.
  Near<T> total(const Arithmetic<T>& arithmetic, T rounding) const {
    if (std::isinf(value) && error < INFINITY) return {value, 0};
    return arithmetic.total(value, magnitude, error + rounding);
  }
};

template <class T>
Near<T> sum_of(const Arithmetic<T>& arithmetic, Row<T> x, bool integers = false) {
  PartialSum<T> terms;
  for (int64_t i = 0; i < x.size; ++i) terms.add(x[i]);
  if (integers) return {terms.value, terms.error};
  return terms.total(arithmetic, arithmetic.summing(x.size, terms.magnitude,
                                                    [&](int64_t i) { return x[i].greatest(); }));
}

template <class T>
void running_sums(const Arithmetic<T>& arithmetic, Row<T> x, Row<T> out, bool integers) {
  PartialSum<T> terms;
  for (int64_t i = 0, count = 0; i < x.size; ++i) {
    terms.add(x[i]);
    count += x[i].is_nothing() ? 0 : 1;
    out[i] = integers ? Near<T>{terms.value, terms.error}
                      : terms.total(arithmetic, arithmetic.summing(count) * terms.magnitude +
                                                    2 * count * arithmetic.underflow());
  }
}

/// The mean and the standard deviation of a row, by two passes or by Welford's method.
template <class T>
class Moments {
 public:
  using Ball = Near<T>;

  Moments(const Arithmetic<T>& arithmetic, Row<T> x) : arithmetic_(arithmetic) {
    const auto n = static_cast<T>(x.size);
    PartialSum<T> terms;
    for (int64_t i = 0; i < x.size; ++i) terms.add(x[i]);
    // A running mean rounds at every step, even for a zero.
    const T summing = arithmetic.summing(x.size) + kDivision * arithmetic.u();
    const T underflow =
        terms.magnitude > 0 ? 2 * arithmetic.underflow() + 2 * arithmetic.eager_underflow() : 0;
    const T drift =
        (summing * terms.magnitude + 2 * arithmetic.eager_u() * std::abs(terms.value)) / n +
        underflow;
    // Eager code rounds a difference, which counts twice, its square, their sum and its quotient.
    const T relative = summing + 5 * arithmetic.eager_u();
    mean_ = arithmetic.total(terms.value / n, terms.magnitude, terms.error / n + drift);

    T squares = 0;
    T errors = 0;
    T largest = 0;
    for (int64_t i = 0; i < x.size; ++i) {
      squares += (x[i].value - mean_.value) * (x[i].value - mean_.value);
      errors += x[i].error * x[i].error;
      largest = std::max(largest, x[i].greatest());
    }
    variance_ = squares / n;
    const T deviation = std::sqrt(variance_);
    const T moved = std::sqrt(errors / n);
    // The deviation errs by no more than the means that it is measured from. However far those
    // drift, a step of one is at most twice what it should be, which leaves a fifth of it.
    const T least = std::max(
        {deviation - moved - drift, (deviation - moved) / 5 - 2 * arithmetic.u() * largest, T{0}});
    const T most = deviation + moved + drift;
    least_ = std::max<T>(least * least / (1 + relative) / (1 + relative * relative) - underflow, 0);
    most_ = most * most * (1 + relative) + underflow;
    is_open_ = mean_.is_open() || arithmetic.total(0, n * most_, 0).is_open();
  }

  Ball mean() const { return mean_; }
  Ball variance() const {
    return is_open_ ? Ball::open(variance_)
                    : Ball{variance_, std::max(most_ - variance_, variance_ - least_)};
  }
  /// 1 / sqrt(variance + eps)
  Ball rstd(T eps) const {
    const T value = 1 / std::sqrt(variance_ + eps);
    const T moved =
        std::max(1 / std::sqrt(least_ + eps) - value, value - 1 / std::sqrt(most_ + eps));
    if (is_open_) return Ball::open(value);
    // The rounding of eps and of the sum, and then a quotient by a root. Eager code also rounds the
    // difference that it scales.
    return arithmetic_.rounded(
        value, moved,
        kRsqrt.relative(arithmetic_) + 2 * arithmetic_.u() + 4 * arithmetic_.eager_u());
  }

 private:
  const Arithmetic<T>& arithmetic_;
  Ball mean_;
  T variance_;
  T least_;
  T most_;
  bool is_open_;
};

template <class T>
void normalize_row(const Arithmetic<T>& arithmetic, Row<T> x, Row<T> out, T eps) {
  const Moments<T> moments(arithmetic, x);
  const Near<T> mean = moments.mean();
  const Near<T> rstd = moments.rstd(eps);
  for (int64_t i = 0; i < x.size; ++i)
    out[i] = arithmetic.multiply(arithmetic.add(x[i], -mean), rstd);
}

}  // namespace adjudge::reference::graph
