// The builtins of quaternions, but for those of Euler angles.
#pragma once

#include "matrix.cuh"

namespace adjudge::kernels::math {

// clang-format off
template <class T> ADJUDGE_MATH Quat<T> quaternion(T x, T y, T z, T w) { return {x, y, z, w}; }
template <class T> ADJUDGE_MATH void adj_quaternion(T, T, T, T, T& x, T& y, T& z, T& w, Quat<T> g) { add_to(g, x, y, z, w); }
template <class T> ADJUDGE_MATH Quat<T> quaternion(Vec<T, 3> ijk, T real) { return plain::quat(ijk, real); }
template <class T> ADJUDGE_MATH void adj_quaternion(Vec<T, 3>, T, Vec<T, 3>& ijk, T& real, Quat<T> g) { add_to(g, ijk, real); }
template <class T> ADJUDGE_MATH Quat<T> quat_inverse(Quat<T> quat) { return plain::conjugate(quat); }
template <class Q> ADJUDGE_MATH void adj_quat_inverse(Q, Q& adj_quat, Q g) { adj_quat += quat_inverse(g); }
// clang-format on

template <class T>
ADJUDGE_MATH Quat<T> mul(Quat<T> a, Quat<T> b) {
  return evaluate<kBilinear>([](auto a, auto b) { return plain::product(a, b); }, a, b);
}
template <class T>
ADJUDGE_MATH void adj_mul(Quat<T> a, Quat<T> b, Quat<T>& adj_a, Quat<T>& adj_b, Quat<T> g) {
  const auto gradients = [](auto a, auto b, auto g) {
    return join(plain::product(g, plain::conjugate(b)), plain::product(plain::conjugate(a), g));
  };
  add_to(evaluate<kBilinear>(gradients, a, b, g), adj_a, adj_b);
}

template <class T>
ADJUDGE_MATH Vec<T, 3> quat_rotate(Quat<T> quat, Vec<T, 3> vec) {
  return evaluate<3>([](auto q, auto v) { return plain::rotate(q, v); }, quat, vec);
}
template <class Q, class V>
ADJUDGE_MATH void adj_quat_rotate(Q quat, V vec, Q& adj_quat, V& adj_vec, V g) {
  const auto gradients = [](auto q, auto v, auto g) {
    return join(plain::rotate_gradient(q, v, g), plain::rotate(plain::conjugate(q), g));
  };
  add_to(evaluate<3>(gradients, quat, vec, g), adj_quat, adj_vec);
}

template <class T>
ADJUDGE_MATH Vec<T, 3> quat_rotate_inv(Quat<T> quat, Vec<T, 3> vec) {
  return quat_rotate(quat_inverse(quat), vec);
}
template <class Q, class V>
ADJUDGE_MATH void adj_quat_rotate_inv(Q quat, V vec, Q& adj_quat, V& adj_vec, V g) {
  // g . R^T vec is vec . R g.
  const auto gradients = [](auto q, auto v, auto g) {
    return join(plain::rotate_gradient(q, g, v), plain::rotate(q, g));
  };
  add_to(evaluate<3>(gradients, quat, vec, g), adj_quat, adj_vec);
}

/// 2 sin(angle / 2). Unlike that sine, it never underflows.
template <class W>
ADJUDGE_MATH W chord_of(W angle) {
  return ::fabs(angle) < W(0x1p-60) ? angle : 2 * plain::sin(angle / 2);
}

template <class T>
ADJUDGE_MATH Quat<T> quat_from_axis_angle(Vec<T, 3> axis, T angle) {
  const auto half = widen(angle) / 2;
  return cast<T>(plain::quat(widen(axis) * plain::sin(half), plain::cos(half)));
}
template <class T>
ADJUDGE_MATH void adj_quat_from_axis_angle(Vec<T, 3> axis, T angle, Vec<T, 3>& adj_axis,
                                           T& adj_angle, Quat<T> g) {
  const auto gradients = [](auto axis, auto g, auto chord, auto cosine) {
    const auto sine = chord / 2;
    return join(plain::head(g) * sine,
                (cosine * plain::dot(axis, plain::head(g)) - sine * g[3]) / 2);
  };
  add_to(evaluate<3>(gradients, axis, g, chord_of(widen(angle)), plain::cos(widen(angle) / 2)),
         adj_axis, adj_angle);
}

namespace plain {

/// A quaternion as a rotation of at most a half turn.
template <class W>
struct Polar {
  W flip;  ///< -1 where the quaternion's negative is the one that turns the short way.
  Vec<W, 3> vector;
  W sine;
  W cosine;

