#include "reference/tile/sums.hpp"

#include <algorithm>

#include "reference/tile/batch.hpp"

namespace adjudge::reference::tile {
namespace {

/// Counts one term, of which `size` is NaN if a factor is not finite.
void add_term(Dot& sum, Size size) {
  if (std::isnan(size)) {
    sum.finite_operands = false;
  } else if (size > 0) {
    sum.terms.magnitude += size;
    ++sum.terms.count;
  }
}

}  // namespace

void Dot::operator+=(const Dot& other) {
  terms += other.terms;
  finite_operands = finite_operands && other.finite_operands;
}

double Dot::bound(const Rounding& rounding, bool complex) const {
  if (!complex) return rounding.bound(terms);
  // Each part has two real terms for each term. One more rounding allows Gauss's trick.
  Terms parts = terms;
  parts.count *= 2;
  parts.products *= 2;
  parts.underflows *= 4;
  parts.roundings = 2 * terms.roundings + 1;
  return rounding.bound(parts);
}

Factor::Factor(const Tensor& tensor, int64_t index, const Profile& profile) {
  const Matrix<double> re = matrix_of(tensor, index, 0);
  const Matrix<double> im = matrix_of(tensor, index, 1);
  const Rounding rounding(profile, tensor.dtype(), tensor.dtype());
  const Size least = format_of(tensor.dtype()).min_normal();
  sizes = tabulate(re.rows, re.columns, [&](int64_t i, int64_t j) -> Size {
    if (!std::isfinite(re(i, j)) || !std::isfinite(im(i, j))) return NAN;
    Size size = 0;
    for (const double part : {re(i, j), im(i, j)}) {
      size += rounding.aligned(std::abs(part), least);
      lowest_bit = std::min(lowest_bit, reference::lowest_bit(part));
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

Dot scaled_product(const Factor& scalar, const Factor& a, const Factor& b, int64_t i, int64_t j) {
  Dot sum{{.roundings = 2, .lowest_bit = scalar.lowest_bit + a.lowest_bit + b.lowest_bit}};
  Size operand = 0;
  for (int64_t k = 0; k < a.sizes.columns; ++k) {
    add_term(sum, a.sizes(i, k) * b.sizes(k, j));
    // std::max keeps its first argument against a NaN.
    operand = std::max(std::max(operand, a.sizes(i, k)), b.sizes(k, j));
  }
  // The scalar may be applied to an operand, to each product or to the sum.
  const Size growth = std::max<Size>(scalar.largest, 1);
  sum.terms.largest_operand = growth * operand;
  sum.terms.largest = growth * std::max(sum.terms.magnitude, operand);
  sum.terms.underflows = 2 * sum.terms.count * growth * (1 + operand) + sum.terms.magnitude;
  sum.terms.magnitude *= scalar.largest;
  if (scalar.largest == 0) sum.terms.count = 0;
  sum.terms.products = sum.terms.count;
  return sum;
}

Dot scaled_element(const Factor& scalar, const Factor& c, int64_t i, int64_t j) {
  Dot sum{{.roundings = 1, .lowest_bit = scalar.lowest_bit + c.lowest_bit}};
  const Size size = std::isnan(c.sizes(i, j)) ? 0 : c.sizes(i, j);
  add_term(sum, scalar.largest * size);
  sum.terms.largest = std::max(sum.terms.magnitude, size);
  sum.terms.underflows = sum.terms.count * (2 + scalar.largest + size);
  return sum;
}

Dot sum_against(const Factor& g, const Factor& a, const Factor& b, bool flushes) {
  const int64_t m = a.sizes.rows;
  const int64_t depth = a.sizes.columns;
  const int64_t n = b.sizes.columns;
  Dot sum{{.roundings = 2, .lowest_bit = g.lowest_bit + a.lowest_bit + b.lowest_bit}};
  for (int64_t i = 0; i < m; ++i) {
    for (int64_t k = 0; k < depth; ++k) {
      for (int64_t j = 0; j < n; ++j) add_term(sum, g.sizes(i, j) * a.sizes(i, k) * b.sizes(k, j));
    }
  }
  // Any two of the three may be multiplied first, and that product is as deep as they share.
  sum.terms.products = std::min(sum.terms.count, static_cast<double>(std::max({m, depth, n})));
  sum.terms.largest_operand = std::max({g.largest, a.largest, b.largest});
  sum.terms.largest =
      std::max({sum.terms.magnitude, sum.terms.largest_operand, depth * a.largest * b.largest,
                n * g.largest * b.largest, m * g.largest * a.largest});
  const Size growth = 1 + sum.terms.largest_operand;
  sum.terms.underflows = 2 * sum.terms.count * growth * (flushes ? 2 * growth : 1);
  return sum;
}

Dot sum_against(const Factor& g, const Factor& c) {
  Dot sum{{.roundings = 1, .lowest_bit = g.lowest_bit + c.lowest_bit}};
  for (size_t at = 0; at < g.sizes.elements.size(); ++at) {
    add_term(sum, g.sizes.elements[at] * c.sizes.elements[at]);
  }
  sum.terms.largest = std::max({sum.terms.magnitude, g.largest, c.largest});
  sum.terms.underflows = sum.terms.count * (2 + g.largest + c.largest);
  return sum;
}

}  // namespace adjudge::reference::tile
