#include "reference/bounds/ball.hpp"

#include <algorithm>
#include <utility>

namespace adjudge::reference::traced {
namespace {

constexpr int kPreciseSpan = 250;

/// Whether its class, of negative, zero and positive, is the same in every evaluation.
bool has_sure_sign(const Ball& x) { return x.error == 0 || x.size > x.error; }

/// Multiplying by it never rounds.
bool only_shifts(const Ball& x) {
  return x.error == 0 && x.magnitude == x.size && x.value.is_power_of_two();
}

/// A product or quotient with a NaN or an infinity in it.
Ball by_class(const Precise& exact, const Ball& a, const Ball& b) {
  return has_sure_sign(a) && has_sure_sign(b) ? Ball(exact) : Ball::open(exact);
}

}  // namespace

Ball::Ball(const Precise& exact, Size off_by)
    : value(exact),
      size(exact.size()),
      error(std::isnan(off_by) ? INFINITY : off_by),
      magnitude(size),
      carried(error),
      grain(exact.grain()) {}

Rounding::Rounding(const Profile& profile, DType dtype, bool reverse)
    : format_(format_of(dtype)),
      unit_roundoff_(format_.unit_roundoff()),
      min_normal_(format_.min_normal()),
      underflow_(profile.flush_to_zero ? min_normal_ : Size{format_.min_subnormal()} / 2),
      max_(format_.max()),
      library_ulp_(profile.library_ulp),
      flushes_(profile.flush_to_zero),
      whole_range_(profile.whole_range),
      reverse_(reverse) {}

bool Rounding::holds(Size magnitude, int grain) const {
  return magnitude == 0 || std::ilogb(magnitude) < grain + format_.precision;
}

Ball Rounding::round(Ball result) const {
  if (result.error != 0 || !holds(result.magnitude, result.grain))
    result.error += unit_roundoff_ * (result.magnitude + result.error);
  return confine(result);
}

Size Rounding::luck_of(const Ball& x) const {
  if (x.terms == 1) return x.lucky;
  // Only a reverse pass multiplies a sum out. The additions of an exact one may then round.
  return reverse_ ? x.lucky + (x.error == 0 ? (x.terms - 1) * x.magnitude : 0) : 0;
}

Ball Rounding::in_any_order(Ball result, Size lucky) const {
  if (result.error == 0) {
    result.lucky = lucky;
  } else if (!result.is_open()) {
    result.carried = result.error += unit_roundoff_ * lucky;
  }
  return result;
}

Ball Rounding::confine(Ball result) const {
  if (!(result.error < INFINITY)) return Ball::open(result.value);
  if (!whole_range_) {
    const int finest = format_.min_exponent - (flushes_ ? 0 : format_.precision - 1);
    if (result.size - result.error < min_normal_ && (result.error != 0 || result.grain < finest))
      result.error += underflow_;
    if (result.size - result.error > max_ * (1 + 2 * unit_roundoff_)) {
      result.overflows = true;
    } else if (result.magnitude + result.error > max_) {
      return Ball::open(result.value);
    }
  }
  result.carried = result.error;
  return result;
}

Ball Rounding::convert(const Ball& x) const {
  if (x.is_open()) return Ball::open(x.value);
  return x.value.is_finite() ? round(Ball(x.value, x.error)) : x;
}

Ball Rounding::add(const Ball& a, const Ball& b, uint32_t most_terms) const {
  const Precise exact = a.value + b.value;
  if (a.is_open() || b.is_open()) return Ball::open(exact);
  if (!exact.is_finite()) return exact;
  if (a.is_nothing() != b.is_nothing()) return a.is_nothing() ? b : a;
  Ball sum(exact, a.carried + b.carried);
  sum.magnitude = a.magnitude + b.magnitude;
  sum.spared = a.spared + b.spared;
  sum.lucky = a.lucky + b.lucky;
  sum.terms = static_cast<uint32_t>(std::min<uint64_t>(uint64_t{a.terms} + b.terms, most_terms));
  int own_grain = std::exchange(sum.grain, std::min(a.grain, b.grain));
  // Two terms have only one order, so nothing but the result has to fit.
  const bool one_order = sum.terms == 2 && !reverse_;
  // Terms this far apart may have been rounded even in a Precise.
  if (sum.magnitude != 0 && std::ilogb(sum.magnitude) - sum.grain > kPreciseSpan)
    own_grain = sum.grain;
  if (sum.error != 0 ||
      !(one_order ? holds(sum.size, own_grain) : holds(sum.magnitude, sum.grain))) {
    sum.error += gamma(sum.terms - 1, format_.unit_roundoff()) * (sum.magnitude + sum.carried) +
                 unit_roundoff_ * sum.spared;
  }
  if (whole_range_) return sum;
  // A sum is exact where it underflows, unless it is flushed.
  if (flushes_ && sum.magnitude != 0 && (sum.error != 0 || sum.grain < format_.min_exponent))
    sum.error += (sum.terms - 1) * underflow_;
  if ((one_order ? sum.size : sum.magnitude) + sum.error <= max_) return sum;
  sum.overflows = one_order && sum.size - sum.error > max_ * (1 + 2 * unit_roundoff_);
  return sum.overflows ? sum : Ball::open(exact);
}

Ball Rounding::subtract(const Ball& a, const Ball& b) const { return add(a, -b); }

Ball Rounding::multiply(const Ball& a, const Ball& b) const {
  const Precise exact = a.value * b.value;
  if (a.is_open() || b.is_open()) return Ball::open(exact);
  if (!exact.is_finite()) return by_class(exact, a, b);
  Ball product(exact, a.size * b.error + a.error * b.size + a.error * b.error);
  if (reverse_) {
    product.magnitude = std::max(a.magnitude * b.size, a.size * b.magnitude);
    product.grain = product.magnitude == 0 ? kNoGrain : a.grain + b.grain;
  }
  const bool shifts = only_shifts(a) || only_shifts(b);
  product = shifts ? confine(product) : round(product);
  const Size luck = !shifts && product.error == 0 ? product.size : 0;
  product = in_any_order(product, luck_of(a) * b.size + a.size * luck_of(b) + luck);
  if (reverse_ && !product.is_open()) {
    const bool spared = (shifts || product.error == 0) && !(only_shifts(a) && only_shifts(b));
    product.spared = a.spared * b.size + (spared ? product.magnitude : 0);
  }
  return product;
}

Ball Rounding::divide(const Ball& a, const Ball& b) const {
  const Precise exact = a.value / b.value;
  if (a.is_open() || b.is_open() || !has_sure_sign(b)) return Ball::open(exact);
  if (!exact.is_finite()) return by_class(exact, a, b);
  if (!b.value.is_finite()) return exact;
  const Ball quotient(exact, (a.error + exact.size() * b.error) / (b.size - b.error));
  return in_any_order(only_shifts(b) ? confine(quotient) : round(quotient),
                      (luck_of(a) + quotient.size * luck_of(b)) / b.size);
}

Ball Rounding::square_root(const Ball& x) const {
  const Precise exact = Precise::of(mpfr_sqrt, x.value);
  if (x.is_open() || !has_sure_sign(x)) return Ball::open(exact);
  if (!exact.is_finite() || exact.is_zero()) return exact;
  return round(Ball(exact, x.error / (exact.size() + std::sqrt(x.size - x.error))));
}

Ball Rounding::library(const Precise& exact, Size moved, int ulp) const {
  if (!exact.is_finite()) return moved == 0 ? Ball(exact) : Ball::open(exact);
  Ball result(exact, moved);
  if (result.is_open()) return result;
  // Even over the whole range, a function's own result is rounded where it is subnormal.
  const Size least = whole_range_ && reverse_ ? 0 : min_normal_;
  const Size reach = std::max(result.size + moved, least);
  if (reach != 0) {
    result.error += std::max(ulp + 0.5, library_ulp_) *
                    std::ldexp(Size{1}, std::ilogb(reach) + 1 - format_.precision);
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
  if (first.value.is_finite()) result.magnitude = std::max(first.magnitude, second.magnitude);
  return result;
}

}  // namespace adjudge::reference::traced
