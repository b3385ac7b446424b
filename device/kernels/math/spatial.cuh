// The builtins of spatial vectors: an angular part on top of a linear one.
#pragma once

#include "transform.cuh"

namespace adjudge::kernels::math {

// clang-format off
template <class T> ADJUDGE_MATH Vec<T, 6> spatial_vector(Vec<T, 3> w, Vec<T, 3> v) { return join(w, v); }
template <class V, class S> ADJUDGE_MATH void adj_spatial_vector(V, V, V& adj_w, V& adj_v, S g) { add_to(g, adj_w, adj_v); }
template <class T> ADJUDGE_MATH Vec<T, 3> spatial_top(Vec<T, 6> svec) { return plain::head(svec); }
template <class T> ADJUDGE_MATH Vec<T, 3> spatial_bottom(Vec<T, 6> svec) { return part_of<Vec<T, 3>>(svec, 3); }
template <class S> ADJUDGE_MATH ScalarOf<S> spatial_dot(S a, S b) { return dot(a, b); }
template <class... X> ADJUDGE_MATH void adj_spatial_dot(X&&... all) { adj_dot(all...); }
// clang-format on

template <class S, class V>
ADJUDGE_MATH void adj_spatial_top(S, S& adj_svec, V g) {
  for_each<V>([&](int i) { adj_svec[i] += g[i]; });
}
template <class S, class V>
ADJUDGE_MATH void adj_spatial_bottom(S, S& adj_svec, V g) {
  for_each<V>([&](int i) { adj_svec[3 + i] += g[i]; });
}

/// A force has the parts of a motion the other way up, and what holds for one holds for the other.
template <class T>
ADJUDGE_MATH Vec<T, 6> swap_halves(Vec<T, 6> svec) {
  return join(spatial_bottom(svec), spatial_top(svec));
}

namespace plain {

template <class W>
ADJUDGE_MATH Vec<W, 6> motion_cross(const Vec<W, 6>& a, const Vec<W, 6>& b) {
  return join(plain::cross(spatial_top(a), spatial_top(b)),
              plain::cross(spatial_bottom(a), spatial_top(b)) +
                  plain::cross(spatial_top(a), spatial_bottom(b)));
}
template <class W>
ADJUDGE_MATH Vec<W, 6> force_cross(const Vec<W, 6>& a, const Vec<W, 6>& b) {
  return swap_halves(motion_cross(a, swap_halves(b)));
}

}  // namespace plain

template <class T>
ADJUDGE_MATH Vec<T, 6> spatial_cross(Vec<T, 6> a, Vec<T, 6> b) {
  return evaluate<kBilinear>([](auto a, auto b) { return plain::motion_cross(a, b); }, a, b);
}
template <class T>
ADJUDGE_MATH Vec<T, 6> spatial_cross_dual(Vec<T, 6> a, Vec<T, 6> b) {
  return evaluate<kBilinear>([](auto a, auto b) { return plain::force_cross(a, b); }, a, b);
}

template <class S>
ADJUDGE_MATH void adj_spatial_cross(S a, S b, S& adj_a, S& adj_b, S g) {
  const auto gradients = [](auto a, auto b, auto g) {
    return join(plain::force_cross(b, g), -plain::force_cross(a, g));
  };
  add_to(evaluate<kBilinear>(gradients, a, b, g), adj_a, adj_b);
}
template <class S>
ADJUDGE_MATH void adj_spatial_cross_dual(S a, S b, S& adj_a, S& adj_b, S g) {
  const auto gradients = [](auto a, auto b, auto g) {
    return join(-plain::force_cross(g, b), -plain::motion_cross(a, g));
  };
  add_to(evaluate<kBilinear>(gradients, a, b, g), adj_a, adj_b);
}

template <class T>
ADJUDGE_MATH Mat<T, 6, 6> spatial_adjoint(Mat<T, 3, 3> r, Mat<T, 3, 3> s) {
  return build_matrix<T, 6, 6>([&](int i, int j) {
    return i < 3 ? (j < 3 ? r(i, j) : T{}) : j < 3 ? s(i - 3, j) : r(i - 3, j - 3);
  });
}
template <class M, class Large>
ADJUDGE_MATH void adj_spatial_adjoint(M, M, M& adj_r, M& adj_s, Large g) {
  using T = ScalarOf<M>;
  adj_r += build_matrix<T, 3, 3>([&](int i, int j) { return g(i, j) + g(i + 3, j + 3); });
  adj_s += build_matrix<T, 3, 3>([&](int i, int j) { return g(i + 3, j); });
}

template <class T>
ADJUDGE_MATH Vec<T, 3> velocity_at_point(Vec<T, 6> qd, Vec<T, 3> r) {
  return evaluate<kBilinear>(
      [](auto qd, auto r) { return spatial_bottom(qd) + plain::cross(spatial_top(qd), r); }, qd, r);
}
template <class S, class V>
ADJUDGE_MATH void adj_velocity_at_point(S qd, V r, S& adj_qd, V& adj_r, V g) {
  const auto gradients = [](auto qd, auto r, auto g) {
    return join(plain::cross(r, g), g, plain::cross(g, spatial_top(qd)));
  };
  add_to(evaluate<kBilinear>(gradients, qd, r, g), adj_qd, adj_r);
}

template <class T>
ADJUDGE_MATH Vec<T, 6> transform_twist(Transform<T> t, Vec<T, 6> x) {
  const auto moved = [](auto t, auto x) {
    const auto spin = plain::rotate(plain::rotation(t), spatial_top(x));
    return join(spin, plain::rotate(plain::rotation(t), spatial_bottom(x)) +
                          plain::cross(plain::head(t), spin));
  };
  return evaluate<4>(moved, t, x);
}
template <class X, class S>
ADJUDGE_MATH void adj_transform_twist(X t, S x, X& adj_t, S& adj_x, S g) {
  const auto gradients = [](auto t, auto x, auto g) {
    using namespace plain;
    const auto q = rotation(t);
    const auto g_linear = spatial_bottom(g);
    const auto g_spin = spatial_top(g) + plain::cross(g_linear, head(t));
    return join(plain::cross(rotate(q, spatial_top(x)), g_linear),
                rotate_gradient(q, spatial_top(x), g_spin) +
                    rotate_gradient(q, spatial_bottom(x), g_linear),
                rotate(conjugate(q), g_spin), rotate(conjugate(q), g_linear));
  };
  add_to(evaluate<4>(gradients, t, x, g), adj_t, adj_x);
}

template <class T>
ADJUDGE_MATH Vec<T, 6> transform_wrench(Transform<T> t, Vec<T, 6> x) {
  return swap_halves(transform_twist(t, swap_halves(x)));
}
template <class X, class S>
ADJUDGE_MATH void adj_transform_wrench(X t, S x, X& adj_t, S& adj_x, S g) {
  S adj_swapped = swap_halves(adj_x);
  adj_transform_twist(t, swap_halves(x), adj_t, adj_swapped, swap_halves(g));
  adj_x = swap_halves(adj_swapped);
}

}  // namespace adjudge::kernels::math
