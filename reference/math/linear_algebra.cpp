// The builtins of vectors and matrices.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "reference/bounds/formulas.hpp"
#include "reference/math/table.hpp"

namespace adjudge::reference::math {
namespace {

N sum(In a) { return std::accumulate(a.at.begin(), a.at.end(), N()); }

Value transpose(In a) {
  return mat(a.type.columns, a.type.rows, [&](int i, int j) { return a(j, i); });
}

Value row(In a, int i) { return slice(a, i * a.type.columns, a.type.columns); }

/// A vector counts as a column.
Value matmul(In a, In b) {
  const Value columns = transpose(b);
  return mat(a.type.rows, b.type.columns,
             [&](int i, int j) { return dot(row(a, i), row(columns, j)); });
}

Value mul(In a, In b) {
  if (a.type.kind == Kind::scalar) return b * a[0];
  if (b.type.kind == Kind::scalar) return a * b[0];
  if (a.type.kind == Kind::quaternion) return hamilton(a, b);
  if (a.type.kind == Kind::transform) return transform_multiply(a, b);
  return a.type.kind == Kind::vector ? matmul(transpose(a), b) : matmul(a, b);
}

/// Leibniz's sum, whose bound holds for an expansion along any row or column.
N determinant(In a) {
  std::vector<int> columns(a.type.rows);
  std::iota(columns.begin(), columns.end(), 0);
  N total;
  do {
    N term = a(0, columns[0]);
    bool odd = false;
    for (int i = 1; i < a.type.rows; ++i) {
      term *= a(i, columns[i]);
      for (int k = 0; k < i; ++k) odd ^= columns[k] > columns[i];
    }
    total += odd ? -term : term;
  } while (std::ranges::next_permutation(columns).found);
  return total;
}

N cofactor(In a, int row, int column) {
  const N minor = determinant(mat(a.type.rows - 1, a.type.rows - 1, [&](int i, int j) {
    return a(i + (i >= row ? 1 : 0), j + (j >= column ? 1 : 0));
  }));
  return (row + column) % 2 == 0 ? minor : -minor;
}

template <bool kApproximate>
Value inverse(In a) {
  const int n = a.type.rows;
  if (!is_finite(a)) return unspecified(a, a);
  const N scale = determinant(a);
  if (scale == 0) return mat(n, n, [&](int, int) { return kink(scale, 0, -INFINITY, INFINITY); });
  Value result = mat(n, n, [&](int i, int j) { return cofactor(a, j, i); }) *
                 (1 / (kApproximate ? approximated(scale) : scale));
  if (!traced::another_formula()) return result;
  // Most adjoints differentiate Y A = I instead.
  const Value y = map(result, traced::frozen);
  return y - matmul(y, matmul(map(a, traced::change_of), y));
}

Value diagonal_of(In a) {
  return mat(a.type.rows, 1, [&](int i, int) { return a(i, i); });
}

Value from_rows(const Values& rows) {
  return mat(static_cast<int>(rows.size()), rows[0].type.rows,
             [&](int i, int j) { return rows[i][j]; });
}

N pseudo_huber(In v, N delta) {
  if (delta == 0) return unspecified(vec({0}), join(v, vec({delta})))[0];
  return delta * sqrt(1 + dot(v, v) / (delta * delta));
}

N huber(In v, N delta) {
  if (!is_finite(v) || !delta.is_finite()) return unspecified(vec({0}), join(v, vec({delta})))[0];
  const N square = dot(v, v);
  return square <= delta * delta ? square / 2 : delta * (sqrt(square) - delta / 2);
}

/// Open results with these numbers of components.
template <int... kCounts>
Values factors(In a) {
  return {unspecified(vec(std::vector<N>(kCounts)), a)...};
}

void add_vectors(Table& t) {
  t.add("vector", from_rows);
  t.add("mul", mul);
  t.add("dot", dot);
  t.add("cross", cross);
  t.add("length", length);
  t.add("length_sq", +[](In a) { return dot(a, a); });
  t.add("normalize", normalize);
  t.add("norm_l1", +[](In v) { return sum(map(v, traced::abs)); });
  t.add("norm_l2", length);
  t.add("norm_huber", huber);
  t.add("norm_pseudo_huber", pseudo_huber);
  t.add("smooth_normalize", +[](In v, N delta) { return v * (1 / pseudo_huber(v, delta)); });
}

void add_matrices(Table& t) {
  t.add("matrix", from_rows);
  t.add("matrix_from_rows", from_rows);
  t.add("matrix_from_cols", +[](const Values& columns) { return transpose(from_rows(columns)); });
  t.add("ddot", dot);
  t.add("outer", +[](In a, In b) { return matmul(a, transpose(b)); });
  t.add("skew", +[](In v) { return vec({0, -v[2], v[1], v[2], 0, -v[0], -v[1], v[0], 0}); });
  t.add("transpose", transpose);
  t.add("trace", +[](In a) { return sum(diagonal_of(a)); });
  t.add("get_diag", diagonal_of);
  t.add(
      "diag", +[](In v) {
        return mat(v.type.rows, v.type.rows, [&](int i, int j) { return i == j ? v[i] : 0; });
      });
  t.add("determinant", determinant);
  t.add("inverse", inverse<false>);
  t.add("inverse_approx", inverse<true>);
  t.add("svd2", factors<4, 2, 4>).factorisation = Factorisation::svd;
  t.add("svd3", factors<9, 3, 9>).factorisation = Factorisation::svd;
  t.add("qr3", factors<9, 9>).factorisation = Factorisation::qr;
  t.add("eig3", factors<9, 3>).factorisation = Factorisation::eig;
}

}  // namespace

Number dot(In a, In b) { return sum(zip(a, b, std::multiplies())); }

Value cross(In a, In b) {
  return vec({a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]});
}

Number length(In a) {
  const N square = dot(a, a);
  if (!is_exactly(square, 0)) return sqrt(square);
  return sum(map(a, [](N x) { return kink(x, 0, -1, 1); }));
}

Value normalize(In a) {
  if (!is_finite(a)) return unspecified(a, a);
  if (!is_exactly(dot(a, a), 0)) return a * (1 / length(a));
  // It jumps here, so no gradient is wrong.
  const N zero = sum(map(a, [](N x) { return kink(x, 0, -INFINITY, INFINITY); }));
  Value result = map(a, [=](N) { return zero; });
  if (a.type.kind == Kind::quaternion) result.at[3] += 1;
  return result;
}

void add_linear_algebra(Table& table) {
  add_vectors(table);
  add_matrices(table);
}

}  // namespace adjudge::reference::math
