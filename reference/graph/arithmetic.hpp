// The rules for single operations and for sums, on the elements of a tensor. docs/graphs.md derives
// them.
#pragma once

#include <bit>
#include <limits>

#include "reference/bounds/rounding.hpp"
#include "reference/graph/balls.hpp"
#include "reference/graph/precision.hpp"

namespace adjudge::reference::graph {

/// The roundings that a term may meet when a kernel regroups a sum with its neighbours, or
/// multiplies it out: enough for five terms in any order, or for three factors.
inline constexpr int kRegrouping = 4;
/// A quotient may be 2 ULP off, or a product with a reciprocal.
inline constexpr int kDivision = 5;
/// The steps that a kernel may take for a result, beyond those that the reference spells out.
inline constexpr int kUnwrittenSteps = 2;

/// When an operation on exact operands, whose result fits, is taken not to round. If they are
/// data, a kernel may combine them in another order, which does.
enum class Exact : uint8_t { never, at_zero, always };

template <class T>
class Arithmetic {
 public:
  using Ball = Near<T>;

  /// A reverse pass has no written order, so factors of up to 1 / u may follow an underflow.
  Arithmetic(const Precision& precision, bool reverse)
      : precision_(precision),
        rounding_(precision.profile, precision.type, precision.type),
        // The surplus covers the reference's own rounding, which has 11 bits more, or 29.
        u_(rounding_.working().unit_roundoff() * (1 + 0x1p-6)),
        regrouping_(std::expm1(kRegrouping * std::log1p(u_))) {
    // A narrow accumulator is no excuse for an overflow.
    const FloatFormat range = format_of(is_double() ? DType::f64 : precision.type);
    // The margin lets a mask of the lowest finite number be added.
    max_ = T{range.max()} * (1 + 64 * range.unit_roundoff());
    // Approximate instructions flush subnormals.
    underflow_ =
        std::max(range.min_normal() / (reverse ? range.unit_roundoff() : 1), rounding_.underflow());
    if (!profile().intermediates) return;
    eager_u_ = format_of(*profile().intermediates).unit_roundoff();
    eager_underflow_ = format_of(*profile().intermediates).min_subnormal();
  }

  const Precision& precision() const { return precision_; }
  const Profile& profile() const { return precision_.profile; }
  const Rounding& rounding() const { return rounding_; }
  T u() const { return u_; }
  /// What a step inside a primitive may lose where `intermediates` are declared, and else 0.
  T eager_u() const { return eager_u_; }
  T eager_underflow() const { return eager_underflow_; }
  T underflow() const { return underflow_; }
  bool is_double() const { return rounding_.working().precision > 24; }
  /// The relative error of a function that is documented to within `ulp` of the nearest number.
  /// Two more roundings allow for another base or scale.
  T library(int ulp) const { return (2 * std::max(ulp + 0.5, profile().library_ulp) + 2) * u_; }

  /// A result that was `moved` by its operands' errors, and then rounded by `relative` of itself.
  Ball rounded(T value, T moved, T relative) const {
    const T size = std::abs(value) + moved;
    return size <= max_ ? Ball{value, moved + relative * size + underflow_} : Ball::open(value);
  }

  /// A number from outside, which takes this many `roundings` if the working format lacks it.
  Ball given(T value, int roundings) const {
    if (std::isnan(value)) return Ball::open();
    const bool flushed =
        profile().flush_to_zero && value != 0 && std::abs(value) < rounding_.working().min_normal();
    if (!flushed && holds(rounding_.working(), value)) return {value, 0};
    return rounded(value, 0, roundings * u_);
  }

  /// `x`, which may or may not have been rounded to `format`. It does not overflow there.
  static Ball maybe_rounded(Ball x, const FloatFormat& format, T u, T underflow) {
    if (x.error == 0 && holds(format, x.value)) return x;
    return {x.value, x.error + std::max(u * x.greatest(), underflow)};
  }
  static Balls<T> maybe_rounded(const Balls<T>& x, const FloatFormat& format) {
    const T u = format.unit_roundoff();
    const T underflow = T{format.min_subnormal()} / 2;
    return map(
        [&](Ball each) {
          return each.is_open() ? each : maybe_rounded(each, format, u, underflow);
        },
        x);
  }

  /// `x`, or the output that holds it in `format`. Rounding is monotonic, so where the format has a
  /// number close to `x`, little is lost.
  Ball maybe_stored(Ball x, const FloatFormat& format) const {
    if (x.is_open() || std::isinf(x.value)) return x;
    if (x.error != 0) x.error += kUnwrittenSteps * u_ * std::abs(x.value);
    const auto distance = [&](T end) {
      return std::abs(format.round(static_cast<double>(end)) - x.value);
    };
    const T any =
        maybe_rounded(x, format, format.unit_roundoff(), T{format.min_subnormal()} / 2).error;
    return {x.value, std::min(any, std::max({x.error, distance(x.value - x.error),
                                             distance(x.value + x.error)}))};
  }

