// Matrix products, as tensor cores or plain arithmetic may compute them.
#pragma once

#include <atomic>
#include <vector>

#include "reference/graph/arithmetic.hpp"
#include "reference/graph/gemm.hpp"

namespace adjudge::reference::graph {

/// A matrix whose rows enter dot products, in the form that a BLAS takes.
template <class T>
struct Factor {
  /// `scaled` says that it may be scaled and rounded again, even where the narrow type holds it.
  Factor(const Arithmetic<T>& arithmetic, const Balls<T>& matrix, bool scaled = false)
      : rows(matrix.rows()),
        width(matrix.width()),
        values(rows * width),
        sizes(rows * width),
        errors(rows * width),
        terms(rows) {
    const std::optional<FloatFormat>& narrow = arithmetic.precision().narrow;
    const bool rounds = narrow && !matrix.is_narrow;
    may_be_cut =
        !matrix.is_narrow || !narrow || narrow->precision > arithmetic.profile().operand_bits;
    const T u = narrow ? narrow->unit_roundoff() : 0;
    const T underflow = narrow ? T{narrow->min_subnormal()} / 2 : 0;
    const T max = narrow ? narrow->max() : INFINITY;
    const T min_normal = arithmetic.precision().operand_min_normal;
    const Balls<T> dense = matrix.contiguous();
    std::atomic<bool> has_errors = false;
    for_each_index(rows, width, [&](int64_t row) {
      bool is_open = false;
      T errors_here = 0;
      for (int64_t at = row * width; at < (row + 1) * width; ++at) {
        Near<T> x = dense[at];
        if (x.is_nothing()) continue;
        if (!(x.greatest() < INFINITY) || ((rounds || scaled) && x.greatest() > max)) {
          is_open = true;
          continue;
        }
        if (rounds) x = Arithmetic<T>::maybe_rounded(x, *narrow, u, underflow);
        if (scaled) x.error += std::max(u * x.greatest(), underflow * kLeastScale);
        values[at] = x.value;
        // A tensor core aligns a subnormal as if it were the least normal number.
        sizes[at] = std::max(x.greatest(), min_normal);
        errors_here += errors[at] = x.error;
        ++terms[row];
      }
      if (is_open) terms[row] = kOpen;
      if (errors_here > 0) has_errors = true;
    });
    if (!has_errors) errors = std::vector<T>();
  }

  static constexpr int64_t kOpen = -1;
  /// The reciprocal of the least scale that is allowed for: that of heads of 1,024.
  static constexpr int kLeastScale = 32;

  int64_t rows;
  int64_t width;
  bool may_be_cut;  ///< It may have more than the profile's `operand_bits`.
  std::vector<T> values;
  std::vector<T> sizes;
  std::vector<T> errors;       ///< Empty if it is exact.
  std::vector<int64_t> terms;  ///< For each row: those that are not zero, or kOpen.
};

/// Writes the dot product of each row of `a` with each of `b`. `more_terms` are those of the same
/// sums that are added elsewhere.
template <class T>
void write_products(const Arithmetic<T>& arithmetic, const Factor<T>& a, const Factor<T>& b,
                    const Balls<T>& out, int64_t more_terms = 0, bool integers = false) {
  const auto relative_errors = [&](const Factor<T>& factor) {
    std::vector<T> relative;
    relative.reserve(factor.rows);
    for (const int64_t terms : factor.terms)
      relative.push_back(arithmetic.multiplying(std::max<int64_t>(terms, 0) + more_terms,
                                                a.may_be_cut || b.may_be_cut));
    return relative;
  };
  const std::vector<T> of_a = relative_errors(a);
  const std::vector<T> of_b = relative_errors(b);
  constexpr int64_t kBand = 128;
  const int64_t n = b.rows;
  const int64_t k = a.width;
  for_each_index((a.rows + kBand - 1) / kBand, kBand * n * (k + 8) / 8, [&](int64_t band) {
    const int64_t first = band * kBand;
    const int64_t m = std::min(kBand, a.rows - first);
    std::vector<T> values(m * n);
    std::vector<T> sizes(m * n);
    std::vector<T> errors(m * n);
    const auto add = [&](std::vector<T>& sum, const std::vector<T>& left,
                         const std::vector<T>& right) {
      if (!left.empty() && !right.empty())
        add_product(sum.data(), left.data() + first * k, right.data(), m, n, k);
    };
    add(values, a.values, b.values);
    add(sizes, a.sizes, b.sizes);
    add(errors, a.errors, b.sizes);
    add(errors, a.sizes, b.errors);
    for (int64_t i = 0; i < m; ++i) {
      const Row<T> row = out.row(first + i);
      for (int64_t j = 0, at = i * n; j < n; ++j, ++at) {
        const int64_t terms = std::min(a.terms[first + i], b.terms[j]);
        if (terms == Factor<T>::kOpen) {
          row[j] = Near<T>::open();
        } else if (integers || sizes[at] == 0) {
          row[j] = {values[at], errors[at]};
        } else {
          const T rounding = std::min(of_a[first + i], of_b[j]) * sizes[at];
          row[j] = arithmetic.total(values[at], sizes[at],
                                    errors[at] + rounding + 2 * terms * arithmetic.underflow());
        }
      }
    }
  });
}

template <class T>
Balls<T> products(const Arithmetic<T>& arithmetic, const Factor<T>& a, const Factor<T>& b,
                  int64_t more_terms = 0) {
  const Balls<T> result(Shape{a.rows, b.rows});
  write_products(arithmetic, a, b, result, more_terms);
  return result;
}

/// The number of matrices in the last two axes.
inline int64_t batch_of(const Shape& shape) { return count_of({shape.begin(), shape.end() - 2}); }

template <class T>
Balls<T> matmul(const Arithmetic<T>& arithmetic, Balls<T> a, Balls<T> b, bool integers) {
  if (integers) a.is_narrow = b.is_narrow = true;
  const bool scaled = arithmetic.profile().scaled_operands && !integers;
  const Balls<T> result(a.with_width(b.width()));
  for_each_index(batch_of(a.shape()), a.shape().end()[-2] * a.width() * b.width(), [&](int64_t i) {
    write_products(arithmetic, Factor<T>(arithmetic, a.matrix(i), scaled),
                   Factor<T>(arithmetic, b.matrix(i).transposed()), result.matrix(i), 0, integers);
  });
  return result;
}

}  // namespace adjudge::reference::graph
