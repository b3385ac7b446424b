#include "reference/bounds/ball.hpp"

#include <algorithm>
#include <cfloat>

namespace adjudge::reference {
namespace {

/// Terms whose bits span more than this may have been rounded even in a Real.
constexpr int kRealSpan = 250;
/// Repeated squaring doubles the steps of a chain, and their count must not wrap.
constexpr uint32_t kMostSteps = 1 << 16;
/// A sum is allowed this many roundings whatever the sizes of its terms. That leaves a kernel the
/// same room for small departures from the formula in a long sum as in a short one.
constexpr uint32_t kShortSum = 64;
/// With `intermediates`, a sum of up to so many terms may be single additions, not one reduction.
constexpr uint32_t kFewAdditions = 8;

/// Whether its class, of negative, zero and positive, is the same in every evaluation.
bool has_sure_sign(const Ball& x) { return x.error == 0 || x.size > x.error; }

/// Multiplying by it never rounds.
bool only_shifts(const Ball& x) {
  return x.error == 0 && x.sum.magnitude == x.size && x.value.is_power_of_two();
}

/// A product or quotient with a NaN or an infinity in it.
Ball by_class(const Real& exact, const Ball& a, const Ball& b) {
  return has_sure_sign(a) && has_sure_sign(b) ? Ball(exact) : Ball::open(exact);
}

Terms terms_of(const Ball::AsSum& sum) {
  return {.magnitude = sum.magnitude,
          .error = sum.error,
          .count = static_cast<double>(sum.count),
          .products = static_cast<double>(sum.products),
          .lowest_bit = sum.lowest_bit};
}

}  // namespace

void Ball::AsProduct::allow(const AsProduct& other) {
  growth = std::max(growth, other.growth);
  last_growth = std::max(last_growth, other.last_growth);
  steps = std::max(steps, other.steps);
}

Ball::Ball(const Real& exact, Size off_by)
    : value(exact),
      size(exact.size()),
      error(std::isnan(off_by) ? INFINITY : off_by),
      sum{.magnitude = size, .error = error, .lowest_bit = exact.lowest_bit()} {}

/// Adds one rounding, unless `result` is exact.
Ball Rounding::round(Ball result, bool is_product) const {
  result.sum.products = is_product ? 1 : 0;
  Terms term = terms_of(result.sum);
  term.roundings = 1;
  if (!is_exact(term)) {
    const bool truncates = is_product && profile_.truncation_bits > 0;
    result.error +=
        (truncates ? relative_error(term) : unit_roundoff_) * (term.magnitude + result.error);
  }
  return confine(result);
}

/// What one operation loses to underflow at most: half a step, where it rounds to nearest.
Size Rounding::rounded_underflow() const {
  return flushes() || profile_.truncation_bits > 0 ? underflow_ : Size{underflow_} / 2;
}

/// Adds what underflow and overflow can do to `result`.
Ball Rounding::confine(Ball result) const {
  if (!(result.error < INFINITY)) return Ball::open(result.value);
  if (!profile_.whole_range && result.size - result.error < min_normal_ &&
      (result.error != 0 || result.sum.lowest_bit < finest_bit_)) {
    result.error += rounded_underflow();
  }
  result.sum.error = result.error;
  return confine_above(result, result.sum.magnitude + result.error, true);
}

/// Adds what overflow can do to `result`, whose intermediates are at most `reach`.
Ball Rounding::confine_above(Ball result, Size reach, bool one_order) const {
  if (profile_.whole_range || reach <= max_) return result;
  result.may_be_infinite = reach <= ceiling_;
  if (result.may_be_infinite) return result;
  result.overflows = one_order && must_overflow(result.size - result.error);
  return result.overflows ? result : Ball::open(result.value);
}

/// The result of an operation, as the next one gets it. An operand `may_be_infinite`.
Ball Rounding::handed_on(Ball result, bool may_be_infinite) const {
  if (may_be_infinite && (result.overflows || !result.value.is_finite()))
    return Ball::open(result.value);
  result.may_be_infinite = result.may_be_infinite || may_be_infinite;
  if (!profile_.intermediates || result.is_unbounded() || !result.value.is_finite()) return result;

  const Rounding narrow = in(format_of(*profile_.intermediates));
  const uint32_t count = result.sum.count;
  const uint32_t roundings = count > 2 && count <= kFewAdditions ? count - 1 : 1;
  const Size size = (roundings > 1 ? result.sum.magnitude : result.size) + result.error;
  if (result.error == 0 && narrow.holds(size, result.sum.lowest_bit)) return result;
  if (size * (1 + narrow.gamma(roundings)) > narrow.max_) return Ball::open(result.value);
  result.error += narrow.gamma(roundings) * size + roundings * narrow.rounded_underflow();
  // A sum that goes on is still in the accumulator.
  if (count == 1) result.sum.error = result.error;
  return result;
}

/// The roundings that `x` did without, and that a further factor may bring back.
Size Rounding::skipped_roundings(const Ball& x) const {
  if (x.sum.count == 1) return x.product.exact_steps;
  // Only a reverse pass multiplies a sum out. The additions of an exact one may then round.
  if (!reverse_) return 0;
  return x.product.exact_steps + (x.error == 0 ? (x.sum.count - 1) * x.sum.magnitude : 0);
}

/// Allows for other orders of the chain that ends with `a` times or over `b`.
Ball Rounding::regrouped(Ball result, Size skipped, const Ball& a, const Ball& b,
                         bool divides) const {
  if (result.is_unbounded() || result.is_nothing()) return result;
  const Ball::AsProduct factor = divides ? Ball::AsProduct() : b.product;
  const double growth = std::max(a.product.growth, factor.growth);
  const uint32_t steps = std::min(a.product.steps + factor.steps + 1, kMostSteps);
  // Each step may underflow in some order, and the written one is already counted.
  if (!profile_.whole_range && steps > 1 &&
      result.size - result.error < min_normal_ * Size{growth} &&
      (result.error != 0 || result.sum.lowest_bit - std::ilogb(growth) <= finest_bit_)) {
    result.error += (steps * Size{growth} - 1) * rounded_underflow() +
                    (steps - 1) * Size{growth} * operand_error() * min_normal_;
  }
  result.product.steps = steps;
  if (result.error == 0) {
    result.product.exact_steps = skipped;
  } else {
    result.sum.error = result.error += unit_roundoff_ * skipped;
  }
  const auto finite = [](Size size) {
    return static_cast<double>(std::clamp<Size>(size, 1, DBL_MAX));
  };
  result.product.last_growth =
      std::max(finite(a.product.last_growth * (divides ? 1 / b.size : b.size)), factor.last_growth);
  // A run of factors may also begin in `a` and end inside `b`.
  result.product.growth =
      std::max({growth, result.product.last_growth, finite(a.size * factor.growth),
                factor.steps > 0 ? finite(Size{a.product.last_growth} * factor.growth) : 1});
  return result;
}

Ball Rounding::convert(const Ball& x) const {
  if (x.is_unbounded()) return Ball::open(x.value);
  if (!x.value.is_finite()) return x;
  Ball result = round(Ball(x.value, x.error));
  if (x.may_be_infinite && result.overflows) return Ball::open(x.value);
  result.may_be_infinite = result.may_be_infinite || x.may_be_infinite;
  return result;
}

/// Notes in `result` the sizes of the terms of `a` and `b`, and gives the error that they allow.
Size Rounding::error_of_long_sum(Ball& result, const Ball& a, const Ball& b) const {
  Ball::AsSum& sum = result.sum;
  const Size mass = sum.magnitude + sum.error;
  uint64_t large = 0;
  sum.largest_term = 0;
  for (const Ball::AsSum* part : {&a.sum, &b.sum}) {
    const Size own = part->magnitude + part->error;
    const uint32_t count = part->count - part->negligible_count;
    // Any choice is sound. Terms are negligible where they weigh less than their roundings would.
    const bool is_negligible = own - part->negligible < count * (unit_roundoff_ * mass);
    sum.negligible += is_negligible ? own : part->negligible;
    large += is_negligible ? 0 : count;
    sum.largest_term = std::max(sum.largest_term, part->count == 1 ? own : part->largest_term);
  }
  sum.negligible_count = sum.count - static_cast<uint32_t>(std::min<uint64_t>(large, sum.count));
  // A count that was cut down means that partial sums are used again.
  if (sum.count != uint64_t{a.sum.count} + b.sum.count) sum.largest_term = INFINITY;
  if (sum.count <= kShortSum) return INFINITY;

  Terms terms = terms_of(sum);
  terms.count -= sum.negligible_count;
  terms.negligible_count = sum.negligible_count;
  terms.negligible = sum.negligible;
  // An adjoint may take a factor out, which moves partial sums to other binades.
  if (!reverse_) terms.largest_term = sum.largest_term;
  return std::max(error_of(terms), sum.error + gamma(kShortSum - 1) * mass);
}

Ball Rounding::add(const Ball& a, const Ball& b, uint32_t most_terms) const {
  const Real exact = a.value + b.value;
  if (a.is_unbounded() || b.is_unbounded()) return Ball::open(exact);
  const bool may_be_infinite = a.may_be_infinite || b.may_be_infinite;
  if (!exact.is_finite()) return handed_on(exact, may_be_infinite);
  if (a.is_nothing() != b.is_nothing()) {
    const Ball& kept = a.is_nothing() ? b : a;
    if (!profile_.intermediates || !kept.is_exact()) return kept;
    // As a result, even an input may be rounded. As the first term of a sum, it is not.
    Ball result = handed_on(kept, false);
    if (!result.is_open()) result.sum = kept.sum;
    return result;
  }
  const auto together = [&](uint64_t first, uint64_t second) {
    return static_cast<uint32_t>(std::min<uint64_t>(first + second, most_terms));
  };
  Ball result(exact);
  const int own_lowest_bit = result.sum.lowest_bit;
  result.sum = {.magnitude = a.sum.magnitude + b.sum.magnitude,
                .error = a.sum.error + b.sum.error,
                .exact_products = a.sum.exact_products + b.sum.exact_products,
                .count = together(a.sum.count, b.sum.count),
                .products = together(a.sum.products, b.sum.products),
                .lowest_bit = std::min(a.sum.lowest_bit, b.sum.lowest_bit)};
  result.product.exact_steps = a.product.exact_steps + b.product.exact_steps;
  if (reverse_) {
    result.product.allow(a.product);
    result.product.allow(b.product);
  }

  const Size by_sizes = author_ == Author::user ? error_of_long_sum(result, a, b) : INFINITY;

  // Two terms have only one order, so if the result fits, nothing rounds.
  const bool one_order = result.sum.count == 2 && !reverse_;
  const Terms terms = terms_of(result.sum);
  const bool is_plain =
      (terms.products == 0 || profile_.truncation_bits == 0) &&
      (terms.lowest_bit >= working_.min_exponent || !(flushes() || atomic_flush_ > 0));
  if (!one_order || !is_plain ||
      !is_exact({.magnitude = result.size, .error = terms.error, .lowest_bit = own_lowest_bit}) ||
      (terms.magnitude != 0 && std::ilogb(terms.magnitude) - terms.lowest_bit > kRealSpan)) {
    result.error = std::min(error_of(terms), by_sizes);
    // In g p - g, the last term is no product. Written as g (p - 1), it passes through one.
    const Size factored = reverse_ && author_ == Author::user ? terms.magnitude : 0;
    if (result.error != 0) result.error += unit_roundoff_ * (result.sum.exact_products + factored);
  }
  const Size reach = (one_order ? result.size : result.sum.magnitude) + result.error;
  return handed_on(confine_above(result, reach, one_order), may_be_infinite);
}

Ball Rounding::subtract(const Ball& a, const Ball& b) const { return add(a, -b); }

/// An operand of `product`, as a tensor core takes it.
Ball Rounding::cut(const Ball& operand, const Real& product) const {
  const auto fits = [&](const Real& x) {
    return is_exact({.largest_operand = x.size(), .lowest_bit = x.lowest_bit()}) &&
           (x.is_zero() || x.size() >= min_normal_);
  };
  // Another order of a chain forms other partial products, which all fit only if the whole does.
  if (operand.error == 0 && fits(operand.value) && (operand.product.steps == 0 || fits(product)))
    return operand;
  Ball result = operand;
  result.error += operand_error() * aligned(operand.size + operand.error, min_normal_);
  return result;
}

Ball Rounding::multiply(const Ball& a, const Ball& b) const {
  const Real exact = a.value * b.value;
  if (a.is_unbounded() || b.is_unbounded()) return Ball::open(exact);
  return handed_on(!exact.is_finite()          ? by_class(exact, a, b)
                   : profile_.operand_bits > 0 ? product(exact, cut(a, exact), cut(b, exact))
                                               : product(exact, a, b),
                   a.may_be_infinite || b.may_be_infinite);
}

Ball Rounding::product(const Real& exact, const Ball& a, const Ball& b) const {
  Ball result(exact, a.size * b.error + a.error * b.size + a.error * b.error);
  Ball::AsSum& sum = result.sum;
  if (reverse_) {
    sum.magnitude = std::max(a.sum.magnitude * b.size, a.size * b.sum.magnitude);
    sum.lowest_bit = sum.magnitude == 0 ? kNoBit : a.sum.lowest_bit + b.sum.lowest_bit;
  }
  const bool truncates = profile_.truncation_bits > 0;
  if (truncates) {
    const auto seen = [&](const Ball& x) {
      return aligned(x.size, std::max<Size>(x.min_normal, min_normal_));
    };
    sum.magnitude = std::max(sum.magnitude, seen(a) * seen(b));
  }
  const bool shifts = !truncates && (only_shifts(a) || only_shifts(b));
  result = shifts ? confine(result) : round(result, true);
  const Size skipped = !shifts && result.error == 0 ? result.size : 0;
  result = regrouped(
      result, skipped_roundings(a) * b.size + a.size * skipped_roundings(b) + skipped, a, b, false);
  if (reverse_ && !result.is_unbounded()) {
    const bool is_exact = (shifts || result.error == 0) && !(only_shifts(a) && only_shifts(b));
    sum.exact_products = a.sum.exact_products * b.size + (is_exact ? sum.magnitude : 0);
  }
  return result;
}

Ball Rounding::divide(const Ball& a, const Ball& b) const {
  const Real exact = a.value / b.value;
  if (a.is_unbounded() || b.is_unbounded() || !has_sure_sign(b)) return Ball::open(exact);
  const bool may_be_infinite = a.may_be_infinite || b.may_be_infinite;
  if (!exact.is_finite()) return handed_on(by_class(exact, a, b), may_be_infinite);
  if (!b.value.is_finite()) return handed_on(exact, may_be_infinite);
  const Size size = exact.size();
  Size error = (a.error + size * b.error) / (b.size - b.error);
  error += approximation() / 2 * (size + error);
  // The quotient may be 0 if the divisor overflowed, or if its approximate reciprocal is flushed.
  if (b.may_be_infinite || (profile_.fast_math && (b.size + b.error) * min_normal_ > 1))
    error = std::max(error, size);
  const Ball quotient(exact, error);
  return handed_on(
      regrouped(only_shifts(b) ? confine(quotient) : round(quotient),
                (skipped_roundings(a) + size * skipped_roundings(b)) / b.size, a, b, true),
      may_be_infinite);
}

Ball Rounding::running_mean(Ball mean, const Ball& total, uint32_t terms) const {
  if (author_ != Author::user || total.is_nothing() || !mean.value.is_finite()) return mean;
  // Of n updates, number k rounds a mean of k terms and keeps a weight of k / n. That comes to u
  // times their mass, and the steps' own roundings to at most three times as much. If no thread
  // makes more than 128 updates, it is also at most 64 u times the largest term.
  const Size mass = total.sum.magnitude + total.sum.error;
  const Size drift = std::min(gamma(4) * mass, gamma(kShortSum + 16) * total.sum.largest_term) +
                     std::min(terms, 2 * kShortSum) * rounded_underflow();
  mean.sum.error = mean.error = std::max(mean.error, total.sum.error / terms + drift);
  return mean;
}

Ball Rounding::square_root(const Ball& x) const {
  const Real exact = sqrt(x.value);
  if (x.is_unbounded() || !has_sure_sign(x)) return Ball::open(exact);
  if (!exact.is_finite() || exact.is_zero()) return handed_on(exact, x.may_be_infinite);
  const Size moved = x.error / (exact.size() + std::sqrt(x.size - x.error));
  return handed_on(round(Ball(exact, moved + approximation() / 2 * (exact.size() + moved))),
                   x.may_be_infinite);
}

Ball Rounding::library(const Real& exact, Size moved, int ulp) const {
  if (!exact.is_finite()) return moved == 0 ? Ball(exact) : Ball::open(exact);
  Ball result(exact, moved);
  if (result.is_open()) return result;
  // Even over the whole range, a function's own result is rounded where it is subnormal.
  const Size least = profile_.whole_range && reverse_ ? 0 : min_normal_;
  const Size largest = std::max(result.size + moved, least);
  if (largest != 0) {
    result.error += std::max(ulp + 0.5, profile_.library_ulp) *
                    std::ldexp(Size{1}, std::ilogb(largest) + 1 - working_.precision);
  }
  return handed_on(confine(result), false);
}

Ball operator-(Ball x) {
  x.value = -x.value;
  return x;
}

Ball either(const Ball& first, const Ball& second) {
  if (first.is_open() || second.is_open()) return Ball::open(first.value);
  // An infinite operand may give one formula an infinity, and the other a NaN.
  if (first.value.is_nan() != second.value.is_nan()) return Ball::open(first.value);
  Ball result(first.value, std::max(first.error, second.error));
  if (first.value.is_finite())
    result.sum.magnitude = std::max(first.sum.magnitude, second.sum.magnitude);
  result.product.allow(first.product);
  result.product.allow(second.product);
  return result;
}

}  // namespace adjudge::reference
