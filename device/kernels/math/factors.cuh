// The factorisations of small matrices, by plane rotations. Each first scales its matrix by a power
// of two, so its error is relative to the largest entry, anywhere in the range.
#pragma once

#include "matrix.cuh"

namespace adjudge::kernels::math {

namespace detail {

/// Jacobi's method converges quadratically: 3x3 matrices take three to six sweeps.
inline constexpr int kMostSweeps = 10;

template <class W>
inline constexpr W kEpsilon = kSameType<W, float> ? 0x1p-23 : 0x1p-52;

/// Divides `x` by the power of two, which it returns, that brings its largest component into [1,
/// 2). That power is a normal number, so subnormal components stay below 1.
template <class X>
ADJUDGE_MATH ScalarOf<X> scale_down(X& x) {
  using W = ScalarOf<X>;
  constexpr W kMinNormal = kSameType<W, float> ? 0x1p-126 : 0x1p-1022;
  constexpr int kFraction = kSameType<W, float> ? 23 : 52;
  const W scale =
      with_bits_of<W>(bits_of(::fmax(largest_size(x), kMinNormal)) >> kFraction << kFraction);
  x = x * (1 / scale);
  return scale;
}

/// Calls `visit(p, q)` for each p < q below N.
template <int N, class Visit>
ADJUDGE_MATH void for_each_pair(Visit visit) {
  for_each<Mat<int, N, N>>([&](int i) {
    if (i / N < i % N) visit(i / N, i % N);
  });
}

template <class W>
struct Rotation {
  W cosine;
  W sine;

  /// The lesser one that makes the symmetric [first, coupling; coupling, second] diagonal.
  ADJUDGE_MATH static Rotation jacobi(W first, W coupling, W second) {
    const W half_gap = (first - second) / 2;
    const W reach = ::sqrt(half_gap * half_gap + coupling * coupling);
    const W tangent = coupling / (half_gap + ::copysign(reach, half_gap));
    const W cosine = 1 / ::sqrt(1 + tangent * tangent);
    return {cosine, tangent * cosine};
  }