  [[gnu::always_inline]] Ball add(Ball a, Ball b, Exact exact = Exact::never) const {
    if (a.is_nothing()) return b;
    if (b.is_nothing()) return a;
    const T value = a.value + b.value;
    const T moved = a.error + b.error;
    const T magnitude = std::abs(a.value) + std::abs(b.value) + moved;
    if (!(magnitude <= max_)) return by_class(value, moved < INFINITY, a, b);
    if (exact != Exact::never && moved == 0 && value - a.value == b.value &&
        value - b.value == a.value &&
        (value == 0 || (exact == Exact::always && holds(rounding_.working(), value))))
      return {value, 0};
    return {value, moved + regrouping_ * magnitude + underflow_};
  }

  [[gnu::always_inline]] Ball multiply(Ball a, Ball b, Exact exact = Exact::never) const {
    const T value = a.value * b.value;
    const T moved = a.greatest() * b.error + a.error * std::abs(b.value);
    if (!(std::abs(value) + moved <= max_))
      return by_class(value, has_sign(a) && has_sign(b), a, b);
    if (a.is_nothing() || b.is_nothing()) return {0, 0};
    if (a.error == 0 && b.error == 0 && std::abs(value) >= underflow_ &&
        (only_shifts(a.value) || only_shifts(b.value) ||
         (exact == Exact::always && std::fma(a.value, b.value, -value) == 0)) &&
        holds(rounding_.working(), value))
      return {value, 0};
    return rounded(value, moved, u_);
  }

  Ball divide(Ball a, Ball b) const {
    const T value = a.value / b.value;
    // The sign of a zero is a convention.
    if (!has_sign(b) || a.is_open()) return Ball::open(value);
    if (std::isinf(a.value)) return by_class(value, true, a, b);
    if (a.is_nothing() || std::isinf(b.value)) return {0, 0};
    if (b.error == 0 && only_shifts(b.value)) return multiply(a, {1 / b.value, 0});
    return rounded(value, (a.error + std::abs(value) * b.error) / (std::abs(b.value) - b.error),
                   kDivision * u_);
  }

  /// The error from adding `terms` numbers in any order, as a share of their magnitude.
  T summing(int64_t terms) const {
    return own(terms) + rounding_.relative_error(
                            {.count = static_cast<double>(terms), .roundings = kRegrouping});
  }
  /// The same for a matrix product, whose operands `may_be_cut`.
  T multiplying(int64_t terms, bool may_be_cut) const {
    const auto count = static_cast<double>(terms);
    return own(terms) + rounding_.relative_error({.largest_operand = may_be_cut ? 1.0 : 0.0,
                                                  .count = count,
                                                  .products = count,
                                                  .roundings = kRegrouping});
  }

  /// The error from adding `count` terms, where `size_of(i)` bounds each and `magnitude` their sum.
  /// An addition errs by at most its smaller operand, so a negligible term costs only its own size.
  template <class SizeOf>
  T summing(int64_t count, T magnitude, const SizeOf& size_of) const {
    int64_t terms = 0;
    int64_t large = 0;
    T negligible = 0;
    for (int64_t i = 0; i < count; ++i) {
      const T size = size_of(i);
      const bool is_large = size > u_ * magnitude;
      terms += size != 0 ? 1 : 0;
      large += is_large ? 1 : 0;
      negligible += is_large ? 0 : size;
    }
    const auto error = static_cast<T>(
        rounding_.error_of({.magnitude = magnitude,
                            .count = static_cast<double>(large),
                            .roundings = kRegrouping,
                            .lowest_bit = -kNoBit,
                            .negligible = negligible,
                            .negligible_count = static_cast<double>(terms - large)}));
    return error + own(terms) * magnitude + 2 * terms * underflow_;
  }

  /// A sum, from its exact value, the sum of its terms' sizes, and its whole error.
  Ball total(T value, T magnitude, T error) const {
    if (magnitude <= max_ && error < INFINITY) return {value, error};
    return Ball::open(value);
  }

  static bool holds(const FloatFormat& format, T value) {
    return format.round(static_cast<double>(value)) == value;
  }

 private:
  static bool has_sign(Ball x) { return std::abs(x.value) > x.error; }
  static bool only_shifts(T factor) {
    const auto bits = std::bit_cast<uint64_t>(static_cast<double>(factor));
    return bits << 12 == 0 && static_cast<double>(factor) == factor;
  }
  /// A result beyond the range is an exact infinity if it comes from one, and open otherwise.
  static Ball by_class(T value, bool is_sure, Ball a, Ball b) {
    const bool inherited = std::isinf(value) && (std::isinf(a.value) || std::isinf(b.value));
    return is_sure && inherited ? Ball{value, 0} : Ball::open(value);
  }
  static T own(int64_t terms) { return terms * std::numeric_limits<T>::epsilon(); }

  Precision precision_;
  Rounding rounding_;
  T u_;
  T regrouping_;
  T max_;
  T underflow_;
  T eager_u_ = 0;
  T eager_underflow_ = 0;
};

}  // namespace adjudge::reference::graph
