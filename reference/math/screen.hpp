// Settles most results of a unary f32 builtin in f64, far faster than its definition can.
#pragma once

#include <optional>
#include <string_view>

namespace adjudge::reference::math {

class Screen {
 public:
  /// Empty unless the builtin takes one scalar and gives one.
  static std::optional<Screen> of(std::string_view builtin);

  /// The error of `got` in ULP, if it is certain to pass under any profile that computes in f32.
  /// Anything else is for the full reference to judge.
  std::optional<double> clear(float x, float got) const;
  /// The least bound that the reference gives an inexact result in the normal range, in ULP.
  double limit() const { return limit_; }

 private:
  /// `hint` is the result to be judged. An inverse function starts its iteration there.
  using Estimate = double (*)(double x, double hint);

  Screen(Estimate estimate, double limit) : estimate_(estimate), limit_(limit) {}

  Estimate estimate_;
  double limit_;
};

}  // namespace adjudge::reference::math
