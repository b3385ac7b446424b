// A gradient that many samples add into, in any order, with atomics.
#pragma once

#include "reference/bounds/arithmetic.hpp"
#include "reference/bounds/settle.hpp"

namespace adjudge::reference {

/// What one sample adds to one scalar.
template <class Number>
struct ShareOf {
  Number value;
  double error = 0;  ///< How far the computed share may be from the exact one.
  /// The least and greatest share, less `value`, over the cells that rounding may choose.
  double low = 0;
  double high = 0;
  /// The same, with the cells that another convention would choose.
  double convention_low = 0;
  double convention_high = 0;
  /// If `error` is 0: every piece of the share is a multiple of 2^grain, and at most `extent`.
  int grain = kNoGrain;
  double extent = 0;
  int pieces = 1;  ///< Separate additions: several corners of a cell may be one element.
};

/// `Number` is Real or DoubleDouble.
template <class Number>
class ScatterSumOf {
 public:
  void add(const ShareOf<Number>& share);
  /// Adds a NaN or an infinity. Unless `certain`, rounding may keep it away from this scalar.
  void add_non_finite(double value, bool certain);
  /// Adds a share known only to lie in [low, high], which leaves the sum loose.
  void add_unknown(double low, double high, int pieces);

  /// Sets `gradient`'s scalar, and adds a choice to `expected` if a convention could change it.
  void finish(const Arithmetic& arithmetic, Expected& expected, const Element& element) const;
  Expectation expectation(const Arithmetic& arithmetic, bool any_convention = false) const;
  /// Whether `Number` is precise enough for this sum.
  bool is_settled() const;

 private:
  ShareOf<Number> total_{.pieces = 0};
  double magnitude_ = 0;
  double non_finite_ = 0;
  bool loose_ = false;
  bool surely_non_finite_ = false;
};

using Share = ShareOf<Real>;
using ScatterSum = ScatterSumOf<Real>;

}  // namespace adjudge::reference
