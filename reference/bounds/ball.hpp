// The one number with an error bound. Rounding has its operations, and docs/bounds.md their rules.
#pragma once

#include <cmath>
#include <cstdint>

#include "reference/bounds/real.hpp"
#include "reference/bounds/rounding.hpp"

namespace adjudge::reference {

/// Invariant: every allowed evaluation of the formula so far lies within `error` of `value`.
///
/// An evaluation may fuse operations, and regroup a chain of sums or of products as long as that
/// does not overflow. `sum` and `product` hold what the next operation needs to allow for that. A
/// ball made from a value and an error alone starts new chains.
struct Ball {
  struct AsSum {
    Size magnitude = 0;  ///< Of the terms.
    Size error = 0;      ///< What the terms brought with them.
    /// In a reverse pass: the size of each product on the way that did not round. With a factor
    /// taken out of the sum, it would have.
    Size exact_products = 0;
    /// As in Terms, where there are several. `count` includes the negligible ones.
    Size negligible = 0;
    Size largest_term = INFINITY;
    uint32_t negligible_count = 0;
    uint32_t count = 1;
    uint32_t products = 0;
    int lowest_bit = kNoBit;  ///< Of the terms, where they are exact.
  };
  struct AsProduct {
    /// Its size, once for each partial product that did not round. When a further factor makes it
    /// round, another order of the factors may round at those steps too.
    Size exact_steps = 0;
    /// The largest product of adjacent factors, short of all, and the largest that ends with the
    /// last. Another order may apply them after an underflow.
    double growth = 1;
    double last_growth = 1;
    uint32_t steps = 0;  ///< Its multiplications and divisions.

    /// Takes on the orders of another chain that may stand in its place.
    void allow(const AsProduct& other);
  };

  Real value;
  Size size = 0;   ///< The absolute value.
  Size error = 0;  ///< Infinite where evaluations may give anything.
  AsSum sum;
  AsProduct product;
  /// Of the type that it was given in, if that has less range than the working one.
  float min_normal = 0;
  /// It rounds to an infinity. A fused operation may skip that rounding, so what follows is open.
  bool overflows = false;
  /// A narrow accumulator may have overflowed on the way, so it may also be an infinity or a NaN.
  /// That is a fault in a result, but a later step may turn it into a number, as 1 / x does.
  bool may_be_infinite = false;

  Ball(const Real& exact = {}, Size off_by = 0);
  static Ball open(const Real& exact) { return {exact, INFINITY}; }

  bool is_unbounded() const { return overflows || std::isinf(error); }
  /// For an operation that has no rule for `may_be_infinite`.
  bool is_open() const { return is_unbounded() || may_be_infinite; }
  bool is_exact() const { return error == 0 && !is_open(); }
  /// Zero in any evaluation, and not by cancellation.
  bool is_nothing() const { return sum.magnitude == 0 && error == 0; }
};

Ball operator-(Ball x);
/// The value of `first`, with an error that also holds for `second`, another way to compute it.
Ball either(const Ball& first, const Ball& second);

}  // namespace adjudge::reference
