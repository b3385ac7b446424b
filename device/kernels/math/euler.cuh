// Between quaternions and angles about three axes. An axis is 0, 1 or 2, for x, y or z.
#pragma once

#include "quaternion.cuh"

namespace adjudge::kernels::math {

namespace plain {

/// Component `i` of the first three. Selecting, unlike indexing, keeps `x` in registers.
template <class X>
ADJUDGE_MATH ScalarOf<X> pick(const X& x, int i) {
  return i == 0 ? x[0] : i == 1 ? x[1] : x[2];
}

/// The vector with `first` on axis i, `second` on axis j, and `third` on the other.
template <class W>
ADJUDGE_MATH Vec<W, 3> place(int i, W first, int j, W second, W third) {
  return build<Vec<W, 3>>([&](int axis) { return axis == i ? first : axis == j ? second : third; });
}

/// The product of `q` and the unit quaternion of an axis: the axis comes first if `kLeft`.
template <bool kLeft, class W>
ADJUDGE_MATH Quat<W> times_axis(const Quat<W>& q, int axis) {
  const Vec<W, 3> v = kLeft ? head(q) : -head(q);
  return axis == 0   ? Quat<W>{q[3], -v[2], v[1], -q[0]}
         : axis == 1 ? Quat<W>{v[2], q[3], -v[0], -q[1]}
                     : Quat<W>{-v[1], v[0], q[3], -q[2]};
}

/// Rotations about three axes in turn, from the sines and cosines of their half angles.
template <class W>
ADJUDGE_MATH Quat<W> turns(const Vec<int, 3>& axes, const Vec<W, 3>& sines,
                           const Vec<W, 3>& cosines) {
  Quat<W> q = quat(place(axes[0], sines[0], -1, W(0), W(0)), cosines[0]);
  ADJUDGE_UNROLL
  for (int n = 1; n < 3; ++n) q = q * cosines[n] + times_axis<true>(q, axes[n]) * sines[n];
  return q;
}

/// The method of Bernardes and Viollet. Half the sum and half the difference of the outer angles
/// are the directions of two plane vectors, and the middle angle is in the ratio of their lengths.
template <class W>
struct EulerPlanes {
  bool proper;  ///< The first axis is also the last.
  W parity;
  Vec<W, 2> sum;
  Vec<W, 2> difference;

  ADJUDGE_MATH EulerPlanes(const Quat<W>& q, int i, int j, int k)
      : proper(i == k),
        parity(j - i == 1 || j - i == -2 ? 1 : -1),
        sum{q[3], pick(q, i)},
        difference{pick(q, j), pick(q, 3 - i - j) * parity} {
    if (proper) return;
    const Vec<W, 2> plain_sum = sum;
    sum = {sum[0] - difference[0], sum[1] + difference[1]};
    difference = {difference[0] + plain_sum[0], difference[1] - plain_sum[1]};
  }

  ADJUDGE_MATH W middle() const {
    return 2 * acute_angle(plain::length(difference), plain::length(sum));
  }
  /// The weights of the two directions in the first angle, and in the last. In gimbal lock one
  /// direction is lost, and the first angle is 0.
  ADJUDGE_MATH Mat<W, 2, 2> weights() const {
    constexpr double kLock = 0.5e-6;  // The tangent of half the middle angle.
    const W last = proper ? W(1) : parity;
    if (plain::length(difference) <= W(kLock) * plain::length(sum)) return {0, 0, 2 * last, 0};
    if (plain::length(sum) < W(kLock) * plain::length(difference)) return {0, 0, 0, 2 * last};
    return {1, -1, last, last};
  }
};

}  // namespace plain

namespace detail {

/// Twice the sines, and the cosines, of the half angles about each of three axes.
template <class W>
struct HalfAngles {
  Vec<W, 3> chords;
  Vec<W, 3> cosines;

