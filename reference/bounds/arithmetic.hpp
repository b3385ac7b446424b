// The rules that bounds are composed of. docs/bounds.md explains them.
#pragma once

#include "core/model/profile.hpp"
#include "reference/expected.hpp"

namespace adjudge::reference {

/// (1 + u)^n - 1: the relative error after n roundings.
double gamma(double roundings, double unit_roundoff);

/// The grain of zero, which is a multiple of everything. A sum of a few grains cannot overflow.
inline constexpr int kNoGrain = 1 << 20;

/// The g for which a finite `value` is an odd multiple of 2^g. A product's grain is the sum of
/// its factors', and a sum's is at least the least of its terms'.
int grain(double value);

/// What one atomic addition to global memory may lose: it flushes f32 subnormals.
double atomic_flush(const FloatFormat& format);

/// The formats in which an implementation computes and stores one result.
struct Arithmetic {
  FloatFormat working;
  FloatFormat stored;
  bool flushes;

  /// `accumulator` and `result` are the op's own types, which the profile may override.
  Arithmetic(const Profile& profile, DType accumulator, DType result);

  double gamma(double roundings) const {
    return reference::gamma(roundings, working.unit_roundoff());
  }
  /// What one operation may lose to underflow.
  double underflow() const { return flushes ? working.min_normal() : working.min_subnormal(); }
  /// Whether every multiple of 2^grain up to `magnitude` is a working number, so that a
  /// computation that stays among them never rounds.
  bool holds(double magnitude, int grain) const;
  /// Whether an intermediate bounded by `magnitude` before rounding can overflow.
  bool may_overflow(double magnitude) const;

  /// The expectation of `exact`, computed to within `bound` and then stored. It is infinite or open
  /// where the store must or may overflow.
  Expectation store(Expectation exact, double bound) const;
};

}  // namespace adjudge::reference
