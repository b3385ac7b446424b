#include "reference/bounds/rounding.hpp"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>

namespace adjudge::reference {
namespace {

/// Bounds are themselves computed in f64. This covers their rounding over a million operations.
constexpr double kOutward = 1 + 0x1p-32;
/// The levels of the tree that joins compensated sums, unless a profile declares its depth: those
/// of a block of 256 threads.
constexpr int kJoiningLevels = 8;
/// Of a tensor core for fp8. An H100 takes twice as many.
constexpr int kFewestProductsInAStep = 16;

/// Whether every multiple of 2^lowest_bit up to `magnitude` has at most this many bits.
bool fits(Size magnitude, int lowest_bit, int bits) {
  // A double's own exponent is many times quicker to read. Rounding to it never lowers that.
  const auto rough = static_cast<double>(magnitude);
  if (!std::isnormal(rough)) return magnitude == 0 || std::ilogb(magnitude) < lowest_bit + bits;
  return static_cast<int>(std::bit_cast<uint64_t>(rough) >> 52) - 1023 < lowest_bit + bits;
}

/// Bounds the sum, over j from 2 to `count`, of the greatest power of two that is at most
/// min(`most`, `start` + j `step`). Each power is the sum of the halves of all those up to it.
Size sum_of_binades(double count, Size start, Size step, Size most) {
  constexpr int kBinadesApart = 6;
  Size power = std::ldexp(Size{1}, std::ilogb(most));
  Size sum = 0;
  for (int binade = 0; binade < kBinadesApart; ++binade, power /= 2)
    sum += power / 2 * std::clamp<Size>(count + 1 - (power - start) / step, 0, count - 1);
  return sum + power * (count - 1);
}

}  // namespace

double gamma(double roundings, double unit_roundoff) {
  // The series' first terms, rounded up, while they converge fast.
  const double first = roundings * unit_roundoff;
  return first < 0x1p-16 ? first * (1 + first) : std::expm1(roundings * std::log1p(unit_roundoff));
}

int lowest_bit(double value) {
  if (value == 0 || !std::isfinite(value)) return kNoBit;
  const auto bits = std::bit_cast<uint64_t>(std::abs(value));
  // A subnormal has no hidden bit, but one of its own bits lies lower.
  return std::max(static_cast<int>(bits >> 52), 1) - 1075 +
         std::countr_zero(bits | uint64_t{1} << 52);
}

void Terms::operator+=(const Terms& other) {
  magnitude += other.magnitude;
  error += other.error;
  largest += other.largest;
  largest_operand = std::max(largest_operand, other.largest_operand);
  largest_term = std::max(largest_term, other.largest_term);
  negligible += other.negligible;
  negligible_count += other.negligible_count;
  underflows += other.underflows;
  count += other.count;
  products += other.products;
  roundings = std::max(roundings, other.roundings);
  lowest_bit = std::min(lowest_bit, other.lowest_bit);
}

Rounding::Rounding(const Profile& profile, DType accumulator, DType result, Author author)
    : Rounding(profile, format_of(profile.accumulator.value_or(accumulator)),
               format_of(profile.results.value_or(result))) {
  author_ = author;
  // bf16 falls short of f32 only by its last step, which is no choice of a range.
  const FloatFormat own = format_of(accumulator == DType::f64 ? DType::f64 : DType::f32);
  if (author == Author::user && profile.accumulator && working_.max_exponent < own.max_exponent)
    ceiling_ = own.max();
}

Rounding::Rounding(const Profile& profile, const FloatFormat& working, const FloatFormat& stored)
    : profile_(profile),
      working_(working),
      stored_(stored),
      unit_roundoff_(working.unit_roundoff()),
      min_normal_(working.min_normal()),
      max_(working.max()),
      ceiling_(max_),
      underflow_(flushes() ? min_normal_ : working.min_subnormal()),
      // Only those of f32 flush. It has bf16's range, and may hold the sum of either.
      atomic_flush_(profile.flushing_atomics && min_normal_ == FLT_MIN ? FLT_MIN : 0),
      finest_bit_(working.min_exponent - (flushes() ? 0 : working.precision - 1)) {}

Rounding Rounding::atomic() const {
  Profile atomic = profile_;
  atomic.flushing_atomics = atomic.flushing_atomics || working_.precision == FLT_MANT_DIG;
  atomic.compensated_sums = false;
  return {atomic, working_, stored_};
}

Rounding Rounding::reverse() const {
  Rounding result = *this;
  result.reverse_ = true;
  return result;
}

bool Rounding::holds(Size magnitude, int lowest_bit) const {
  return magnitude == 0 || (lowest_bit >= finest_bit_ && magnitude <= max_ &&
                            fits(magnitude, lowest_bit, working_.precision));
}

bool Rounding::may_overflow(Size magnitude) const {
  return profile_.whole_range ? !std::isfinite(magnitude) : !(magnitude * (1 + gamma(64)) <= max_);
}

Size Rounding::aligned(Size operand, Size min_normal) const {
  const bool cuts = profile_.operand_bits > 0 || profile_.truncation_bits > 0;
  return cuts && operand != 0 ? std::max(operand, min_normal) : operand;
}

double Rounding::operand_error() const {
  return profile_.operand_bits > 0 ? std::ldexp(2.0, -profile_.operand_bits) : 0;
}

bool Rounding::is_exact(const Terms& terms) const {
  const Size largest = std::max(terms.magnitude, terms.largest);
  const int cut = profile_.operand_bits;
  const int aligned = terms.products > 0 ? profile_.truncation_bits : 0;
  return terms.error == 0 && fits(largest, terms.lowest_bit, working_.precision) &&
         (terms.underflows == 0 || terms.lowest_bit >= finest_bit_) &&
         (cut == 0 || fits(terms.largest_operand, terms.lowest_bit, cut)) &&
         (aligned == 0 || fits(largest, terms.lowest_bit, aligned + 1));
}

/// The most roundings that adding may cost one term.
double Rounding::additions(const Terms& terms) const {
  const double plain = std::max(terms.count + terms.negligible_count - 1, 0.0);
  const int depth = profile_.summation_depth;
  if (!profile_.compensated_sums) return depth > 0 ? std::min<double>(plain, depth) : plain;
  // Covers Kahan's 2u + O(n u^2) and the two-sum's u + (n u)^2.
  const double one_pass = 2 + (plain + 5) * (plain + 5) * unit_roundoff_;
  // Threads compensate, a plain tree joins them, and a last pass compensates again.
  const double split = 2 * one_pass + (depth > 0 ? depth : kJoiningLevels);
  return std::min(plain, terms.one_pass ? one_pass : split);
}

double Rounding::relative_error(const Terms& terms) const {
  double error = gamma(terms.roundings + additions(terms));
  const auto compound = [&](double more) { error += more + error * more; };
  if (terms.largest_operand > 0) compound(reference::gamma(2, operand_error()));
  const int bits = profile_.truncation_bits;
  if (bits == 0) return error;
  // Each run of products between two promotions errs by a share of its own magnitude.
  const double interval = profile_.promotion_interval > 0 ? profile_.promotion_interval : INFINITY;
  const double run = std::min(terms.products, interval);
  if (bits >= FLT_MANT_DIG - 1) {
    // At worst a product is a step of its own. It and the running sum are cut, and their sum is
    // truncated, which is one u more than the rounding already counted.
    compound(reference::gamma(run, std::ldexp(2.0, -bits) + gamma(1)));
  } else {
    // Each product is cut, and each step cuts the running sum both before and after it adds.
    const double steps = std::min(run, std::ceil(interval / kFewestProductsInAStep));
    compound(gamma(steps));
    compound(reference::gamma(run + 2 * steps, std::ldexp(1.0, -bits)));
  }
  return error;
}

/// The error of forming and adding terms whose sizes come to `mass`, from what is known of those
/// sizes. It is infinite where that says nothing. docs/bounds.md has the derivation.
Size Rounding::error_by_sizes(const Terms& terms, Size mass) const {
  const bool to_nearest =
      !profile_.compensated_sums && (terms.products == 0 || profile_.truncation_bits == 0);
  const bool has_largest = terms.largest_term < INFINITY && terms.largest_term > 0;
  if (!to_nearest || (terms.negligible_count == 0 && terms.negligible == 0 && !has_largest) ||
      !(mass > 0 && mass < INFINITY))
    return INFINITY;
  const Size forming =
      relative_error({.largest_operand = terms.largest_operand, .roundings = terms.roundings});
  const Size drift = gamma(additions(terms));
  // Negligible terms drift among themselves, and then each sum of them may be lost or doubled.
  const Size small = terms.negligible * (1 + forming) * (1 + 2 * drift);
  const Size whole = mass * (1 + forming);
  Size large = gamma(additions({.count = terms.count})) * (whole + small);
  if (has_largest && terms.count > 1) {
    const Size step = terms.largest_term * (1 + forming) * (1 + drift);
    large = std::min(large, unit_roundoff_ * sum_of_binades(terms.count, small * (1 + drift), step,
                                                            whole * (1 + drift) * kOutward));
  }
  return forming * mass + small + large;
}

Size Rounding::error_of(const Terms& terms, double relative) const {
  const double count = terms.count + terms.negligible_count;
  if (count == 0) return terms.error;
  const bool rounds = !is_exact(terms);
  Size error = 0;
  if (rounds) {
    const Size underflows =
        profile_.whole_range ? std::min<Size>(terms.underflows, 1) : terms.underflows;
    error = terms.error;
    if (underflows > 0) error += underflows * underflow_;
    const Size mass = terms.magnitude + error;
    error += std::min(relative * mass, error_by_sizes(terms, mass));
  }
  // A sum is exact where it underflows, unless it is flushed. An atomic flushes each term too.
  if (terms.magnitude != 0 && (rounds || terms.lowest_bit < working_.min_exponent)) {
    if (atomic_flush_ > 0) return error + 2 * count * atomic_flush_;
    if (flushes() && !profile_.whole_range) return error + (count - 1) * underflow_;
  }
  return error;
}

Size Rounding::error_of(const Terms& terms) const { return error_of(terms, relative_error(terms)); }

double Rounding::bound(const Terms& terms) const {
  const Size largest = std::max(terms.magnitude + terms.error, terms.largest);
  const double relative = relative_error(terms);
  return may_overflow(largest * (1 + relative)) ? INFINITY
                                                : static_cast<double>(error_of(terms, relative));
}

Expectation Rounding::store(Expectation exact, double bound) const {
  if (!std::isfinite(bound)) return Expectation::open(exact.value);
  const double spread = bound + exact.high - exact.low;
  const double size = std::abs(exact.value);
  const bool narrows =
      stored_.precision < working_.precision || stored_.max_exponent < working_.max_exponent;
  const bool is_exact = spread == 0 && exact.residual == 0 && stored_.round(size) == size &&
                        !(flushes() && size != 0 && size < stored_.min_normal());
  if (!is_exact && std::isinf(stored_.round((size + spread) * kOutward))) {
    // A conversion to 8 bits may also saturate.
    const bool must = narrows && !is_8_bits(stored_) &&
                      std::isinf(stored_.round((size - spread) / kOutward)) && size > spread;
    return must ? Expectation::exactly(std::copysign(INFINITY, exact.value))
                : Expectation::open(exact.value);
  }
  if (narrows && !is_exact) {
    bound += flushes() && size - spread < stored_.min_normal()
                 ? std::max(stored_.min_normal(), stored_.ulp(size + spread) / 2)
                 : stored_.ulp(size + spread) / 2;
  }
  exact.bound = bound * kOutward;
  return exact;
}

}  // namespace adjudge::reference
