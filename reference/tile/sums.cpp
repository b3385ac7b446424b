#include "reference/tile/sums.hpp"

#include <algorithm>

#include "reference/tile/batch.hpp"

namespace adjudge::reference::tile {
namespace {

/// Counts one term, of which `size` is NaN if a factor is not finite.
void add_term(Sum& sum, Size size) {
  if (std::isnan(size)) {
    sum.finite_operands = false;
  } else if (size > 0) {
    sum.magnitude += size;
    ++sum.terms;
  }
}

}  // namespace

void Sum::operator+=(const Sum& other) {
  magnitude += other.magnitude;
  reach += other.reach;
  largest_operand = std::max(largest_operand, other.largest_operand);
  underflows += other.underflows;
  terms += other.terms;
  products += other.products;
  factors = std::max(factors, other.factors);
  grain = std::min(grain, other.grain);
  finite_operands = finite_operands && other.finite_operands;
}

Rounding::Rounding(const Profile& profile, DType accumulator, DType result)
    : arithmetic_(profile, accumulator, result),
      operand_bits_(profile.operand_bits),
      truncation_bits_(profile.truncation_bits) {}

double Rounding::relative(double roundings, double products) const {
  double error = arithmetic_.gamma(roundings);
  const auto compound = [&](double more) { error += more + error * more; };
  if (products > 0 && operand_bits_ > 0) compound(gamma(2, std::ldexp(2.0, -operand_bits_)));
  // At worst a product is a block of its own. It and the running sum are cut, and their sum is
  // truncated, which is one u more than the rounding already counted.
  if (truncation_bits_ > 0) {
    compound(gamma(products, std::ldexp(2.0, -truncation_bits_) + arithmetic_.gamma(1)));
  }
  return error;
}

bool Rounding::is_exact(const Sum& sum) const {
  const auto fits = [&](Size size, int bits) {
    return size < std::ldexp(Size{1}, sum.grain + bits);
  };
  return arithmetic_.holds(static_cast<double>(sum.reach), sum.grain) &&
         (operand_bits_ == 0 || fits(sum.largest_operand, operand_bits_)) &&
         (truncation_bits_ == 0 || fits(sum.reach, truncation_bits_ + 1));
}

bool Rounding::may_overflow(Size reach) const {
  return arithmetic_.may_overflow(static_cast<double>(reach));
}

double Rounding::bound(const Sum& sum, bool complex) const {
  // Each part of a complex sum has two real terms for each term. The last 2 allows Gauss's trick.
  const double real_roundings = std::max(sum.terms + sum.factors - 2, 0.0);
  const double parts = complex ? 2 : 1;
  const double error =
      relative(complex ? 2 * real_roundings + 2 : real_roundings, parts * sum.products);
  if (may_overflow(sum.reach * (1 + error))) return INFINITY;
  if (sum.terms == 0 || is_exact(sum)) return 0;
  return static_cast<double>(error * sum.magnitude + (1 + error) * parts * parts * sum.underflows *
                                                         arithmetic_.underflow());
}

Factor::Factor(const Tensor& tensor, int64_t index, const Profile& profile) {
  const Matrix<double> re = matrix_of(tensor, index, 0);
  const Matrix<double> im = matrix_of(tensor, index, 1);
  // Tensor cores cut and align a subnormal as if it had the least normal exponent.
  const bool cuts = profile.operand_bits > 0 || profile.truncation_bits > 0;
  const Size least = cuts ? format_of(tensor.dtype()).min_normal() : 0;
  sizes = tabulate(re.rows, re.columns, [&](int64_t i, int64_t j) -> Size {
    if (!std::isfinite(re(i, j)) || !std::isfinite(im(i, j))) return NAN;
    Size size = 0;
    for (const double part : {re(i, j), im(i, j)}) {
      if (part != 0) size += std::max<Size>(std::abs(part), least);
      grain = std::min(grain, reference::grain(part));
    }
    largest = std::max(largest, size);
    return size;
  });
}

Factor Factor::transposed() const {
  Factor result = *this;
  result.sizes = tile::transposed(sizes);
  return result;
}

Sum scaled_product(const Factor& scalar, const Factor& a, const Factor& b, int64_t i, int64_t j) {
  Sum sum{.factors = 3, .grain = scalar.grain + a.grain + b.grain};
  Size operand = 0;
  for (int64_t k = 0; k < a.sizes.columns; ++k) {
    add_term(sum, a.sizes(i, k) * b.sizes(k, j));
    // std::max keeps its first argument against a NaN.
    operand = std::max(std::max(operand, a.sizes(i, k)), b.sizes(k, j));
  }
  // The scalar may be applied to an operand, to each product or to the sum.
  const Size growth = std::max<Size>(scalar.largest, 1);
  sum.largest_operand = growth * operand;
  sum.reach = growth * std::max(sum.magnitude, operand);
  sum.underflows = 2 * sum.terms * growth * (1 + operand) + sum.magnitude;
  sum.magnitude *= scalar.largest;
  if (scalar.largest == 0) sum.terms = 0;
  sum.products = sum.terms;
  return sum;
}

Sum scaled_element(const Factor& scalar, const Factor& c, int64_t i, int64_t j) {
  Sum sum{.factors = 2, .grain = scalar.grain + c.grain};
  const Size size = std::isnan(c.sizes(i, j)) ? 0 : c.sizes(i, j);
  add_term(sum, scalar.largest * size);
  sum.reach = std::max(sum.magnitude, size);
  sum.underflows = sum.terms * (2 + scalar.largest + size);
  return sum;
}

Sum sum_against(const Factor& g, const Factor& a, const Factor& b, bool flushes) {
  const int64_t m = a.sizes.rows;
  const int64_t depth = a.sizes.columns;
  const int64_t n = b.sizes.columns;
  Sum sum{.factors = 3, .grain = g.grain + a.grain + b.grain};
  for (int64_t i = 0; i < m; ++i) {
    for (int64_t k = 0; k < depth; ++k) {
      for (int64_t j = 0; j < n; ++j) add_term(sum, g.sizes(i, j) * a.sizes(i, k) * b.sizes(k, j));
    }
  }
  // Any two of the three may be multiplied first, and that product is as deep as they share.
  sum.products = std::min(sum.terms, static_cast<double>(std::max({m, depth, n})));
  sum.largest_operand = std::max({g.largest, a.largest, b.largest});
  sum.reach = std::max({sum.magnitude, sum.largest_operand, depth * a.largest * b.largest,
                        n * g.largest * b.largest, m * g.largest * a.largest});
  const Size growth = 1 + sum.largest_operand;
  sum.underflows = 2 * sum.terms * growth * (flushes ? 2 * growth : 1);
  return sum;
}

Sum sum_against(const Factor& g, const Factor& c) {
  Sum sum{.factors = 2, .grain = g.grain + c.grain};
  for (size_t at = 0; at < g.sizes.elements.size(); ++at) {
    add_term(sum, g.sizes.elements[at] * c.sizes.elements[at]);
  }
  sum.reach = std::max({sum.magnitude, g.largest, c.largest});
  sum.underflows = sum.terms * (2 + g.largest + c.largest);
  return sum;
}

}  // namespace adjudge::reference::tile