  ADJUDGE_MATH explicit Polar(const Quat<W>& q)
      : flip(q[3] < 0 ? -1 : 1),
        vector(head(q) * flip),
        sine(plain::length(vector)),
        cosine(plain::abs(q[3])) {}

  ADJUDGE_MATH Vec<W, 3> axis() const { return vector * reciprocal(sine); }
  ADJUDGE_MATH W half_angle() const { return acute_angle(sine, cosine); }
  /// The quaternion's gradient, from one across the axis and that of the half angle.
  ADJUDGE_MATH Quat<W> gradient(const Vec<W, 3>& across, W g_half_angle) const {
    const Vec<W, 2> along = angle_gradient(sine, cosine, g_half_angle);
    return quat(across + axis() * along[0], along[1]) * flip;
  }
};

template <class W>
ADJUDGE_MATH Mat<W, 3, 3> to_matrix(const Quat<W>& q) {
  const W shrink = 2 * q[3] * q[3] - 1;
  const Mat<W, 3, 3> turn = plain::skew(head(q));
  return build_matrix<W, 3, 3>([&](int i, int j) {
    return i == j ? 2 * q[i] * q[j] + shrink : 2 * (q[i] * q[j] + turn(i, j) * q[3]);
  });
}
template <class W>
ADJUDGE_MATH Quat<W> to_matrix_gradient(const Quat<W>& q, const Mat<W, 3, 3>& g) {
  return quat(product(g + plain::transpose(g), head(q)) + axial(g) * q[3],
              2 * q[3] * sum(diagonal(g)) + plain::dot(head(q), axial(g))) *
         2;
}

/// Of a rotation matrix m, 4 q q^T is linear in m. This is the row of it with a large diagonal
/// entry, which has the direction of q.
template <class W>
struct LeadingRow {
  int index;
  Quat<W> values;

  ADJUDGE_MATH explicit LeadingRow(const Mat<W, 3, 3>& m) {
    const W trace = sum(diagonal(m));
    const int first = m(0, 0) < m(1, 1) ? 1 : 0;
    index = 0 <= trace ? 3 : (first == 1 ? m(1, 1) : m(0, 0)) < m(2, 2) ? 2 : first;
    const Vec<W, 3> twist = axial(m);
    values = quat(twist, 1 + trace);
    for_each<Vec<W, 3>>([&](int i) {
      if (i != index) return;
      values = quat(row(m, i) + column(m, i), twist[i]);
      values[i] = 1 + m(i, i) - m((i + 1) % 3, (i + 1) % 3) - m((i + 2) % 3, (i + 2) % 3);
    });
  }