  ADJUDGE_MATH HalfAngles(const Vec<W, 3>& e, const Vec<int, 3>& axes) {
    for_each<Vec<W, 3>>([&](int n) {
      chords[n] = chord_of(plain::pick(e, axes[n]));
      cosines[n] = plain::cos(plain::pick(e, axes[n]) / 2);
    });
  }
};

}  // namespace detail

template <class T>
ADJUDGE_MATH Quat<T> quat_from_euler(Vec<T, 3> e, int i, int j, int k) {
  using W = WorkingOf<T>;
  const detail::HalfAngles<W> half(widen(e), {i, j, k});
  // No factor is above 1. With each one lifted, nothing that counts underflows before the end.
  constexpr W kLift = 0x1p30;
  return cast<T>(plain::turns({i, j, k}, half.chords * (kLift / 2), half.cosines * kLift) *
                 (1 / (kLift * kLift * kLift)));
}
template <class T>
ADJUDGE_MATH void adj_quat_from_euler(Vec<T, 3> e, int i, int j, int k, Vec<T, 3>& adj_e,
                                      Quat<T> g) {
  const detail::HalfAngles<WorkingOf<T>> half(widen(e), {i, j, k});
  const auto gradient = [&](auto g, auto chords, auto cosines) {
    using namespace plain;
    auto sines = chords / 2;
    const auto q = turns({i, j, k}, sines, cosines);
    const auto middle_cosine = cosines[1];
    cosines[1] = -sines[1];
    sines[1] = middle_cosine;
    decltype(sines) total{0, 0, 0};
    add_at(total, i, plain::dot(g, times_axis<false>(q, i)));
    add_at(total, j, plain::dot(g, turns({i, j, k}, sines, cosines)));
    add_at(total, k, plain::dot(g, times_axis<true>(q, k)));
    return total / 2;
  };
  adj_e += cast<T>(evaluate<4>(gradient, widen(g), half.chords, half.cosines));
}

template <class T>
ADJUDGE_MATH Quat<T> quat_rpy(T roll, T pitch, T yaw) {
  return quat_from_euler(join(roll, pitch, yaw), 0, 1, 2);
}
template <class T>
ADJUDGE_MATH void adj_quat_rpy(T roll, T pitch, T yaw, T& adj_roll, T& adj_pitch, T& adj_yaw,
                               Quat<T> g) {
  Vec<T, 3> gradient{};
  adj_quat_from_euler(join(roll, pitch, yaw), 0, 1, 2, gradient, g);
  add_to(gradient, adj_roll, adj_pitch, adj_yaw);
}

/// Each angle is at the place of its axis. Where k is i, the last is at the place that is left.
template <class T>
ADJUDGE_MATH Vec<T, 3> quat_to_euler(Quat<T> q, int i, int j, int k) {
  const auto angles = [=](auto q) {
    using W = ScalarOf<decltype(q)>;
    const plain::EulerPlanes<W> planes(q, i, j, k);
    const Vec<W, 2> outer = plain::product(
        planes.weights(), Vec<W, 2>{plain::atan2(planes.sum[1], planes.sum[0]),
                                    plain::atan2(planes.difference[1], planes.difference[0])});
    const W middle = planes.proper ? planes.middle() : planes.middle() - W(1.57079632679489661923);
    return plain::place(i, outer[0], j, middle, outer[1]);
  };
  return evaluate<4>(angles, q);
}
template <class T>
ADJUDGE_MATH void adj_quat_to_euler(Quat<T> q, int i, int j, int k, Quat<T>& adj_q, Vec<T, 3> g) {
  const auto gradient = [=](auto q, auto g) {
    using W = ScalarOf<decltype(q)>;
    using Pair = Vec<W, 2>;
    const plain::EulerPlanes<W> planes(q, i, j, k);
    const Pair g_directions = plain::product(plain::transpose(planes.weights()),
                                             Pair{plain::pick(g, i), plain::pick(g, 3 - i - j)});
    const Pair g_lengths = plain::angle_gradient(plain::length(planes.difference),
                                                 plain::length(planes.sum), 2 * plain::pick(g, j));
    const auto of_plane = [](Pair v, W g_direction, W g_length) {
      const Pair across = plain::angle_gradient(v[1], v[0], g_direction);
      return Pair{across[1], across[0]} + plain::direction(v) * g_length;
    };
    const Pair s = of_plane(planes.sum, g_directions[0], g_lengths[1]);
    const Pair d = of_plane(planes.difference, g_directions[1], g_lengths[0]);
    if (planes.proper)
      return plain::quat(plain::place(i, s[1], j, d[0], d[1] * planes.parity), s[0]);
    return plain::quat(plain::place(i, s[1] - d[1], j, d[0] - s[0], (s[1] + d[1]) * planes.parity),
                       s[0] + d[0]);
  };
  adj_q += evaluate<8>(gradient, q, g);
}

template <class T>
ADJUDGE_MATH Vec<T, 3> quat_to_rpy(Quat<T> q) {
  const auto angles = [](auto q) {
    const auto [x, y, z, w] = q.at;
    return join(plain::atan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y)),
                plain::asin(plain::within_one(2 * (w * y - z * x))),
                plain::atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z)));
  };
  return evaluate<3>(angles, q);
}
template <class T>
ADJUDGE_MATH void adj_quat_to_rpy(Quat<T> q, Quat<T>& adj_q, Vec<T, 3> g) {
  const auto gradient = [](auto q, auto g) {
    using Q = decltype(q);
    const auto [x, y, z, w] = q.at;
    const auto roll = plain::angle_gradient(2 * (w * x + y * z), 1 - 2 * (x * x + y * y), 2 * g[0]);
    const auto pitch = plain::asin_gradient(2 * (w * y - z * x), 2 * g[1]);
    const auto yaw = plain::angle_gradient(2 * (w * z + x * y), 1 - 2 * (y * y + z * z), 2 * g[2]);
    return Q{w, z, y, x} * roll[0] + Q{-z, w, -x, y} * pitch + Q{y, x, w, z} * yaw[0] -
           Q{2 * x * roll[1], 2 * y * (roll[1] + yaw[1]), 2 * z * yaw[1], 0};
  };
  adj_q += evaluate<8>(gradient, q, g);
}

}  // namespace adjudge::kernels::math
