// The builtins of rigid transforms, and of the 4x4 matrices that stand for them.
#pragma once

#include "quaternion.cuh"

namespace adjudge::kernels::math {

namespace plain {

template <class W>
ADJUDGE_MATH Quat<W> rotation(const Transform<W>& xform) {
  return part_of<Quat<W>>(xform, 3);
}

/// The 4x4 matrix that has these in its first three rows, and `corner` in its last.
template <class W>
ADJUDGE_MATH Mat<W, 4, 4> affine(const Mat<W, 3, 3>& linear, const Vec<W, 3>& shift, float corner) {
  return build_matrix<W, 4, 4>([&](int i, int j) {
    return i == 3 ? W(j == 3 ? corner : 0.0F) : j == 3 ? shift[i] : linear(i, j);
  });
}

template <class W>
ADJUDGE_MATH Vec<W, 3> shift_of(const Mat<W, 4, 4>& m) {
  return head(column(m, 3));
}

/// Each column of `m`, times its own factor.
template <class W>
ADJUDGE_MATH Mat<W, 3, 3> scale_columns(const Mat<W, 3, 3>& m, const Vec<W, 3>& factors) {
  return build_matrix<W, 3, 3>([&](int i, int j) { return m(i, j) * factors[j]; });
}

template <class W>
ADJUDGE_MATH Mat<W, 3, 3> unit_columns(const Mat<W, 3, 3>& m) {
  return scale_columns(
      m, build<Vec<W, 3>>([&](int j) { return reciprocal(plain::length(column(m, j))); }));
}

}  // namespace plain

template <class T>
ADJUDGE_MATH Transform<T> transformation(Vec<T, 3> p, Quat<T> q) {
  return part_of<Transform<T>>(join(p, q));
}
template <class V, class Q, class X>
ADJUDGE_MATH void adj_transformation(V, Q, V& adj_p, Q& adj_q, X g) {
  add_to(g, adj_p, adj_q);
}

template <class T>
ADJUDGE_MATH Vec<T, 3> transform_get_translation(Transform<T> xform) {
  return plain::head(xform);
}
template <class T>
ADJUDGE_MATH void adj_transform_get_translation(Transform<T>, Transform<T>& adj_xform,
                                                Vec<T, 3> g) {
  for_each<Vec<T, 3>>([&](int i) { adj_xform[i] += g[i]; });
}

template <class T>
ADJUDGE_MATH Quat<T> transform_get_rotation(Transform<T> xform) {
  return plain::rotation(xform);
}
template <class T>
ADJUDGE_MATH void adj_transform_get_rotation(Transform<T>, Transform<T>& adj_xform, Quat<T> g) {
  for_each<Quat<T>>([&](int i) { adj_xform[3 + i] += g[i]; });
}

/// These two return the changed transform.
template <class T>
ADJUDGE_MATH Transform<T> transform_set_translation(Transform<T> xform, Vec<T, 3> p) {
  return transformation(p, plain::rotation(xform));
}
template <class X, class V>
ADJUDGE_MATH void adj_transform_set_translation(X xform, V, X& adj_xform, V& adj_p, X g) {
  adj_transform_get_rotation(xform, adj_xform, plain::rotation(g));
  adj_p += plain::head(g);
}

template <class T>
ADJUDGE_MATH Transform<T> transform_set_rotation(Transform<T> xform, Quat<T> q) {
  return transformation(plain::head(xform), q);
}
template <class X, class Q>
ADJUDGE_MATH void adj_transform_set_rotation(X xform, Q, X& adj_xform, Q& adj_q, X g) {
  adj_transform_get_translation(xform, adj_xform, plain::head(g));
  adj_q += plain::rotation(g);
}

template <class T>
ADJUDGE_MATH Vec<T, 3> transform_vector(Transform<T> xform, Vec<T, 3> vec) {
  return quat_rotate(plain::rotation(xform), vec);
}
template <class T, class V>
ADJUDGE_MATH void adj_transform_vector(Transform<T> xform, V vec, Transform<T>& adj_xform,
                                       V& adj_vec, V g) {
  Quat<T> adj_rotation{};
  adj_quat_rotate(plain::rotation(xform), vec, adj_rotation, adj_vec, g);
  adj_transform_get_rotation(xform, adj_xform, adj_rotation);
}

template <class T>
ADJUDGE_MATH Vec<T, 3> transform_point(Transform<T> xform, Vec<T, 3> point) {
  return evaluate<3>(
      [](auto x, auto v) { return plain::rotate(plain::rotation(x), v) + plain::head(x); }, xform,
      point);
}
template <class T, class V>
ADJUDGE_MATH void adj_transform_point(Transform<T> xform, V point, Transform<T>& adj_xform,
                                      V& adj_point, V g) {
  adj_transform_vector(xform, point, adj_xform, adj_point, g);
  adj_transform_get_translation(xform, adj_xform, g);
}

template <class T>
ADJUDGE_MATH Vec<T, 3> transform_vector(Mat<T, 4, 4> mat, Vec<T, 3> vec) {
  return mul(plain::upper_left(mat), vec);
}
template <class T, class V>
ADJUDGE_MATH void adj_transform_vector(Mat<T, 4, 4> mat, V vec, Mat<T, 4, 4>& adj_mat, V& adj_vec,
                                       V g) {
  Mat<T, 3, 3> adj_linear = plain::upper_left(adj_mat);
  adj_mul(plain::upper_left(mat), vec, adj_linear, adj_vec, g);
  for_each<Mat<T, 3, 3>>([&](int i) { adj_mat(i / 3, i % 3) = adj_linear[i]; });
}

template <class T>
ADJUDGE_MATH Vec<T, 3> transform_point(Mat<T, 4, 4> mat, Vec<T, 3> point) {
  return mul(part_of<Mat<T, 3, 4>>(mat), join(point, T(1.0F)));
}
template <class T, class V>
ADJUDGE_MATH void adj_transform_point(Mat<T, 4, 4> mat, V point, Mat<T, 4, 4>& adj_mat,
                                      V& adj_point, V g) {
  adj_transform_vector(mat, point, adj_mat, adj_point, g);
  for_each<V>([&](int i) { adj_mat(i, 3) += g[i]; });
}

template <class T>
ADJUDGE_MATH Transform<T> transform_multiply(Transform<T> a, Transform<T> b) {
  const auto composed = [](auto a, auto b) {
    using namespace plain;
    return join(rotate(rotation(a), head(b)) + head(a), product(rotation(a), rotation(b)));
  };
  return part_of<Transform<T>>(evaluate<3>(composed, a, b));
}
template <class X>
ADJUDGE_MATH void adj_transform_multiply(X a, X b, X& adj_a, X& adj_b, X g) {
  const auto gradients = [](auto a, auto b, auto g) {
    using namespace plain;
    const auto back = conjugate(rotation(a));
    return join(head(g),
                rotate_gradient(rotation(a), head(b), head(g)) +
                    product(rotation(g), conjugate(rotation(b))),
                rotate(back, head(g)), product(back, rotation(g)));
  };
  add_to(evaluate<3>(gradients, a, b, g), adj_a, adj_b);
}

template <class T>
ADJUDGE_MATH Transform<T> mul(Transform<T> a, Transform<T> b) {
  return transform_multiply(a, b);
}
template <class T>
ADJUDGE_MATH void adj_mul(Transform<T> a, Transform<T> b, Transform<T>& adj_a, Transform<T>& adj_b,
                          Transform<T> g) {
  adj_transform_multiply(a, b, adj_a, adj_b, g);
}

template <class T>
ADJUDGE_MATH Transform<T> transform_inverse(Transform<T> xform) {
  const Quat<T> back = quat_inverse(plain::rotation(xform));
  return transformation(-quat_rotate(back, plain::head(xform)), back);
}
template <class X>
ADJUDGE_MATH void adj_transform_inverse(X xform, X& adj_xform, X g) {
  const auto gradient = [](auto x, auto g) {
    using namespace plain;
    return join(-rotate(rotation(x), head(g)),
                conjugate(rotation(g)) - rotate_gradient(rotation(x), head(g), head(x)));
  };
  add_to(evaluate<3>(gradient, xform, g), adj_xform);
}

template <class T>
ADJUDGE_MATH Transform<T> transform_from_matrix(Mat<T, 4, 4> mat) {
  return transformation(plain::shift_of(mat), quat_from_matrix(mat));
}
template <class T>
ADJUDGE_MATH void adj_transform_from_matrix(Mat<T, 4, 4> mat, Mat<T, 4, 4>& adj_mat,
                                            Transform<T> g) {
  adj_quat_from_matrix(mat, adj_mat, plain::rotation(g));
  for_each<Vec<T, 3>>([&](int i) { adj_mat(i, 3) += g[i]; });
}

template <class T>
ADJUDGE_MATH Mat<T, 4, 4> transform_to_matrix(Transform<T> xform) {
  return plain::affine(quat_to_matrix(plain::rotation(xform)), plain::head(xform), 1);
}
template <class T>
ADJUDGE_MATH void adj_transform_to_matrix(Transform<T> xform, Transform<T>& adj_xform,
                                          Mat<T, 4, 4> g) {
  Quat<T> adj_rotation{};
  adj_quat_to_matrix(plain::rotation(xform), adj_rotation, plain::upper_left(g));
  adj_xform += transformation(plain::shift_of(g), adj_rotation);
}

template <class T>
ADJUDGE_MATH Mat<T, 4, 4> transform_compose(Vec<T, 3> position, Quat<T> rotation, Vec<T, 3> scale) {
  const auto linear = [](auto q, auto scale) {
    return plain::scale_columns(plain::to_matrix(q), scale);
  };
  return plain::affine(evaluate<3>(linear, rotation, scale), position, 1);
}
template <class V, class Q, class M>
ADJUDGE_MATH void adj_transform_compose(V, Q rotation, V scale, V& adj_position, Q& adj_rotation,
                                        V& adj_scale, M g) {
  const auto gradients = [](auto q, auto scale, auto g) {
    const auto r = plain::to_matrix(q);
    return join(
        plain::to_matrix_gradient(q, plain::scale_columns(g, scale)),
        build<decltype(scale)>([&](int j) { return plain::dot(column(r, j), column(g, j)); }));
  };
  adj_position += plain::shift_of(g);
  add_to(evaluate<3>(gradients, rotation, scale, plain::upper_left(g)), adj_rotation, adj_scale);
}

template <class T>
ADJUDGE_MATH void transform_decompose(Mat<T, 4, 4> m, Vec<T, 3>& position, Quat<T>& rotation,
                                      Vec<T, 3>& scale) {
  const auto parts = [](auto m) {
    using W = ScalarOf<decltype(m)>;
    return join(plain::direction(plain::LeadingRow<W>(plain::unit_columns(m)).values),
                build<Vec<W, 3>>([&](int j) { return plain::length(column(m, j)); }));
  };
  const auto both = evaluate<3>(parts, plain::upper_left(m));
  position = plain::shift_of(m);
  rotation = part_of<Quat<T>>(both);
  scale = part_of<Vec<T, 3>>(both, 4);
}
template <class M, class V, class Q>
ADJUDGE_MATH void adj_transform_decompose(M m, M& adj_m, V g_position, Q g_rotation, V g_scale) {
  const auto gradient = [](auto m, auto g_rotation, auto g_scale) {
    using W = ScalarOf<decltype(m)>;
    const auto units = plain::unit_columns(m);
    const auto g_units = plain::LeadingRow<W>(units).gradient(g_rotation);
    Mat<W, 3, 3> columns;
    for_each<Vec<W, 3>>([&](int j) {
      const auto size = plain::length(column(m, j));
      set_row(columns, j,
              plain::direction_gradient(column(m, j), size, column(g_units, j)) +
                  column(units, j) * g_scale[j]);
    });
    return plain::transpose(columns);
  };
  adj_m += plain::affine(evaluate<8>(gradient, plain::upper_left(m), g_rotation, g_scale),
                         g_position, 0);
}

}  // namespace adjudge::kernels::math
