// Settles most results of a unary f32 builtin in f64, far faster than its definition can.
#pragma once

#include <optional>

namespace adjudge::reference::math {

/// The default clears nothing.
struct Screen {
  /// The function, to within a few ULP of f64.
  double (*estimate)(double x) = nullptr;
  /// The least bound that the reference gives an inexact result in the normal range, in ULP.
  double limit = 0;
  /// In place of `estimate`, an iteration that starts from the result to be judged.
  double (*refine)(double x, double hint) = nullptr;

  /// The error of `got` in ULP, if it is certain to pass under any profile that computes in f32.
  /// Anything else is for the full reference to judge.
  std::optional<double> clear(float x, float got) const;
};

double refine_erfinv(double y, double hint);
double refine_erfcinv(double y, double hint);

}  // namespace adjudge::reference::math
