// The closest and the furthest point of a mesh.
#pragma once

#include "bvh.cuh"

namespace adjudge::kernels::mesh {

/// A miss is all zeros.
struct PointHit {
  bool result;
  float sign;  ///< -1 inside, 1 outside, and 0 where it is not asked for.
  int face;
  float u, v;
};

struct Foot {
  Vec3 weights;  ///< Of the corners.
  float squared_distance;
};

/// Exactly 0 for the corners that have no part in the hit.
ADJUDGE_TASK Vec3 weights_of(const PointHit& hit) { return {hit.u, hit.v, 1 - hit.v - hit.u}; }

ADJUDGE_TASK bool is_sliver(const Mesh& mesh, int face) {
  return mesh.corners[3LL * face].handicap != 0;
}

/// a - s b, with one rounding.
ADJUDGE_TASK Vec3 less(const Vec3& a, float s, const Vec3& b) {
  return math::build<Vec3>([&](int i) { return fmaf(-s, b[i], a[i]); });
}

ADJUDGE_TASK Foot closest_on_triangle(const Triangle& t, const Vec3& point) {
  const Vec3 ab = t[1] - t[0];
  const Vec3 ac = t[2] - t[0];
  const Vec3 ap = point - t[0];
  const Vec3 normal = cross(ab, ac);
  // Taking v from what w leaves keeps w's error from moving the foot along a thin triangle.
  const float w = dot(normal, cross(ab, ap)) / dot(normal, normal);
  const Vec3 rest = less(ap, w, ac);
  const float v = dot(rest, ab) / dot(ab, ab);
  const float u = 1 - v - w;
  const Vec3 height = less(rest, v, ab);
  if (least(Vec3{u, v, w}) > 0) return {{u, v, w}, dot(height, height)};

  Foot best{};
  math::for_each<Triangle>([&](int k) {
    // Two edges start at the first corner, whose differences are at hand.
    const int from = k == 1 ? 1 : 0;
    const int to = k == 0 ? 1 : 2;
    const Vec3 edge = t[to] - t[from];
    const Vec3 to_point = point - t[from];
    const float s = saturate(dot(to_point, edge) / dot(edge, edge));
    const Vec3 gap = less(to_point, s, edge);
    Foot foot{{}, dot(gap, gap)};
    foot.weights[from] = 1 - s;
    foot.weights[to] = s;
    if (k == 0 || foot.squared_distance < best.squared_distance) best = foot;
  });
  return best;
}

ADJUDGE_TASK float squared_distance_to_box(const Vec3& point, const Vec3& lower,
                                           const Vec3& upper) {
  const Vec3 out = math::build<Vec3>(
      [&](int i) { return fminf(fmaxf(point[i], lower[i]), upper[i]) - point[i]; });
  return out[0] * out[0] + out[1] * out[1] + out[2] * out[2];
}

/// A face whose distance is computed as at most `distance` has a box nearer than this, squared.
ADJUDGE_TASK float squared_reach(const Mesh& mesh, float distance) {
  const float margin = 0x1p-18F * mesh.extent;
  const float reach = fmaf(distance, 1 + 0x1p-18F, margin);
  return reach * reach;
}

/// Orders faces by distance, and then by number. A NaN comes last.
ADJUDGE_TASK unsigned long long rank_of(float squared_distance, unsigned face) {
  const unsigned long long bits = program::same_bits<unsigned>(squared_distance);
  return bits << 32 | face;
}

/// Of faces that are computed to be as near, the first wins. So the tree has no say in the answer.
ADJUDGE_TASK PointHit mesh_query_point_no_sign(const Mesh& mesh, const Vec3& point,
                                               float max_dist) {
  const unsigned long long none = rank_of(max_dist * max_dist, 0);
  unsigned long long best = none;
  Vec3 weights{};
  float limit = squared_reach(mesh, fabsf(max_dist));
  nearest_first(
      mesh.bvh, -1, limit,
      [&](const Vec3& lower, const Vec3& upper) {
        return squared_distance_to_box(point, lower, upper);
      },
      [&](int face) {
        // One load brings the first corner and its handicap.
        const Corner* corners = mesh.corners + 3LL * face;
        const Corner first = corners[0];
        const Foot foot = closest_on_triangle(
            {position_of(first), position_of(corners[1]), position_of(corners[2])}, point);
        const unsigned long long rank = rank_of(foot.squared_distance + first.handicap, face);
        if (rank >= best) return;
        best = rank;
        limit = squared_reach(mesh, sqrtf(foot.squared_distance));
        weights = foot.weights;
      });
  return {best != none, 0, static_cast<int>(best & 0xffffffff), weights[0], weights[1]};
}

/// For every query of the closest point, with or without a sign.
ADJUDGE_TASK void adj_mesh_query_point(const Mesh& mesh, const Vec3& point, const PointHit& hit,
                                       Vec3& adj_point, float g_u, float g_v) {
  if (!hit.result) return;
  const Triangle t = triangle_of(mesh, hit.face);
  const Vec3 w = weights_of(hit);
  // How each weight follows the point. At a corner none does.
  Triangle slopes{};
  if (least(w) > 0) {
    const Vec3 normal = area_normal(t);
    const Vec3 scaled = normal * (1 / dot(normal, normal));
    slopes = math::build<Triangle>(
        [&](int k) { return cross(scaled, t[(k + 2) % 3] - t[(k + 1) % 3]); });
  } else {
    math::for_each<Triangle>([&](int k) {
      if (w[k] == 0 || w[(k + 1) % 3] == 0) return;
      const Vec3 edge = t[(k + 1) % 3] - t[k];
      slopes[(k + 1) % 3] = edge * (1 / dot(edge, edge));
      slopes[k] = -slopes[(k + 1) % 3];
    });
  }
  const Vec3 g = slopes[0] * g_u + slopes[1] * g_v;
  adj_point += g;
  if (mesh.adj_points == nullptr) return;
  // A corner drags the foot along, and also tilts the face or the edge under the point.
  const Vec3 height = point - t[0] - (t[1] - t[0]) * w[1] - (t[2] - t[0]) * w[2];
  scatter(mesh, mesh.adj_points, hit.face,
          math::build<Triangle>([&](int k) { return height * dot(slopes[k], g) - g * w[k]; }));
}

/// It is a corner, so its weights have no gradient.
ADJUDGE_TASK PointHit mesh_query_furthest_point_no_sign(const Mesh& mesh, const Vec3& point,
                                                        float min_dist) {
  PointHit hit{};
  float limit = -min_dist * min_dist;
  nearest_first(
      mesh.bvh, -1, limit,
      [&](const Vec3& lower, const Vec3& upper) {
        const Vec3 reach = math::build<Vec3>(
            [&](int i) { return fmaxf(point[i] - lower[i], upper[i] - point[i]); });
        return -dot(reach, reach);
      },
      [&](int face) {
        const Triangle t = triangle_of(mesh, face);
        if (is_sliver(mesh, face)) return;
        math::for_each<Triangle>([&](int k) {
          const float key = -dot(t[k] - point, t[k] - point);
          if (!(key < limit)) return;
          limit = key;
          hit = {true, 0, face, k == 0 ? 1.0F : 0.0F, k == 1 ? 1.0F : 0.0F};
        });
      });
  return hit;
}

}  // namespace adjudge::kernels::mesh
