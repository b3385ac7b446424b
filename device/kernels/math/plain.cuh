// Formulas that several builtins share. They take any number type, and leave range to `evaluate`.
#pragma once

#include "range.cuh"

namespace adjudge::kernels::math::plain {

template <class X>
ADJUDGE_MATH ScalarOf<X> sum(const X& x) {
  ScalarOf<X> total = component(x, 0);
  for_each<X>([&](int i) { total = i == 0 ? total : total + component(x, i); });
  return total;
}

template <class X>
ADJUDGE_MATH X times(const X& a, const X& b) {
  return build<X>([&](int i) { return component(a, i) * component(b, i); });
}

template <class X>
ADJUDGE_MATH X over(const X& a, const X& b) {
  return build<X>([&](int i) { return component(a, i) / component(b, i); });
}

template <class X>
ADJUDGE_MATH ScalarOf<X> dot(const X& a, const X& b) {
  return plain::sum(plain::times(a, b));
}

template <class W>
ADJUDGE_MATH Vec<W, 3> cross(const Vec<W, 3>& a, const Vec<W, 3>& b) {
  return {W(a[1] * b[2] - a[2] * b[1]), W(a[2] * b[0] - a[0] * b[2]), W(a[0] * b[1] - a[1] * b[0])};
}

template <class X>
ADJUDGE_MATH ScalarOf<X> length(const X& a) {
  return plain::sqrt(plain::dot(a, a));
}

/// 1 / x, or 0 at 0: where a length is zero, so are a direction and its gradient.
template <class W>
ADJUDGE_MATH W reciprocal(W x) {
  return x == 0 ? W(0) : 1 / x;
}

template <class X>
ADJUDGE_MATH X direction(const X& a) {
  return a * plain::reciprocal(plain::length(a));
}

/// The gradient by `a` of a / size, where size^2 is |a|^2 plus a constant.
template <class X>
ADJUDGE_MATH X direction_gradient(const X& a, ScalarOf<X> size, const X& g) {
  const auto scale = plain::reciprocal(size);
  const X unit = a * scale;
  return (g - unit * plain::dot(unit, g)) * scale;
}

/// atan2(y, x) where neither is negative, in half the instructions.
template <class W>
ADJUDGE_MATH W acute_angle(W y, W x) {
  return y == 0 ? y : plain::atan(y / x);
}

/// The gradient of atan2(y, x), by y and then by x.
template <class W>
ADJUDGE_MATH Vec<W, 2> angle_gradient(W y, W x, W g) {
  return Vec<W, 2>{x, -y} * (g * plain::reciprocal(x * x + y * y));
}

/// The gradient of asin(x), which is flat from 1 on.
template <class W>
ADJUDGE_MATH W asin_gradient(W x, W g) {
  return plain::abs(x) < 1 ? g / plain::sqrt((1 - x) * (1 + x)) : W(0);
}

/// `x` within [-1, 1]. A NaN stays one.
template <class W>
ADJUDGE_MATH W within_one(W x) {
  return x < -1 ? W(-1) : 1 < x ? W(1) : x;
}

template <class W, int R, int C>
ADJUDGE_MATH Mat<W, C, R> transpose(const Mat<W, R, C>& a) {
  return build_matrix<W, C, R>([&](int i, int j) { return a(j, i); });
}

template <class W, int R, int C>
ADJUDGE_MATH Mat<W, R, C> outer(const Vec<W, R>& a, const Vec<W, C>& b) {
  return build_matrix<W, R, C>([&](int i, int j) { return a[i] * b[j]; });
}

template <class W, int R, int C>
ADJUDGE_MATH Vec<W, R> product(const Mat<W, R, C>& a, const Vec<W, C>& b) {
  return build<Vec<W, R>>([&](int i) { return plain::dot(row(a, i), b); });
}

template <class W, int R, int K, int C>
ADJUDGE_MATH Mat<W, R, C> product(const Mat<W, R, K>& a, const Mat<W, K, C>& b) {
  return build_matrix<W, R, C>([&](int i, int j) { return plain::dot(row(a, i), column(b, j)); });
}

/// The vector part of a quaternion, the translation of a transform, or the top of a spatial vector.
template <class X>
ADJUDGE_MATH Vec<ScalarOf<X>, 3> head(const X& x) {
  return {x[0], x[1], x[2]};
}

template <class W>
ADJUDGE_MATH Quat<W> quat(const Vec<W, 3>& v, W w) {
  return {v[0], v[1], v[2], w};
}

template <class W>
ADJUDGE_MATH Quat<W> conjugate(const Quat<W>& q) {
  return {-q[0], -q[1], -q[2], q[3]};
}

template <class W>
ADJUDGE_MATH Quat<W> product(const Quat<W>& a, const Quat<W>& b) {
  return quat(head(b) * a[3] + head(a) * b[3] + plain::cross(head(a), head(b)),
              a[3] * b[3] - plain::dot(head(a), head(b)));
}

template <class W>
ADJUDGE_MATH Vec<W, 3> rotate(const Quat<W>& q, const Vec<W, 3>& v) {
  const Vec<W, 3> u = head(q);
  return v * (2 * q[3] * q[3] - 1) + u * (2 * plain::dot(u, v)) + plain::cross(u, v) * (2 * q[3]);
}

/// The gradient of rotate(q, v) by q. That by v is `g` rotated back.
template <class W>
ADJUDGE_MATH Quat<W> rotate_gradient(const Quat<W>& q, const Vec<W, 3>& v, const Vec<W, 3>& g) {
  const Vec<W, 3> u = head(q);
  const Vec<W, 3> torque = plain::cross(v, g);
  return quat(g * plain::dot(u, v) + v * plain::dot(u, g) + torque * q[3],
              2 * q[3] * plain::dot(v, g) + plain::dot(u, torque)) *
         2;
}

}  // namespace adjudge::kernels::math::plain
