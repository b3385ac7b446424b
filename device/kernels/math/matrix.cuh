// The builtins of matrices.
#pragma once

#include "arithmetic.cuh"
#include "vector.cuh"

namespace adjudge::kernels::math {

template <class T, int R, int C>
ADJUDGE_MATH Mat<T, C, R> transpose(Mat<T, R, C> a) {
  return plain::transpose(a);
}
template <class T, int R, int C>
ADJUDGE_MATH void adj_transpose(Mat<T, R, C>, Mat<T, R, C>& adj_a, Mat<T, C, R> g) {
  adj_a += transpose(g);
}

template <class T, int N, class... Rest>
ADJUDGE_MATH auto matrix_from_rows(Vec<T, N> first, Rest... rest) {
  return part_of<Mat<T, 1 + sizeof...(Rest), N>>(join(first, rest...));
}
template <class... Columns>
ADJUDGE_MATH auto matrix_from_cols(Columns... columns) {
  return transpose(matrix_from_rows(columns...));
}

// clang-format off
template <class T> ADJUDGE_MATH Mat<T, 2, 2> matrix(T a, T b, T c, T d) { return {a, b, c, d}; }
template <class T, class M> ADJUDGE_MATH void adj_matrix(T, T, T, T, T& a, T& b, T& c, T& d, M g) { add_to(g, a, b, c, d); }
template <class V, class M> ADJUDGE_MATH void adj_matrix_from_rows(V, V, V& a, V& b, M g) { add_to(g, a, b); }
template <class V, class M> ADJUDGE_MATH void adj_matrix_from_rows(V, V, V, V& a, V& b, V& c, M g) { add_to(g, a, b, c); }
template <class V, class M> ADJUDGE_MATH void adj_matrix_from_rows(V, V, V, V, V& a, V& b, V& c, V& d, M g) { add_to(g, a, b, c, d); }
template <class V, class M> ADJUDGE_MATH void adj_matrix_from_cols(V, V, V& a, V& b, M g) { add_to(transpose(g), a, b); }
template <class V, class M> ADJUDGE_MATH void adj_matrix_from_cols(V, V, V, V& a, V& b, V& c, M g) { add_to(transpose(g), a, b, c); }
template <class V, class M> ADJUDGE_MATH void adj_matrix_from_cols(V, V, V, V, V& a, V& b, V& c, V& d, M g) { add_to(transpose(g), a, b, c, d); }

template <class M> ADJUDGE_MATH ScalarOf<M> ddot(M a, M b) { return dot(a, b); }
template <class... X> ADJUDGE_MATH void adj_ddot(X&&... all) { adj_dot(all...); }
// clang-format on

template <class T, int R, int C>
ADJUDGE_MATH Vec<T, R> mul(Mat<T, R, C> a, Vec<T, C> b) {
  return evaluate<kBilinear>([](auto a, auto b) { return plain::product(a, b); }, a, b);
}

template <class T, int R, int C>
ADJUDGE_MATH Vec<T, C> mul(Vec<T, R> a, Mat<T, R, C> b) {
  return mul(transpose(b), a);
}

template <class T, int R, int K, int C>
ADJUDGE_MATH Mat<T, R, C> mul(Mat<T, R, K> a, Mat<T, K, C> b) {
  return evaluate<kBilinear>([](auto a, auto b) { return plain::product(a, b); }, a, b);
}

template <class T, int R, int C>
ADJUDGE_MATH Mat<T, R, C> outer(Vec<T, R> a, Vec<T, C> b) {
  return plain::outer(a, b);
}
template <class T, int R, int C>
ADJUDGE_MATH void adj_outer(Vec<T, R> a, Vec<T, C> b, Vec<T, R>& adj_a, Vec<T, C>& adj_b,
                            Mat<T, R, C> g) {
  const auto gradients = [](auto a, auto b, auto g) {
    return join(plain::product(g, b), plain::product(plain::transpose(g), a));
  };
  add_to(evaluate<kBilinear>(gradients, a, b, g), adj_a, adj_b);
}

template <class T, int R, int C>
ADJUDGE_MATH void adj_mul(Mat<T, R, C> a, Vec<T, C> b, Mat<T, R, C>& adj_a, Vec<T, C>& adj_b,
                          Vec<T, R> g) {
  const auto gradients = [](auto a, auto b, auto g) {
    return join(plain::outer(g, b), plain::product(plain::transpose(a), g));
  };
  add_to(evaluate<kBilinear>(gradients, a, b, g), adj_a, adj_b);
}

template <class T, int R, int C>
ADJUDGE_MATH void adj_mul(Vec<T, R> a, Mat<T, R, C> b, Vec<T, R>& adj_a, Mat<T, R, C>& adj_b,
                          Vec<T, C> g) {
  const auto gradients = [](auto a, auto b, auto g) {
    return join(plain::product(b, g), plain::outer(a, g));
  };
  add_to(evaluate<kBilinear>(gradients, a, b, g), adj_a, adj_b);
}

template <class T, int R, int K, int C>
ADJUDGE_MATH void adj_mul(Mat<T, R, K> a, Mat<T, K, C> b, Mat<T, R, K>& adj_a, Mat<T, K, C>& adj_b,
                          Mat<T, R, C> g) {
  const auto gradients = [](auto a, auto b, auto g) {
    return join(plain::product(g, plain::transpose(b)), plain::product(plain::transpose(a), g));
  };
  add_to(evaluate<kBilinear>(gradients, a, b, g), adj_a, adj_b);
}

namespace plain {

template <class W>
ADJUDGE_MATH Mat<W, 3, 3> skew(const Vec<W, 3>& v) {
  const W zero(0.0F);
  return {zero, W(-v[2]), v[1], v[2], zero, W(-v[0]), W(-v[1]), v[0], zero};
}

/// The adjoint of `skew`.
template <class W>
ADJUDGE_MATH Vec<W, 3> axial(const Mat<W, 3, 3>& m) {
  return {m(2, 1) - m(1, 2), m(0, 2) - m(2, 0), m(1, 0) - m(0, 1)};
}

template <class W, int N>
ADJUDGE_MATH Vec<W, N> diagonal(const Mat<W, N, N>& m) {
  return build<Vec<W, N>>([&](int i) { return m(i, i); });
}

template <class W, int N>
ADJUDGE_MATH W determinant(const Mat<W, N, N>& a);

template <class W, int N>
ADJUDGE_MATH Mat<W, N, N> cofactors(const Mat<W, N, N>& a) {
  return build_matrix<W, N, N>([&](int row, int column) {
    const W minor = plain::determinant(build_matrix<W, N - 1, N - 1>(
        [&](int i, int j) { return a(i < row ? i : i + 1, j < column ? j : j + 1); }));
    return (row + column) % 2 == 0 ? minor : -minor;
  });
}

template <class W, int N>
ADJUDGE_MATH W determinant(const Mat<W, N, N>& a) {
  if constexpr (N == 1) {
    return a[0];
  } else {
    return plain::dot(row(a, 0), row(cofactors(a), 0));
  }
}

/// The transpose of the inverse, or zero.
template <class W, int N>
ADJUDGE_MATH Mat<W, N, N> inverse_transpose(const Mat<W, N, N>& a) {
  const Mat<W, N, N> all = cofactors(a);
  return all * reciprocal(plain::dot(row(a, 0), row(all, 0)));
}

}  // namespace plain

template <class T>
ADJUDGE_MATH Mat<T, 3, 3> skew(Vec<T, 3> vec) {
  return plain::skew(vec);
}
template <class T>
ADJUDGE_MATH void adj_skew(Vec<T, 3>, Vec<T, 3>& adj_vec, Mat<T, 3, 3> g) {
  adj_vec += plain::axial(g);
}

template <class T, int N>
ADJUDGE_MATH Mat<T, N, N> diag(Vec<T, N> vec) {
  return build_matrix<T, N, N>([&](int i, int j) { return i == j ? vec[i] : T{}; });
}
template <class T, int N>
ADJUDGE_MATH void adj_diag(Vec<T, N>, Vec<T, N>& adj_vec, Mat<T, N, N> g) {
  adj_vec += plain::diagonal(g);
}

template <class T, int N>
ADJUDGE_MATH Vec<T, N> get_diag(Mat<T, N, N> mat) {
  return plain::diagonal(mat);
}
template <class T, int N>
ADJUDGE_MATH void adj_get_diag(Mat<T, N, N>, Mat<T, N, N>& adj_mat, Vec<T, N> g) {
  for_each<Vec<T, N>>([&](int i) { adj_mat(i, i) += g[i]; });
}

template <class T, int N>
ADJUDGE_MATH T trace(Mat<T, N, N> a) {
  return evaluate<kBilinear>([](auto diagonal) { return plain::sum(diagonal); }, get_diag(a));
}
template <class T, int N>
ADJUDGE_MATH void adj_trace(Mat<T, N, N> a, Mat<T, N, N>& adj_a, T g) {
  adj_get_diag(a, adj_a, filled<Vec<T, N>>(g));
}

template <class T, int N>
ADJUDGE_MATH T determinant(Mat<T, N, N> a) {
  return evaluate<N>([](auto a) { return plain::determinant(a); }, a);
}
template <class T, int N>
ADJUDGE_MATH void adj_determinant(Mat<T, N, N> a, Mat<T, N, N>& adj_a, T g) {
  adj_a += evaluate<N>([](auto a, auto g) { return plain::cofactors(a) * g; }, a, g);
}

/// Zero for a singular matrix.
template <class T, int N>
ADJUDGE_MATH Mat<T, N, N> inverse(Mat<T, N, N> a) {
  return transpose(evaluate<N + 1>([](auto a) { return plain::inverse_transpose(a); }, a));
}
template <class T, int N>
ADJUDGE_MATH void adj_inverse(Mat<T, N, N> a, Mat<T, N, N>& adj_a, Mat<T, N, N> g) {
  const auto gradient = [](auto a, auto g) {
    const auto back = plain::inverse_transpose(a);
    return plain::product(plain::product(back, g), back);
  };
  adj_a -= evaluate<2 * N + 1>(gradient, a, g);
}

// clang-format off
template <class M> ADJUDGE_MATH M inverse_approx(M a) { return inverse(a); }
template <class M> ADJUDGE_MATH void adj_inverse_approx(M a, M& adj_a, M g) { adj_inverse(a, adj_a, g); }
// clang-format on

}  // namespace adjudge::kernels::math
