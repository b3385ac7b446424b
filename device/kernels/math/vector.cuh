// The builtins of vectors. Those that make sense for a quaternion take one too.
#pragma once

#include "plain.cuh"
#include "selection.cuh"

namespace adjudge::kernels::math {

// clang-format off
template <class... T> ADJUDGE_MATH auto vector(T... components) { return join(components...); }
template <class T> ADJUDGE_MATH void adj_vector(T, T, T& x, T& y, Vec<T, 2> g) { add_to(g, x, y); }
template <class T> ADJUDGE_MATH void adj_vector(T, T, T, T& x, T& y, T& z, Vec<T, 3> g) { add_to(g, x, y, z); }
template <class T> ADJUDGE_MATH void adj_vector(T, T, T, T, T& x, T& y, T& z, T& w, Vec<T, 4> g) { add_to(g, x, y, z, w); }
// clang-format on

template <class X>
ADJUDGE_MATH ScalarOf<X> dot(X a, X b) {
  return evaluate<kBilinear>([](auto a, auto b) { return plain::dot(a, b); }, a, b);
}
template <class X>
ADJUDGE_MATH void adj_dot(X a, X b, X& adj_a, X& adj_b, ScalarOf<X> g) {
  adj_a += b * g;
  adj_b += a * g;
}

template <class T>
ADJUDGE_MATH Vec<T, 3> cross(Vec<T, 3> a, Vec<T, 3> b) {
  return evaluate<kBilinear>([](auto a, auto b) { return plain::cross(a, b); }, a, b);
}
template <class X>
ADJUDGE_MATH void adj_cross(X a, X b, X& adj_a, X& adj_b, X g) {
  const auto gradients = [](auto a, auto b, auto g) {
    return join(plain::cross(b, g), plain::cross(g, a));
  };
  add_to(evaluate<kBilinear>(gradients, a, b, g), adj_a, adj_b);
}

template <class X>
ADJUDGE_MATH ScalarOf<X> length_sq(X a) {
  return evaluate<kBilinear>([](auto a) { return plain::dot(a, a); }, a);
}
template <class X>
ADJUDGE_MATH void adj_length_sq(X a, X& adj_a, ScalarOf<X> g) {
  adj_a += evaluate<kBilinear>([](auto a, auto g) { return a * (2 * g); }, a, g);
}

template <class X>
ADJUDGE_MATH ScalarOf<X> length(X a) {
  return evaluate<3>([](auto a) { return plain::length(a); }, a);
}
template <class X>
ADJUDGE_MATH void adj_length(X a, X& adj_a, ScalarOf<X> g) {
  adj_a += evaluate<3>([](auto a, auto g) { return plain::direction(a) * g; }, a, g);
}

/// A zero vector stays zero, and a zero quaternion becomes the identity.
template <class X>
ADJUDGE_MATH X normalize(X a) {
  if constexpr (kSameType<X, Quat<ScalarOf<X>>>) {
    if (a == X{}) return quat_identity<ScalarOf<X>>();
  }
  return evaluate<3>([](auto a) { return plain::direction(a); }, a);
}
template <class X>
ADJUDGE_MATH void adj_normalize(X a, X& adj_a, X g) {
  adj_a += evaluate<6, kHalvesFit>(
      [](auto a, auto g) { return plain::direction_gradient(a, plain::length(a), g); }, a, g);
}

template <class X>
ADJUDGE_MATH ScalarOf<X> norm_l1(X v) {
  return ScalarOf<X>(plain::sum(math::abs(widen(v))));
}
template <class X>
ADJUDGE_MATH void adj_norm_l1(X v, X& adj_v, ScalarOf<X> g) {
  adj_abs(v, adj_v, filled<X>(g));
}

template <class X>
ADJUDGE_MATH ScalarOf<X> norm_l2(X v) {
  return length(v);
}
template <class X>
ADJUDGE_MATH void adj_norm_l2(X v, X& adj_v, ScalarOf<X> g) {
  adj_length(v, adj_v, g);
}

template <class X>
ADJUDGE_MATH ScalarOf<X> norm_huber(X v, ScalarOf<X> delta) {
  const auto norm = [](auto v, auto delta) {
    const auto square = plain::dot(v, v);
    return square <= delta * delta ? square / 2 : delta * (plain::sqrt(square) - delta / 2);
  };
  return evaluate<3>(norm, v, delta);
}
template <class X, class T>
ADJUDGE_MATH void adj_norm_huber(X v, T delta, X& adj_v, T& adj_delta, T g) {
  const auto gradients = [](auto v, auto delta, auto g) {
    if (plain::dot(v, v) <= delta * delta) return join(v * g, decltype(g)(0));
    return join(v * (g * delta / plain::length(v)), g * (plain::length(v) - delta));
  };
  add_to(evaluate<4>(gradients, v, delta, g), adj_v, adj_delta);
}

namespace plain {

/// delta * sqrt(1 + |v|^2 / delta^2)
template <class X, class W>
ADJUDGE_MATH W pseudo_huber(const X& v, W delta) {
  const W size = plain::length(join(v, delta));
  return delta < 0 ? -size : size;
}

}  // namespace plain

template <class X>
ADJUDGE_MATH ScalarOf<X> norm_pseudo_huber(X v, ScalarOf<X> delta) {
  return evaluate<3>([](auto v, auto delta) { return plain::pseudo_huber(v, delta); }, v, delta);
}
template <class X, class T>
ADJUDGE_MATH void adj_norm_pseudo_huber(X v, T delta, X& adj_v, T& adj_delta, T g) {
  const auto gradients = [](auto v, auto delta, auto g) {
    return join(v, delta) * (g / plain::pseudo_huber(v, delta));
  };
  add_to(evaluate<3>(gradients, v, delta, g), adj_v, adj_delta);
}

template <class X>
ADJUDGE_MATH X smooth_normalize(X v, ScalarOf<X> delta) {
  return evaluate<3>([](auto v, auto delta) { return v * (1 / plain::pseudo_huber(v, delta)); }, v,
                     delta);
}
template <class X, class T>
ADJUDGE_MATH void adj_smooth_normalize(X v, T delta, X& adj_v, T& adj_delta, X g) {
  const auto gradients = [](auto v, auto delta, auto g) {
    return plain::direction_gradient(join(v, delta), plain::pseudo_huber(v, delta),
                                     join(g, decltype(delta)(0)));
  };
  add_to(evaluate<6, kHalvesFit>(gradients, v, delta, g), adj_v, adj_delta);
}

}  // namespace adjudge::kernels::math
