// Matrix products and sums with their bounds, for the ops and for programs alike. docs/tile.md
// derives them. `Scalar` is Real or Complex<Real>.
#pragma once

#include <array>
#include <optional>
#include <span>

#include "reference/bounds/ball.hpp"
#include "reference/tile/matrix.hpp"

namespace adjudge::reference::tile {

using Sizes = Matrix<Size>;
using Balls = Matrix<Ball>;

/// An operand: what the bound of a product needs of a ball, or of the two of a complex number.
template <class Scalar>
struct Factor {
  Scalar value{};
  Size size = 0;  ///< Bounds |re| + |im| as computed. It is 0 if `value` is not finite.
  Size error = 0;
  int lowest_bit = 0;   ///< At most 0, so that it also holds for a factor of 1.
  bool shifts = false;  ///< It is a real power of two, so multiplying by it never rounds.
};
template <class Scalar>
using Factors = Matrix<Factor<Scalar>>;

Factor<Real> factor_of(const Ball& x, const Rounding& rounding);
Factors<Real> factors_of(const Balls& a, const Rounding& rounding);

inline bool is_finite(const Real& x) { return x.is_finite(); }
inline bool is_finite(const Complex<Real>& z) { return z.re.is_finite() && z.im.is_finite(); }

/// What all allowed evaluations agree on where the exact value is not finite.
enum class Agreement : uint8_t { on_class, on_not_finite, on_nothing };

/// One element of a result.
template <class Scalar>
struct Dot {
  Scalar value{};
  Terms terms;
  Agreement in_range = Agreement::on_class;  ///< If nothing overflows or underflows.

  /// Infinite if an intermediate may overflow.
  double bound(const Rounding& rounding) const;
  Agreement agreement(const Rounding& rounding) const;
};
template <class Scalar>
using Dots = Matrix<Dot<Scalar>>;

/// As a sum that later additions may regroup.
Ball ball_of(const Dot<Real>& dot, const Rounding& rounding);
Dot<Real> sum_of(std::span<const Ball> terms);

enum class Operand : uint8_t { a, b, alpha, beta, c };
inline constexpr std::array kOperands{Operand::a, Operand::b, Operand::alpha, Operand::beta,
                                      Operand::c};

/// alpha a b + beta c
template <class Scalar>
struct Product {
  static Factor<Scalar> one() { return {.value = {1}, .size = 1, .shifts = true}; }

  Factors<Scalar> a;
  Factors<Scalar> b;
  Factor<Scalar> alpha = one();
  Factor<Scalar> beta = one();
  std::optional<Factors<Scalar>> c;

  Dots<Scalar> out() const;
  /// From the seed `g`. That of alpha or beta has one element.
  Dots<Scalar> gradient(Operand by, const Factors<Scalar>& g) const;
};

}  // namespace adjudge::reference::tile
