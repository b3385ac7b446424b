// Judges computed factors and solutions by what they leave of their equations. This holds at any
// condition, also where the forward bound says nothing.
#pragma once

#include <string>
#include <vector>

#include "reference/tile/bounded.hpp"

namespace adjudge::reference::tile {

/// Whether a result has to be finite.
enum class Outcome : uint8_t { finite, either, not_finite };

/// Collects the residuals of one matrix of a batch.
class BackwardError {
 public:
  BackwardError(const BoundedAlgebra& algebra, int64_t index, std::vector<Residual>& residuals)
      : algebra_(algebra), index_(index), residuals_(residuals) {}

  /// Returns whether `result` is finite, and so has a backward error to judge.
  bool check_outcome(const std::string& name, const Matrix<double>& result, Outcome outcome);
  /// l l^T - a, and the shape of a factor.
  void check_factor(const Matrix<double>& a, const Matrix<double>& l);
  /// The product of `triangles`, times x, less b.
  void check_solution(const std::string& name, const std::vector<Matrix<double>>& triangles,
                      const Matrix<double>& x, const Matrix<double>& b);
  /// a x - b, where x has come by way of the computed factor l.
  void check_system(const Matrix<double>& a, const Matrix<double>& l, const Matrix<double>& x,
                    const Matrix<double>& b);
  /// Adds the element of any residual that comes nearest to its bound.
  void report_worst(const std::string& name, const Matrix<Real>& residual, const Sizes& bound);

 private:
  Sizes allowance(const std::vector<Matrix<double>>& triangles, const Matrix<double>& x) const;

  const BoundedAlgebra& algebra_;
  int64_t index_;
  std::vector<Residual>& residuals_;
};

}  // namespace adjudge::reference::tile
