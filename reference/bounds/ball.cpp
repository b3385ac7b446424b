#include "reference/bounds/ball.hpp"

#include <algorithm>
#include <cfloat>

namespace adjudge::reference {
namespace {

/// Terms whose bits span more than this may have been rounded even in a Real.
constexpr int kRealSpan = 250;
/// Repeated squaring doubles the steps of a chain, and their count must not wrap.
constexpr uint32_t kMostSteps = 1 << 16;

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
  if (!profile_.whole_range) {
    if (result.size - result.error < min_normal_ &&
        (result.error != 0 || result.sum.lowest_bit < finest_bit_)) {
      result.error += rounded_underflow();
    }
    if (result.size - result.error > max_ * (1 + 2 * Size{unit_roundoff_})) {
      result.overflows = true;
    } else if (result.sum.magnitude + result.error > max_) {
      return Ball::open(result.value);
    }
  }
  result.sum.error = result.error;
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
  if (result.is_open() || result.is_nothing()) return result;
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
  if (x.is_open()) return Ball::open(x.value);
  return x.value.is_finite() ? round(Ball(x.value, x.error)) : x;
}

Ball Rounding::add(const Ball& a, const Ball& b, uint32_t most_terms) const {
  const Real exact = a.value + b.value;
  if (a.is_open() || b.is_open()) return Ball::open(exact);
  if (!exact.is_finite()) return exact;
  if (a.is_nothing() != b.is_nothing()) return a.is_nothing() ? b : a;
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

  // Two terms have only one order, so if the result fits, nothing rounds.
  const bool one_order = result.sum.count == 2 && !reverse_;
  const Terms terms = terms_of(result.sum);
  const bool is_plain =
      (terms.products == 0 || profile_.truncation_bits == 0) &&
      (terms.lowest_bit >= working_.min_exponent || !(flushes() || atomic_flush_ > 0));
  if (!one_order || !is_plain ||
      !is_exact({.magnitude = result.size, .error = terms.error, .lowest_bit = own_lowest_bit}) ||
      (terms.magnitude != 0 && std::ilogb(terms.magnitude) - terms.lowest_bit > kRealSpan)) {
    result.error = error_of(terms);
    if (result.error != 0) result.error += unit_roundoff_ * result.sum.exact_products;
  }

  if (profile_.whole_range ||
      (one_order ? result.size : result.sum.magnitude) + result.error <= max_)
    return result;
  result.overflows =
      one_order && result.size - result.error > max_ * (1 + 2 * Size{unit_roundoff_});
  return result.overflows ? result : Ball::open(exact);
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
  if (a.is_open() || b.is_open()) return Ball::open(exact);
  if (!exact.is_finite()) return by_class(exact, a, b);
  return profile_.operand_bits > 0 ? product(exact, cut(a, exact), cut(b, exact))
                                   : product(exact, a, b);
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
  if (reverse_ && !result.is_open()) {
    const bool is_exact = (shifts || result.error == 0) && !(only_shifts(a) && only_shifts(b));
    sum.exact_products = a.sum.exact_products * b.size + (is_exact ? sum.magnitude : 0);
  }
  return result;
}

Ball Rounding::divide(const Ball& a, const Ball& b) const {
  const Real exact = a.value / b.value;
  if (a.is_open() || b.is_open() || !has_sure_sign(b)) return Ball::open(exact);
  if (!exact.is_finite()) return by_class(exact, a, b);
  if (!b.value.is_finite()) return exact;
  const Ball quotient(exact, (a.error + exact.size() * b.error) / (b.size - b.error));
  return regrouped(only_shifts(b) ? confine(quotient) : round(quotient),
                   (skipped_roundings(a) + quotient.size * skipped_roundings(b)) / b.size, a, b,
                   true);
}

Ball Rounding::square_root(const Ball& x) const {
  const Real exact = sqrt(x.value);
  if (x.is_open() || !has_sure_sign(x)) return Ball::open(exact);
  if (!exact.is_finite() || exact.is_zero()) return exact;
  return round(Ball(exact, x.error / (exact.size() + std::sqrt(x.size - x.error))));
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
  return confine(result);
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
