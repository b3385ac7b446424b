// The closest point, with four ways to tell inside from outside.
#pragma once

#include "points.cuh"
#include "rays.cuh"

namespace adjudge::kernels::mesh {

/// The closest point, and on a hit the sign that `is_inside(hit)` says.
template <class IsInside>
ADJUDGE_TASK PointHit with_sign(const Mesh& mesh, const Vec3& point, float max_dist,
                                IsInside is_inside) {
  PointHit hit = mesh_query_point_no_sign(mesh, point, max_dist);
  if (hit.result) hit.sign = is_inside(hit) ? -1.0F : 1.0F;
  return hit;
}

/// Inside if rays along two of the axes first hit the back of a face.
ADJUDGE_TASK PointHit mesh_query_point(const Mesh& mesh, const Vec3& point, float max_dist) {
  return with_sign(mesh, point, max_dist, [&](const PointHit&) {
    int lead = 0;
    // The third ray only breaks a tie.
    for (Vec3 axis{1, 0, 0}; axis[2] == 0 || lead == 0; axis = {axis[2], axis[0], axis[1]}) {
      lead += mesh_query_ray(mesh, point, axis, infinity()).sign < 0 ? 1 : -1;
      if (axis[2] != 0) break;
    }
    return lead > 0;
  });
}

/// Inside if at least half of some rays near (1, 1, 1) cross an odd number of faces.
ADJUDGE_TASK PointHit mesh_query_point_sign_parity(const Mesh& mesh, const Vec3& point,
                                                   float max_dist, int n_sample = 1,
                                                   float perturbation_scale = 0.1F) {
  return with_sign(mesh, point, max_dist, [&](const PointHit&) {
    constexpr int kSeed = 42;  // Warp's.
    unsigned state = kSeed;
    const auto uniform = [&state] {
      state = state * 747796405U + 2891336453U;
      state = (state ^ (state >> ((state >> 28) + 4))) * 277803737U;
      return static_cast<float>((state ^= state >> 22) >> 8) * 0x1p-24F;
    };
    uniform();
    int odd = 0;
    for (int sample = 0; sample < n_sample; ++sample) {
      const Vec3 dir =
          math::build<Vec3>([&](int) { return 1 + perturbation_scale * (2 * uniform() - 1); });
      odd += mesh_query_ray_count_intersections(mesh, point, dir) & 1;
    }
    return 2 * odd >= n_sample;
  });
}

/// A face's unit normal, times its angle around a place on its rim.
ADJUDGE_TASK Vec3 angle_weighted_normal(const Triangle& t, const Vec3& at, float squared_radius) {
  const Vec3 normal = area_normal(t);
  const float area = sqrtf(dot(normal, normal));
  float cosine = -infinity();  // Times the lengths of both edges, as `area` is the sine.
  math::for_each<Triangle>([&](int k) {
    if (dot(t[k] - at, t[k] - at) < squared_radius)
      cosine = dot(t[(k + 1) % 3] - t[k], t[(k + 2) % 3] - t[k]);
  });
  return normal * (atan2f(area, cosine) / area);
}

/// By the pseudonormal of Baerentzen and Aanaes (2005). The faces within `epsilon` average edge
/// lengths of the closest point take part.
ADJUDGE_TASK PointHit mesh_query_point_sign_normal(const Mesh& mesh, const Vec3& point,
                                                   float max_dist, float epsilon = 1e-3F) {
  return with_sign(mesh, point, max_dist, [&](const PointHit& hit) {
    const Triangle own = triangle_of(mesh, hit.face);
    const Vec3 w = closest_on_triangle(own, point).weights;
    const Vec3 foot = own[0] + (own[1] - own[0]) * w[1] + (own[2] - own[0]) * w[2];
    if (w[0] > 0 && w[1] > 0 && w[2] > 0) return dot(area_normal(own), point - foot) < 0;

    const float radius = epsilon * mesh.average_edge_length;
    const float squared_radius = radius * radius;
    const auto is_near = [&](const Vec3& lower, const Vec3& upper) {
      return squared_distance_to_box(foot, lower, upper) < squared_radius;
    };
    Vec3 normal = angle_weighted_normal(own, foot, squared_radius);
    Cursor cursor = begin(mesh.bvh);
    for (int face; (face = next(mesh.bvh, cursor, is_near)) >= 0;) {
      const Triangle t = triangle_of(mesh, face);
      if (face != hit.face && closest_on_triangle(t, foot).squared_distance < squared_radius &&
          !is_sliver(t))
        normal += angle_weighted_normal(t, foot, squared_radius);
    }
    return dot(normal, point - foot) < 0;
  });
}

/// Which way the edge from a to b passes the z axis, which is moved a little along x and far less
/// along y so that nothing lies on it. It is 0 only for an edge along z.
ADJUDGE_TASK float side(const Vec3& a, const Vec3& b) {
  const float exact = turn(a, b);
  return exact != 0 ? exact : a[1] != b[1] ? a[1] - b[1] : b[0] - a[0];
}

/// Half the solid angle at the origin of a curtain that hangs from an edge, down the z axis.
ADJUDGE_TASK float curtain_angle(const Vec3& a, const Vec3& b) {
  // x, y and |p| - z, whose ratios are the stereographic projection from straight above.
  const auto projected = [](const Vec3& p) {
    const float flat = p[0] * p[0] + p[1] * p[1];
    const float sum = sqrtf(flat + p[2] * p[2]) + fabsf(p[2]);
    if (p[2] <= 0) return Vec3{p[0], p[1], sum};
    return flat == 0 ? Vec3{-1, 0, 0} : Vec3{p[0], p[1], flat / sum};
  };
  const Vec3 from = projected(a);
  const Vec3 to = projected(b);
  return atan2f(copysignf(turn(from, to), side(a, b)), dot(from, to));
}

/// Curtains on its rim close a mesh, and a ray upward misses them. So its signed count of
/// crossings, less the curtains' share, is the generalized winding number, with no approximation.
ADJUDGE_TASK float winding_number(const Mesh& mesh, const Vec3& point) {
  const auto is_above = [&](const Vec3& lower, const Vec3& upper) {
    return lower[0] <= point[0] && point[0] < upper[0] && lower[1] <= point[1] &&
           point[1] < upper[1] && point[2] < upper[2];
  };
  float crossings = 0;
  Cursor cursor = begin(mesh.bvh);
  for (int face; (face = next(mesh.bvh, cursor, is_above)) >= 0;) {
    const Triangle t = triangle_of(mesh, face) - math::filled<Triangle>(point);
    const float way = copysignf(1, side(t[0], t[1]));
    if (way * side(t[1], t[2]) > 0 && way * side(t[2], t[0]) > 0 &&
        way * dot(edge_functions(t), heights(t)) < 0)
      crossings += way;
  }
  constexpr float kTurn = 6.28318531F;
  float curtains = 0;
  for (const Corner* end = mesh.rim; end != mesh.rim + 2LL * mesh.rim_edges; end += 2)
    curtains += curtain_angle(position_of(end[0]) - point, position_of(end[1]) - point);
  return crossings - curtains * (1 / kTurn);
}

/// It is exact, so it has no use for Warp's `accuracy`.
ADJUDGE_TASK PointHit mesh_query_point_sign_winding_number(const Mesh& mesh, const Vec3& point,
                                                           float max_dist, float /*accuracy*/ = 2,
                                                           float threshold = 0.5F) {
  return with_sign(mesh, point, max_dist,
                   [&](const PointHit&) { return winding_number(mesh, point) > threshold; });
}

}  // namespace adjudge::kernels::mesh
