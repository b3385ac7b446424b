// Softmax and its relatives: in two passes or online, by exp or exp2, or from the log-sum-exp.
#pragma once

#include "reference/graph/functions.hpp"

namespace adjudge::reference::graph {

/// One row. It keeps each exp(x - max) in `out`, and then one of its results takes their place.
template <class T>
class Softmax {
 public:
  using Ball = Near<T>;

  /// `out` is as long as `x`, and apart from it.
  Softmax(const Arithmetic<T>& arithmetic, Row<T> x, Row<T> out)
      : arithmetic_(arithmetic),
        x_(x),
        out_(out),
        u_(arithmetic.u()),
        exp_error_(Documented(traced::kExp).relative(arithmetic)) {
    const int depth = arithmetic.profile().summation_depth;
    steps_ = depth > 0 ? std::min<int64_t>(depth, x.size) : x.size;
    for (int64_t i = 0; i < x.size; ++i) {
      is_open_ = is_open_ || x[i].is_open() || x[i].value == INFINITY;
      if (x[i].value > max_) max_ = x[top_ = i].value;
    }
    // A fused x * scale - max leaves the rounding of the product in the exponent. Beyond this, its
    // exponential may overflow even in f16.
    constexpr T kLargestExponentError = 8;
    is_open_ = is_open_ || (!is_empty() && x[top_].error > kLargestExponentError);
    if (is_open_ || is_empty()) return;
    for (int64_t i = 0; i < x.size; ++i) total_ += out[i].value = std::exp(x[i].value - max_);
    bound_total();
  }

  Ball logsumexp() const {
    if (is_open_ || is_empty()) return Ball::open(max_);
    const T log_total = std::log(total_);
    const T above = std::min(std::log(most_), highest_ + std::log(T(x_.size)) + summing_);
    const T below = std::min(-std::log(least_), shifted(top_) + (exp_error_ + u_) * steps_);
    const T moved = shift_ + std::max(above - log_total, below + log_total);
    const T fast = arithmetic_.profile().fast_math ? 8 * u_ : 0;
    const T eager = arithmetic_.eager_u() * (std::abs(max_ + log_total) + moved);
    return arithmetic_.add({max_, 0},
                           arithmetic_.rounded(log_total, moved + fast + eager, log_error()));
  }

  /// `rescaled` says that each exponential is used at once, and scaled as the maximum rises.
  void write_softmax(bool safe, bool rescaled = false) const {
    if (write_undefined(safe)) return;
    // As exp(x - logsumexp): adding the log of the total errs by at most that log.
    const T log_most = std::log(most_);
    const T by_log =
        std::min((2 * u_ + arithmetic_.eager_u()) * (std::abs(max_) + log_most), log_most) +
        log_error() * log_most;
    const T rounding = std::exp(by_log) * (1 + (kDivision + 1) * u_);
    const T up = rounding / least_;
    const T down = 1 / (rounding * most_);
    for (int64_t i = 0; i < x_.size; ++i) {
      if (is_masked(i)) {
        out_[i] = {0, 0};
        continue;
      }
      const T value = out_[i].value / total_;
      const auto [least, most] = range(i, shifted(i) + (rescaled ? rescaling(i) : 0));
      const T greatest = std::min(most > 0 ? most * up : 0, 1 + exp_error_ + kDivision * u_);
      out_[i] = {value, std::max(greatest - value, value - least * down) + arithmetic_.underflow() +
                            arithmetic_.eager_underflow()};
    }
  }

  /// exp(x - logsumexp), where x is computed anew, so that no error of it cancels.
  void write_probabilities(bool safe) const {
    if (write_undefined(safe)) return;
    const T of_total = logsumexp().error + kDivision * u_;
    for (int64_t i = 0; i < x_.size; ++i) {
      const T most = is_masked(i) ? 0 : range(i, exponent_error(i) + of_total).second;
      out_[i] = is_masked(i) ? Ball{0, 0}
                             : arithmetic_.rounded(out_[i].value / total_,
                                                   (most - out_[i].value) / total_, 0);
    }
  }