  ADJUDGE_MATH void turn(W& x, W& y) const {
    const W old = x;
    x = cosine * old + sine * y;
    y = cosine * y - sine * old;
  }
  template <int N>
  ADJUDGE_MATH void turn_columns(Mat<W, N, N>& m, int p, int q) const {
    for_each<Vec<W, N>>([&](int i) { turn(m(i, p), m(i, q)); });
  }
  template <int N>
  ADJUDGE_MATH void turn_rows(Mat<W, N, N>& m, int p, int q) const {
    for_each<Vec<W, N>>([&](int j) { turn(m(p, j), m(q, j)); });
  }
};

/// A quarter turn, which needs no products.
template <class W, int N>
ADJUDGE_MATH void exchange_columns(Mat<W, N, N>& m, int p, int q) {
  for_each<Vec<W, N>>([&](int i) {
    const W old = m(i, p);
    m(i, p) = m(i, q);
    m(i, q) = -old;
  });
}

/// A = Q R for a scaled A. Q is a rotation, and so only R's last diagonal entry can be negative.
template <class W, int N>
ADJUDGE_MATH Mat<W, N, N> triangulate(Mat<W, N, N>& r) {
  Mat<W, N, N> q = identity<W, N>();
  for_each_pair<N>([&](int pivot, int below) {
    const W size = plain::length(join(r(pivot, pivot), r(below, pivot)));
    // Far below this, the squares would underflow.
    if (size > kEpsilon<W> * kEpsilon<W>) {
      const Rotation<W> rotation{r(pivot, pivot) / size, r(below, pivot) / size};
      rotation.turn_rows(r, pivot, below);
      rotation.turn_columns(q, pivot, below);
    }
    r(below, pivot) = 0;
  });
  return q;
}

template <class W, int N>
struct Factors {
  Mat<W, N, N> left;
  Vec<W, N> values;  ///< In units of `scale`.
  Mat<W, N, N> right;
  W scale;
};

/// One-sided Jacobi: turns pairs of columns until all are orthogonal.
template <class W, int N>
ADJUDGE_MATH Factors<W, N> singular_factors(Mat<W, N, N> a) {
  const W scale = scale_down(a);
  Mat<W, N, N> v = identity<W, N>();
  const auto inner = [&](int p, int q) { return plain::dot(column(a, p), column(a, q)); };
  bool turned = true;
  for (int sweep = 0; turned && sweep < kMostSweeps; ++sweep) {
    turned = false;
    for_each_pair<N>([&](int p, int q) {
      // Beside the longer column, the shorter may have any direction that is this far off.
      constexpr W kNegligible = kEpsilon<W> * kEpsilon<W>;
      const W coupling = inner(p, q);
      if (!(coupling * coupling >
            kNegligible * ::fmax(::fmax(inner(p, p), inner(q, q)), kNegligible)))
        return;
      const auto rotation = Rotation<W>::jacobi(inner(p, p), coupling, inner(q, q));
      rotation.turn_columns(a, p, q);
      rotation.turn_columns(v, p, q);
      turned = true;
    });
  }
  for_each_pair<N>([&](int p, int q) {
    if (!(inner(p, p) < inner(q, q))) return;
    exchange_columns(a, p, q);
    exchange_columns(v, p, q);
  });
  Mat<W, N, N> u = triangulate(a);
  // Warp's svd3 keeps U a rotation, and its svd2 keeps both values positive.
  if (N == 2 && a(1, 1) < 0) {
    a(1, 1) = -a(1, 1);
    u(0, 1) = -u(0, 1);
    u(1, 1) = -u(1, 1);
  }
  return {u, plain::diagonal(a), v, scale};
}

/// Cyclic Jacobi, on the symmetric matrix that has the lower triangle of `lower`.
template <class W>
ADJUDGE_MATH Factors<W, 3> eigen_factors(Mat<W, 3, 3> lower) {
  auto a = build_matrix<W, 3, 3>([&](int i, int j) { return i < j ? lower(j, i) : lower(i, j); });
  const W scale = scale_down(a);
  Mat<W, 3, 3> basis = identity<W, 3>();
  bool turned = true;
  for (int sweep = 0; turned && sweep < kMostSweeps; ++sweep) {
    turned = false;
    for_each_pair<3>([&](int p, int q) {
      if (!(::fabs(a(q, p)) > kEpsilon<W>)) return;
      const auto rotation = Rotation<W>::jacobi(a(p, p), a(q, p), a(q, q));
      rotation.turn_columns(a, p, q);
      rotation.turn_rows(a, p, q);
      rotation.turn_columns(basis, p, q);
      a(p, q) = a(q, p) = 0;
      turned = true;
    });
  }
  return {basis, plain::diagonal(a), basis, scale};
}

/// The gradient of A = U diag(values) V^T through its vectors, in units of 1 / scale. Where two
/// values are equal but for rounding, their vectors are not unique, and what depends on that choice
/// is left out. If `kSymmetric`, V is U and `g_right` is not read.
template <bool kSymmetric, class W, int N>
ADJUDGE_MATH Mat<W, N, N> vectors_gradient(const Factors<W, N>& f, const Mat<W, N, N>& g_left,
                                           const Mat<W, N, N>& g_right) {
  const auto over = [](W turn, W gap) {
    return ::fabs(gap) > 16 * kEpsilon<W> ? turn / (2 * gap) : 0;
  };
  Mat<W, N, N> middle;
  for_each_pair<N>([&](int p, int q) {
    const auto spin = [&](const Mat<W, N, N>& basis, const Mat<W, N, N>& g) {
      return plain::dot(column(basis, p), column(g, q)) -
             plain::dot(column(basis, q), column(g, p));
    };
    const W left = spin(f.left, g_left);
    if constexpr (kSymmetric) {
      middle(p, q) = middle(q, p) = over(left, f.values[q] - f.values[p]);
    } else {
      const W right = spin(f.right, g_right);
      const W together = over(left + right, f.values[q] - f.values[p]);
      const W apart = over(left - right, f.values[q] + f.values[p]);
      middle(p, q) = together + apart;
      middle(q, p) = together - apart;
    }
  });
  // The diagonal of `middle` is zero, and takes no part.
  const auto turned = build_matrix<W, N, N>([&](int i, int j) {
    return plain::sum(build<Vec<W, N - 1>>([&](int step) {
      const int k = (j + 1 + step) % N;
      return f.left(i, k) * middle(k, j);
    }));
  });
  return plain::product(turned, plain::transpose(f.right));
}

/// The whole gradient. Its two parts are orthogonal, so neither is larger than their sum.
template <bool kSymmetric, class W, int N, class T>
ADJUDGE_MATH Mat<T, N, N> factors_gradient(const Factors<W, N>& f, Mat<T, N, N> g_left,
                                           Vec<T, N> g_values, Mat<T, N, N> g_right) {
  using Square = Mat<W, N, N>;
  Square by_vectors;
  if constexpr (kSameType<T, Float16>) {
    by_vectors = vectors_gradient<kSymmetric>(f, widen(g_left), widen(g_right)) * (1 / f.scale);
  } else {
    auto seeds = part_of<Vec<W, (kSymmetric ? 1 : 2) * N * N>>(join(g_left, g_right));
    // The ratio of two scales may be out of range, but not its root.
    const W root = ::sqrt(scale_down(seeds)) / ::sqrt(f.scale);
    by_vectors = vectors_gradient<kSymmetric>(f, part_of<Square>(seeds),
                                              part_of<Square>(seeds, kSymmetric ? 0 : N * N)) *
                 root * root;
  }
  // Each seed comes in last, so that a subnormal one is rounded only once.
  return build_matrix<T, N, N>([&](int i, int j) {
    return by_vectors(i, j) +
           plain::dot(plain::times(row(f.left, i), row(f.right, j)), widen(g_values));
  });
}

template <class T, int N>
ADJUDGE_MATH void svd(Mat<T, N, N> a, Mat<T, N, N>& u, Vec<T, N>& sigma, Mat<T, N, N>& v) {
  const auto factors = singular_factors(widen(a));
  u = cast<T>(factors.left);
  sigma = cast<T>(factors.values * factors.scale);
  v = cast<T>(factors.right);
}

}  // namespace detail

/// The values fall in size. U and V are rotations, so the last value has the determinant's sign.
template <class T>
ADJUDGE_MATH void svd3(Mat<T, 3, 3> a, Mat<T, 3, 3>& u, Vec<T, 3>& sigma, Mat<T, 3, 3>& v) {
  detail::svd(a, u, sigma, v);
}
template <class M, class V>
ADJUDGE_MATH void adj_svd3(M a, M& adj_a, M g_u, V g_sigma, M g_v) {
  adj_a += detail::factors_gradient<false>(detail::singular_factors(widen(a)), g_u, g_sigma, g_v);
}

/// The values fall, and are not negative.
template <class T>
ADJUDGE_MATH void svd2(Mat<T, 2, 2> a, Mat<T, 2, 2>& u, Vec<T, 2>& sigma, Mat<T, 2, 2>& v) {
  detail::svd(a, u, sigma, v);
}
template <class M, class V>
ADJUDGE_MATH void adj_svd2(M a, M& adj_a, M g_u, V g_sigma, M g_v) {
  adj_svd3(a, adj_a, g_u, g_sigma, g_v);
}

/// Reads the lower triangle. The values come in no set order, and the gradient is symmetric.
template <class T>
ADJUDGE_MATH void eig3(Mat<T, 3, 3> a, Mat<T, 3, 3>& q, Vec<T, 3>& d) {
  const auto factors = detail::eigen_factors(widen(a));
  q = cast<T>(factors.left);
  d = cast<T>(factors.values * factors.scale);
}
template <class M, class V>
ADJUDGE_MATH void adj_eig3(M a, M& adj_a, M g_q, V g_d) {
  adj_a += detail::factors_gradient<true>(detail::eigen_factors(widen(a)), g_q, g_d, g_q);
}

template <class T>
ADJUDGE_MATH void qr3(Mat<T, 3, 3> a, Mat<T, 3, 3>& q, Mat<T, 3, 3>& r) {
  auto upper = widen(a);
  const auto scale = detail::scale_down(upper);
  q = cast<T>(detail::triangulate(upper));
  r = cast<T>(upper * scale);
}
template <class T>
ADJUDGE_MATH void adj_qr3(Mat<T, 3, 3> a, Mat<T, 3, 3>& adj_a, Mat<T, 3, 3> g_q, Mat<T, 3, 3> g_r) {
  auto r = widen(a);
  const auto scale = detail::scale_down(r);
  const auto q = detail::triangulate(r);
  // Q turns by what dA R^-1 has below the diagonal, which never divides by the last pivot.
  const auto gradient = [](auto g_q, auto g_r, auto q, auto r, auto scale) {
    using W = decltype(scale);
    auto inner = build_matrix<W, 3, 3>([&](int i, int j) { return i <= j ? g_r(i, j) : W(0); });
    const auto turn = plain::product(plain::transpose(q), g_q) / scale -
                      plain::product(inner, plain::transpose(r));
    const auto spin = turn - plain::transpose(turn);
    const W second = spin(2, 1) / r(1, 1);
    inner(2, 1) = second;
    inner(2, 0) = (spin(2, 0) - second * r(0, 1)) / r(0, 0);
    inner(1, 0) = spin(1, 0) / r(0, 0);
    return plain::product(q, inner);
  };
  adj_a += cast<T>(is_ordinary<3>(join(widen(g_q), widen(g_r), scale))
                       ? gradient(widen(g_q), widen(g_r), q, r, scale)
                       : evaluate_wide(gradient, widen(g_q), widen(g_r), q, r, scale));
}

}  // namespace adjudge::kernels::math