  /// The gradient of the direction, by the matrix.
  ADJUDGE_MATH Mat<W, 3, 3> gradient(const Quat<W>& g_direction) const {
    const Quat<W> g = direction_gradient(values, plain::length(values), g_direction);
    Mat<W, 3, 3> result = plain::skew(head(g));
    for_each<Vec<W, 3>>([&](int k) { result(k, k) = g[3]; });
    for_each<Vec<W, 3>>([&](int i) {
      if (i != index) return;
      const int next = (i + 1) % 3;
      const int last = (i + 2) % 3;
      for_each<Vec<W, 3>>([&](int k) { result(i, k) = result(k, i) = g[k]; });
      result(next, next) = result(last, last) = -g[i];
      result(last, next) = g[3];
      result(next, last) = -g[3];
    });
    return result;
  }
};

template <class W, int N>
ADJUDGE_MATH Mat<W, 3, 3> upper_left(const Mat<W, N, N>& m) {
  return build_matrix<W, 3, 3>([&](int i, int j) { return m(i, j); });
}

}  // namespace plain

template <class T>
ADJUDGE_MATH void quat_to_axis_angle(Quat<T> quat, Vec<T, 3>& axis, T& angle) {
  const auto both = evaluate<3>(
      [](auto q) {
        const plain::Polar<ScalarOf<decltype(q)>> polar(q);
        return plain::quat(polar.axis(), 2 * polar.half_angle());
      },
      quat);
  axis = plain::head(both);
  angle = both[3];
}
template <class T>
ADJUDGE_MATH void adj_quat_to_axis_angle(Quat<T> quat, Quat<T>& adj_quat, Vec<T, 3> g_axis,
                                         T g_angle) {
  const auto gradient = [](auto q, auto g_axis, auto g_angle) {
    const plain::Polar<decltype(g_angle)> polar(q);
    return polar.gradient(plain::direction_gradient(polar.vector, polar.sine, g_axis), 2 * g_angle);
  };
  adj_quat += evaluate<6, kHalvesFit>(gradient, quat, g_axis, g_angle);
}

template <class T>
ADJUDGE_MATH Quat<T> quat_slerp(Quat<T> a, Quat<T> b, T t) {
  const auto slerp = [](auto a, auto b, auto t) {
    const plain::Polar<decltype(t)> step(plain::product(plain::conjugate(a), b));
    const auto turned = plain::sine_and_cosine(t * step.half_angle());
    return plain::product(a, plain::quat(step.axis() * turned[0], turned[1]));
  };
  return evaluate<8, kHalvesFit>(slerp, a, b, t);
}
template <class T>
ADJUDGE_MATH void adj_quat_slerp(Quat<T> a, Quat<T> b, T t, Quat<T>& adj_a, Quat<T>& adj_b,
                                 T& adj_t, Quat<T> g) {
  const auto gradients = [](auto a, auto b, auto t, auto g) {
    using namespace plain;
    const Polar<decltype(t)> step(product(conjugate(a), b));
    const auto axis = step.axis();
    const auto turned = plain::sine_and_cosine(t * step.half_angle());
    const auto sine = turned[0];
    const auto cosine = turned[1];
    const auto g_part = product(conjugate(a), g);
    const auto along = plain::dot(axis, head(g_part));
    const auto g_turned = cosine * along - sine * g_part[3];
    // Between equal rotations there is no axis, but the ratio of the sines still has its limit.
    const auto ratio = step.sine == 0 ? t * reciprocal(step.cosine) : sine / step.sine;
    const auto g_step = step.gradient((head(g_part) - axis * along) * ratio, t * g_turned);
    return join(product(g, quat(axis * -sine, cosine)) + product(b, conjugate(g_step)),
                product(a, g_step), g_turned * step.half_angle());
  };
  add_to(evaluate<10, kHalvesFit>(gradients, a, b, t, g), adj_a, adj_b, adj_t);
}

template <class T>
ADJUDGE_MATH Mat<T, 3, 3> quat_to_matrix(Quat<T> quat) {
  return evaluate<kBilinear>([](auto q) { return plain::to_matrix(q); }, quat);
}
template <class T>
ADJUDGE_MATH void adj_quat_to_matrix(Quat<T> quat, Quat<T>& adj_quat, Mat<T, 3, 3> g) {
  adj_quat +=
      evaluate<kBilinear>([](auto q, auto g) { return plain::to_matrix_gradient(q, g); }, quat, g);
}

template <class T, int N>
ADJUDGE_MATH Quat<T> quat_from_matrix(Mat<T, N, N> mat) {
  // The leading entry is at least 1, so nothing small matters.
  return evaluate<kBilinear>(
      [](auto m) { return plain::direction(plain::LeadingRow<ScalarOf<decltype(m)>>(m).values); },
      plain::upper_left(mat));
}
template <class T, int N>
ADJUDGE_MATH void adj_quat_from_matrix(Mat<T, N, N> mat, Mat<T, N, N>& adj_mat, Quat<T> g) {
  const Mat<T, 3, 3> gradient = evaluate<6>(
      [](auto m, auto g) { return plain::LeadingRow<ScalarOf<decltype(m)>>(m).gradient(g); },
      plain::upper_left(mat), g);
  for_each<Mat<T, 3, 3>>([&](int i) { adj_mat(i / 3, i % 3) += gradient[i]; });
}

/// Between opposite directions it is the identity, or whatever rounding leaves.
template <class T>
ADJUDGE_MATH Quat<T> quat_between_vectors(Vec<T, 3> a, Vec<T, 3> b) {
  const auto turn = [](auto a, auto b) {
    const auto from = plain::direction(a);
    const auto to = plain::direction(b);
    const auto halfway = plain::quat(plain::cross(from, to), 1 + plain::dot(from, to));
    const auto size = plain::length(halfway);
    return size == 0 ? quat_identity<ScalarOf<decltype(a)>>() : halfway * (1 / size);
  };
  return evaluate<8>(turn, a, b);
}
template <class V, class Q>
ADJUDGE_MATH void adj_quat_between_vectors(V a, V b, V& adj_a, V& adj_b, Q g) {
  const auto gradients = [](auto a, auto b, auto g) {
    const auto from = plain::direction(a);
    const auto to = plain::direction(b);
    const auto halfway = plain::quat(plain::cross(from, to), 1 + plain::dot(from, to));
    const auto back = plain::direction_gradient(halfway, plain::length(halfway), g);
    const auto g_from = plain::cross(to, plain::head(back)) + to * back[3];
    const auto g_to = plain::cross(plain::head(back), from) + from * back[3];
    return join(plain::direction_gradient(a, plain::length(a), g_from),
                plain::direction_gradient(b, plain::length(b), g_to));
  };
  add_to(evaluate<12>(gradients, a, b, g), adj_a, adj_b);
}

template <class T>
ADJUDGE_MATH Quat<T> quat_twist(Vec<T, 3> axis, Quat<T> q) {
  const auto twist = [](auto axis, auto q) {
    const auto part = plain::quat(axis * plain::dot(axis, plain::head(q)), q[3]);
    const auto size = plain::length(part);
    return size == 0 ? quat_identity<ScalarOf<decltype(q)>>() : part * (1 / size);
  };
  return evaluate<8>(twist, axis, q);
}
template <class V, class Q>
ADJUDGE_MATH void adj_quat_twist(V axis, Q q, V& adj_axis, Q& adj_q, Q g) {
  const auto gradients = [](auto axis, auto q, auto g) {
    const auto shadow = plain::dot(axis, plain::head(q));
    const auto part = plain::quat(axis * shadow, q[3]);
    const auto g_part = plain::direction_gradient(part, plain::length(part), g);
    const auto g_shadow = plain::dot(plain::head(g_part), axis);
    return join(plain::head(g_part) * shadow + plain::head(q) * g_shadow, axis * g_shadow,
                g_part[3]);
  };
  add_to(evaluate<12>(gradients, axis, q, g), adj_axis, adj_q);
}

namespace detail {

template <bool kSigned, class V, class Q>
ADJUDGE_MATH auto twist_angle(V axis, Q q) {
  const auto angle = [](auto axis, auto q) {
    const auto shadow = plain::dot(axis, plain::head(q));
    return 2 * plain::atan2(kSigned ? shadow : plain::abs(shadow), q[3]);
  };
  return evaluate<3>(angle, axis, q);
}
template <bool kSigned, class V, class Q>
ADJUDGE_MATH void adj_twist_angle(V axis, Q q, V& adj_axis, Q& adj_q, ScalarOf<Q> g) {
  const auto gradients = [](auto axis, auto q, auto g) {
    const auto shadow = plain::dot(axis, plain::head(q));
    const auto by = plain::angle_gradient(shadow, q[3], !kSigned && shadow < 0 ? -2 * g : 2 * g);
    return join(plain::head(q) * by[0], axis * by[0], by[1]);
  };
  add_to(evaluate<8>(gradients, axis, q, g), adj_axis, adj_q);
}

}  // namespace detail

// clang-format off
template <class V, class Q> ADJUDGE_MATH auto quat_twist_angle(V axis, Q q) { return detail::twist_angle<false>(axis, q); }
template <class... X> ADJUDGE_MATH void adj_quat_twist_angle(X&&... all) { detail::adj_twist_angle<false>(all...); }
template <class V, class Q> ADJUDGE_MATH auto quat_twist_angle_signed(V axis, Q q) { return detail::twist_angle<true>(axis, q); }
template <class... X> ADJUDGE_MATH void adj_quat_twist_angle_signed(X&&... all) { detail::adj_twist_angle<true>(all...); }
// clang-format on

}  // namespace adjudge::kernels::math