  void write_log_softmax() const {
    const Ball total = logsumexp();
    for (int64_t i = 0; i < x_.size; ++i) {
      out_[i] = arithmetic_.add(x_[i], -total);
      if (!is_masked(i) && !total.is_open())
        out_[i].error += arithmetic_.eager_u() * (max_ - x_[i].value);
    }
  }

 private:
  bool is_empty() const { return max_ == -INFINITY; }
  bool is_masked(int64_t i) const { return x_[i].value == -INFINITY; }
  T log_error() const {
    return Documented(traced::kLog).relative(arithmetic_) + arithmetic_.eager_u();
  }

  bool write_undefined(bool safe) const {
    if (!is_open_ && !is_empty()) return false;
    for (int64_t i = 0; i < x_.size; ++i) out_[i] = safe && !is_open_ ? Ball{0, 0} : Ball::open();
    return true;
  }

  /// How far off the exponent of a term may be. The score may be multiplied by log2(e) before or
  /// after the maximum is taken off, and a second exponential may rescale the term.
  T exponent_error(int64_t i) const {
    const T below = max_ - x_[i].value;
    return x_[i].error + u_ * (std::abs(x_[i].value) + 3 * below) + 2 * exp_error_ +
           arithmetic_.eager_u() * (below + 1);
  }
  /// The same, with `shift_` moved from the greatest term to the others.
  T shifted(int64_t i) const { return exponent_error(i) + (i == top_ ? -shift_ : shift_); }
  /// An online sum rescales a term once for each greater one that follows it.
  T rescaling(int64_t i) const {
    const T term = out_[i].value;
    return (exp_error_ + u_) *
           (term * (steps_ + 1) < total_ || term == 0 ? steps_ : total_ / term - 1);
  }

  /// The least and greatest that a term can be, with this error in its exponent.
  std::pair<T, T> range(int64_t i, T error) const {
    const T term = out_[i].value;
    if (error < 0x1p-7) return {term * (1 - error), term * (1 + error * (1 + error))};
    return {term * std::exp(-error), std::exp(x_[i].value - max_ + error)};
  }

  void bound_total() {
    // Only differences of exponents matter. So a dominant term keeps its share, whatever its error.
    shift_ = total_ < 2 ? exponent_error(top_) : 0;
    for (int64_t i = 0; i < x_.size; ++i) {
      out_[i].error = 0;
      if (is_masked(i)) continue;
      const T error = shifted(i) + rescaling(i);
      const auto [least, most] = range(i, error);
      least_ += least;
      most_ += out_[i].error = most;
      highest_ = std::max(highest_, x_[i].value - max_ + error);
    }
    summing_ = arithmetic_.summing(x_.size);
    if (most_ < INFINITY)
      summing_ =
          arithmetic_.summing(x_.size, most_, [&](int64_t i) { return out_[i].error; }) / most_;
    const T eager = arithmetic_.eager_u() + x_.size * arithmetic_.eager_underflow();
    // A sum of positive terms is never below the greatest of them.
    const T lost = std::min(summing_ * most_, arithmetic_.summing(x_.size) * least_);
    least_ =
        std::max((least_ - lost) * (1 - eager), range(top_, shifted(top_) + rescaling(top_)).first);
    summing_ += eager * (1 + summing_);
    most_ *= 1 + summing_;
  }

  const Arithmetic<T>& arithmetic_;
  Row<T> x_;
  Row<T> out_;
  T u_;
  T exp_error_;
  T steps_;
  bool is_open_ = false;
  int64_t top_ = 0;
  T max_ = -INFINITY;
  T total_ = 0;
  T shift_ = 0;
  T least_ = 0;  ///< Of the computed total.
  T most_ = 0;
  T highest_ = 0;  ///< The greatest computed exponent.
  T summing_ = 0;
};

}  // namespace adjudge::reference::graph
