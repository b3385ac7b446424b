// A result that many threads add into, in any order, with atomics.
#pragma once

#include "reference/bounds/rounding.hpp"
#include "reference/bounds/settle.hpp"

namespace adjudge::reference {

/// What one thread adds to one scalar.
template <class Number>
struct Share {
  Number value;
  double error = 0;  ///< How far the computed share may be from the exact one.
  /// The least and greatest share, less `value`, over the cells that rounding may choose.
  double low = 0;
  double high = 0;
  /// The same, with the cells that another convention would choose.
  double convention_low = 0;
  double convention_high = 0;
  /// If `error` is 0: every piece of the share is a multiple of 2^lowest_bit, and at most `extent`.
  int lowest_bit = kNoBit;
  double extent = 0;
  int pieces = 1;  ///< Separate additions: several corners of a cell may be one element.
};

/// `Number` is Real, or DoubleDouble where that is precise enough.
template <class Number>
class Sum {
 public:
  /// A share that has yet to be rounded to the buffer's type.
  void add(const Share<Number>& share);
  /// One that has been, as a tape gives it.
  void add_stored(const Expectation& share);
  void add(const Sum& other);
  /// Adds a NaN or an infinity. Unless `certain`, rounding may keep it away from this scalar.
  void add_non_finite(double value, bool certain);
  /// Adds a share known only to lie in [low, high], which leaves the sum loose.
  void add_unknown(double low, double high, int pieces);
  /// Also allows `other` in place of all the shares so far.
  void allow(const Sum& other);

  bool is_nothing() const { return magnitude_ == 0 && !open_; }
  /// Whether `Number` is precise enough for this sum.
  bool is_settled() const;
  Expectation expectation(const Rounding& rounding, bool any_convention = false) const;
  /// Sets the element, and adds a choice to `expected` if a convention could change it.
  void finish(const Rounding& rounding, Expected& expected, const Element& element) const;

 private:
  void accumulate(const Share<Number>& share, double magnitude);

  Share<Number> total_{.pieces = 0};
  double magnitude_ = 0;        ///< Of the computed shares.
  double exact_magnitude_ = 0;  ///< Of the exact ones, less those that were stored.
  double non_finite_ = 0;
  bool rounds_shares_ = false;
  bool loose_ = false;
  bool open_ = false;
  bool surely_non_finite_ = false;
};

}  // namespace adjudge::reference
