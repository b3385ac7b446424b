// Two segments, or two triangles.
#pragma once

#include "surface.cuh"

namespace adjudge::kernels::mesh {

/// The closest points of two segments, at s and t along them.
struct Approach {
  Vec3 first, second;  ///< Each from its start to its end.
  float s, t;
  Vec3 gap;  ///< From the second's point to the first's.

  ADJUDGE_TASK Approach(const Vec3& p1, const Vec3& q1, const Vec3& p2, const Vec3& q2,
                        float epsilon)
      : first(q1 - p1), second(q2 - p2) {
    const auto inverse = [&](float squared) { return squared > epsilon ? 1 / squared : 0; };
    const float by_first = inverse(dot(first, first));
    const float by_second = inverse(dot(second, second));
    const Vec3 starts = p1 - p2;
    const Vec3 normal = cross(first, second);
    // Parallel lines give a NaN, and so 0.
    s = by_first > 0 ? saturate(dot(normal, cross(second, starts)) / dot(normal, normal)) : 0;
    t = saturate(dot(starts + first * s, second) * by_second);
    if (t == 0 || t == 1) s = saturate(dot(second * t - starts, first) * by_first);
    gap = starts + first * s - second * t;
  }
};

/// s, t and the distance. A segment whose squared length is at most `epsilon` is its start.
ADJUDGE_TASK Vec3 closest_point_edge_edge(const Vec3& p1, const Vec3& q1, const Vec3& p2,
                                          const Vec3& q2, float epsilon) {
  const Approach at(p1, q1, p2, q2, epsilon);
  return {at.s, at.t, sqrtf(dot(at.gap, at.gap))};
}

ADJUDGE_TASK void adj_closest_point_edge_edge(const Vec3& p1, const Vec3& q1, const Vec3& p2,
                                              const Vec3& q2, float epsilon, Vec3& adj_p1,
                                              Vec3& adj_q1, Vec3& adj_p2, Vec3& adj_q2,
                                              const Vec3& g) {
  const Approach at(p1, q1, p2, q2, epsilon);
  // The gap is at right angles to each segment that it meets between the ends. These are the
  // multipliers of those two conditions.
  const bool slides_first = at.s > 0 && at.s < 1;
  const bool slides_second = at.t > 0 && at.t < 1;
  const float a = dot(at.first, at.first);
  const float b = dot(at.first, at.second);
  const float e = dot(at.second, at.second);
  float on_first = slides_first ? g[0] / a : 0;
  float on_second = slides_second ? g[1] / e : 0;
  if (slides_first && slides_second) {
    const Vec3 normal = cross(at.first, at.second);
    on_first = (e * g[0] + b * g[1]) / dot(normal, normal);
    on_second = (b * g[0] + a * g[1]) / dot(normal, normal);
  }
  const Vec3 by_gap =
      at.gap * (g[2] * inverse_length(at.gap)) - at.first * on_first + at.second * on_second;
  const Vec3 by_first = by_gap * at.s - at.gap * on_first;
  const Vec3 by_second = at.gap * on_second - by_gap * at.t;
  adj_p1 += by_gap - by_first;
  adj_q1 += by_first;
  adj_p2 -= by_gap + by_second;
  adj_q2 += by_second;
}

template <class T>
using Flat = Vec<Vec<T, 2>, 3>;

/// Positive if `p` is to the left of the line from a to b.
template <class T>
ADJUDGE_TASK T left_of(const Vec<T, 2>& a, const Vec<T, 2>& b, const Vec<T, 2>& p) {
  return (b[0] - a[0]) * (p[1] - a[1]) - (b[1] - a[1]) * (p[0] - a[0]);
}

/// Whether a counterclockwise triangle meets the first edge of `path`, or all that its three
/// enclose.
template <class T>
ADJUDGE_TASK bool meets(const Flat<T>& triangle, Flat<T> path, int edges) {
  int turns = 0;
  ADJUDGE_ROLLED
  for (; edges > 0; --edges) {
    const auto sides =
        math::build<Vec<T, 3>>([&](int k) { return left_of(path[0], path[1], triangle[k]); });
    const auto inside = math::build<Vec<T, 3>>([&](int k) {
      const Vec<T, 2> end = triangle[(k + 1) % 3];
      return fmax(left_of(triangle[k], end, path[0]), left_of(triangle[k], end, path[1]));
    });
    if (least(sides) <= 0 && greatest(sides) >= 0 && least(inside) >= 0) return true;
    turns += sides[0] > 0 ? 1 : -1;
    path = {path[1], path[2], path[0]};
  }
  return turns == 3 || turns == -3;
}

/// Cuts the second triangle with the plane of the first, and tests what is left within that plane.
template <class T>
ADJUDGE_TASK int intersect_tri_tri(const Vec<T, 3>& v0, const Vec<T, 3>& v1, const Vec<T, 3>& v2,
                                   const Vec<T, 3>& u0, const Vec<T, 3>& u1, const Vec<T, 3>& u2) {
  const Vec<T, 3> normal = cross(v1 - v0, v2 - v0);
  const Vec<T, 3> height{dot(normal, u0 - v0), dot(normal, u1 - v0), dot(normal, u2 - v0)};
  if (least(height) > 0 || greatest(height) < 0) return 0;

  const T steepest = largest_size(normal);
  const bool drops_x = fabs(normal[0]) == steepest;
  const bool drops_y = !drops_x && fabs(normal[1]) == steepest;
  const auto flat = [&](const Vec<T, 3>& p) {
    return Vec<T, 2>{drops_x ? p[2] : p[0], drops_y ? p[2] : p[1]};
  };
  Flat<T> first{Vec<T, 2>{}, flat(v1 - v0), flat(v2 - v0)};
  if (left_of(first[0], first[1], first[2]) < 0) first = {first[0], first[2], first[1]};
  const Flat<T> second{flat(u0 - v0), flat(u1 - v0), flat(u2 - v0)};

  // Each edge may give its start or its crossing. Three do only if all lies in the plane.
  Flat<T> cut = second;
  int points = 0;
  math::for_each<Flat<T>>([&](int k) {
    const T from = height[k];
    const T to = height[(k + 1) % 3];
    if (!(from == 0 || (fmin(from, to) < 0 && fmax(from, to) > 0))) return;
    const Vec<T, 2> point =
        second[k] + (second[(k + 1) % 3] - second[k]) * (from == 0 ? 0 : from / (from - to));
    cut = {point, points++ == 0 ? point : cut[0], cut[1]};
  });
  return meets(first, cut, points == 3 ? 3 : 1) ? 1 : 0;
}

}  // namespace adjudge::kernels::mesh
