#include "reference/tile/product.hpp"

#include <algorithm>

namespace adjudge::reference::tile {
namespace {

template <class Scalar>
constexpr bool kComplex = !std::is_same_v<Scalar, Real>;

Real conjugate(const Real& x) { return x; }
Complex<Real> conjugate(const Complex<Real>& z) { return {z.re, -z.im}; }

template <class Scalar>
Factor<Scalar> conjugate(Factor<Scalar> x) {
  x.value = conjugate(x.value);
  return x;
}

template <class Scalar>
Factors<Scalar> conjugate(const Factors<Scalar>& a) {
  return each(a, [](const Factor<Scalar>& x) { return conjugate(x); });
}

template <class Scalar>
bool is_zero(const Factor<Scalar>& x) {
  return x.size == 0 && x.error == 0 && is_finite(x.value);
}

template <class Scalar>
Size largest_size(const Factors<Scalar>& a) {
  return a.elements.empty() ? 0 : std::ranges::max(a.elements, {}, &Factor<Scalar>::size).size;
}

/// alpha a b^T, so that both are read along their rows.
template <class Scalar>
Dots<Scalar> rows_by_rows(const Factor<Scalar>& alpha, const Factors<Scalar>& a,
                          const Factors<Scalar>& b) {
  return tabulate(a.rows, b.rows, [&](int64_t i, int64_t j) {
    Dot<Scalar> dot;
    Terms& terms = dot.terms;
    Size operand = 0;
    int bit_of_a = 0;
    int bit_of_b = 0;
    for (int64_t k = 0; k < a.columns; ++k) {
      const Factor<Scalar>& x = a(i, k);
      const Factor<Scalar>& y = b(j, k);
      operand = std::max({operand, x.size, y.size});
      bit_of_a = std::min(bit_of_a, x.lowest_bit);
      bit_of_b = std::min(bit_of_b, y.lowest_bit);
      dot.value += x.value * y.value;
      terms.magnitude += x.size * y.size;
      terms.error += x.error * y.size + x.size * y.error;
      terms.count += x.size * y.size > 0 ? 1 : 0;
    }
    // An implementation may skip the product at alpha 0, and a multiplication by a complex 1.
    const bool has_class = !kComplex<Scalar> && is_finite(alpha.value);
    if (!has_class) dot.in_range = Agreement::on_not_finite;
    if (is_finite(dot.value) ? !has_class : is_zero(alpha)) dot.in_range = Agreement::on_nothing;
    dot.value = alpha.value * dot.value;

    // Alpha may be applied to an operand, to each product or to the sum.
    const Size growth = std::max<Size>(alpha.size, 1);
    const bool is_one = alpha.shifts && alpha.size == 1;
    terms.largest = growth * std::max(terms.magnitude, operand);
    terms.underflows = terms.count * (is_one ? 1 : 2 * growth * (1 + operand));
    terms.error = alpha.size * terms.error + alpha.error * terms.magnitude;
    terms.magnitude *= alpha.size;
    terms.products = terms.count = alpha.size == 0 ? 0 : terms.count;
    terms.largest_operand = terms.count > 0 ? growth * operand : 0;
    terms.roundings = alpha.shifts ? 1 : 2;
    terms.lowest_bit = alpha.lowest_bit + bit_of_a + bit_of_b;
    return dot;
  });
}

template <class Scalar>
Dots<Scalar> scaled_by(const Factor<Scalar>& beta, const Factors<Scalar>& c) {
  // With beta 0, c is not read.
  if (is_zero(beta)) return {c.rows, c.columns};
  return each(c, [&](const Factor<Scalar>& x) {
    const Size size = beta.size * x.size;
    const double count = size > 0 ? 1 : 0;
    return Dot<Scalar>{beta.value * x.value,
                       {.magnitude = size,
                        .error = beta.error * x.size + beta.size * x.error,
                        .largest = std::max(size, x.size),
                        .underflows = count,
                        .count = count,
                        .roundings = beta.shifts ? 0 : 1,
                        .lowest_bit = beta.lowest_bit + x.lowest_bit},
                       kComplex<Scalar> ? Agreement::on_nothing : Agreement::on_class};
  });
}

/// The sum of conj(x) g, with every x multiplied out.
template <class Scalar>
Dot<Scalar> sum_against(const Factors<Scalar>& g, const Dots<Scalar>& x) {
  Dot<Scalar> dot{.in_range = Agreement::on_nothing};
  for (size_t at = 0; at < g.elements.size(); ++at) {
    const Factor<Scalar>& seed = g.elements[at];
    const Terms& inner = x.elements[at].terms;
    dot.value += conjugate(x.elements[at].value) * seed.value;
    dot.terms += {.magnitude = seed.size * inner.magnitude,
                  .error = seed.size * inner.error + seed.error * inner.magnitude,
                  .count = seed.size > 0 ? inner.count : 0,
                  .roundings = inner.roundings + 1,
                  .lowest_bit = seed.lowest_bit + inner.lowest_bit};
  }
  dot.terms.underflows = dot.terms.count;
  return dot;
}

/// Any two of the three matrices may be multiplied first.
template <class Scalar>
Dot<Scalar> gradient_of_alpha(const Factors<Scalar>& g, const Factors<Scalar>& a,
                              const Factors<Scalar>& b) {
  Dot<Scalar> dot = sum_against(g, rows_by_rows(Product<Scalar>::one(), a, transposed(b)));
  if (a.columns > 0) dot.in_range = Agreement::on_not_finite;
  Terms& terms = dot.terms;
  const Size of_g = largest_size(g);
  const Size of_a = largest_size(a);
  const Size of_b = largest_size(b);
  terms.products = std::min<double>(terms.count, std::max({a.rows, a.columns, b.columns}));
  terms.largest_operand = std::max({of_g, of_a, of_b});
  terms.largest = std::max({terms.magnitude, terms.largest_operand, a.columns * of_a * of_b,
                            b.columns * of_g * of_b, a.rows * of_g * of_a});
  terms.underflows *= 2 * (1 + terms.largest_operand);
  return dot;
}

}  // namespace

Factor<Real> factor_of(const Ball& x, const Rounding& rounding) {
  const bool finite = x.value.is_finite();
  if (x.is_open()) return {x.value, finite ? x.size : 0, INFINITY, -kNoBit};
  if (!finite) return {x.value};
  // Where there is an error, the bit only tells whether the number may underflow.
  const int bit = x.error == 0       ? x.value.lowest_bit()
                  : x.size > x.error ? std::ilogb(x.size - x.error)
                                     : -kNoBit;
  const Size least = std::max<Size>(x.min_normal, rounding.working().min_normal());
  return {x.value, rounding.aligned(x.size + x.error, least), x.error, std::min(bit, 0),
          x.error == 0 && x.value.is_power_of_two()};
}

Factors<Real> factors_of(const Balls& a, const Rounding& rounding) {
  return each(a, [&](const Ball& x) { return factor_of(x, rounding); });
}

template <class Scalar>
double Dot<Scalar>::bound(const Rounding& rounding) const {
  if (!kComplex<Scalar>) return rounding.bound(terms);
  // Each part has two real terms for each term. One more rounding allows Gauss's trick.
  Terms parts = terms;
  parts.count *= 2;
  parts.products *= 2;
  parts.underflows *= 4;
  parts.roundings = 2 * terms.roundings + 1;
  return rounding.bound(parts);
}

template <class Scalar>
Agreement Dot<Scalar>::agreement(const Rounding& rounding) const {
  // An overflow can cancel an infinity, and an underflow can multiply one by 0.
  const bool vanishes = terms.roundings > 0 && terms.lowest_bit < rounding.working().min_exponent;
  const bool stays = !vanishes && std::isfinite(bound(rounding));
  return stays ? in_range : std::max(in_range, Agreement::on_not_finite);
}

Ball ball_of(const Dot<Real>& dot, const Rounding& rounding) {
  if (!dot.value.is_finite())
    return dot.agreement(rounding) == Agreement::on_class ? dot.value : Ball::open(dot.value);
  Ball ball(dot.value, dot.bound(rounding));
  if (ball.is_open() || dot.terms.count == 0) return ball;
  Terms unadded = dot.terms;
  unadded.count = 1;
  unadded.products = 0;
  ball.sum = {.magnitude = dot.terms.magnitude,
              .error = rounding.error_of(unadded),
              .count = static_cast<uint32_t>(dot.terms.count),
              .products = static_cast<uint32_t>(dot.terms.products),
              .lowest_bit = dot.terms.lowest_bit};
  return ball;
}

Dot<Real> sum_of(std::span<const Ball> terms) {
  Dot<Real> dot;
  for (const Ball& x : terms) {
    dot.value += x.value;
    if (x.is_open()) dot.terms.error = INFINITY;
    if (x.is_nothing() || !x.value.is_finite()) continue;
    dot.terms +=
        {.magnitude = x.size, .error = x.error, .count = 1, .lowest_bit = x.value.lowest_bit()};
  }
  return dot;
}

template <class Scalar>
Dots<Scalar> Product<Scalar>::out() const {
  Dots<Scalar> product = rows_by_rows(alpha, a, transposed(b));
  if (!c) return product;
  return each(product, scaled_by(beta, *c), [](Dot<Scalar> dot, const Dot<Scalar>& old) {
    dot.value += old.value;
    dot.terms += old.terms;
    return dot;
  });
}

template <class Scalar>
Dots<Scalar> Product<Scalar>::gradient(Operand by, const Factors<Scalar>& g) const {
  if (by == Operand::a) return rows_by_rows(conjugate(alpha), g, conjugate(b));
  if (by == Operand::b)
    return rows_by_rows(conjugate(alpha), conjugate(transposed(a)), transposed(g));
  if (by == Operand::c) return scaled_by(conjugate(beta), g);
  Dots<Scalar> total(1, 1);
  if (by == Operand::alpha) total(0, 0) = gradient_of_alpha(g, a, b);
  if (by == Operand::beta && c) total(0, 0) = sum_against(g, scaled_by(one(), *c));
  return total;
}

template struct Dot<Real>;
template struct Dot<Complex<Real>>;
template struct Product<Real>;
template struct Product<Complex<Real>>;

}  // namespace adjudge::reference::tile
