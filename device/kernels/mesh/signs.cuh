// The closest point, with four ways to tell inside from outside.
#pragma once

#include "../random/draws.cuh"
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

ADJUDGE_TASK bool is_nowhere_above(const Vec3& a, const Vec3& b) {
  return a[0] <= b[0] && a[1] <= b[1] && a[2] <= b[2];
}

/// Calls `visit(face)` for each face whose box meets the one from `low` to `high`.
template <class Visit>
ADJUDGE_TASK void for_each_in_box(const Mesh& mesh, const Vec3& low, const Vec3& high,
                                  Visit visit) {
  const auto overlaps = [&](const Vec3& lower, const Vec3& upper) {
    // Both are tested, which costs less than a branch between them.
    const bool starts_in_time = is_nowhere_above(lower, high);
    const bool ends_in_time = is_nowhere_above(low, upper);
    return starts_in_time && ends_in_time;
  };
  Cursor cursor = begin(mesh.bvh);
  for (int face; (face = next(mesh.bvh, cursor, overlaps)) >= 0;) visit(face);
}

/// Which way the edge from a to b passes the z axis, which is moved a little along x and far less
/// along y so that nothing lies on it. It is 0 only for an edge along z.
ADJUDGE_TASK float side(const Vec3& a, const Vec3& b) {
  const float exact = turn(a, b);
  return exact != 0 ? exact : a[1] != b[1] ? a[1] - b[1] : b[0] - a[0];
}

/// A ray that runs up one axis, to an `end` at infinity.
struct AxisRay {
  int axis;
  Vec3 end;

  ADJUDGE_TASK AxisRay(int along, const Vec3& point)
      : axis(along),
        end(math::build<Vec3>([&](int i) { return i == along ? infinity() : point[i]; })) {}
};

/// Calls `visit(distance, leaves)` for each face that the ray from `point` crosses. It `leaves`
/// through the back of a face. At a shared edge or vertex it crosses just one.
template <class Visit>
ADJUDGE_TASK void cast_along(const AxisRay& ray, const Mesh& mesh, const Vec3& point, Visit visit) {
  const int axis = ray.axis;
  for_each_in_box(mesh, point, ray.end, [&](int face) {
    const Triangle corners = triangle_of(mesh, face);
    const Triangle t = math::build<Triangle>([&](int k) {
      const Vec3 p = corners[k] - point;
      return axis == 0 ? Vec3{p[1], p[2], p[0]} : axis == 1 ? Vec3{p[2], p[0], p[1]} : p;
    });
    const Vec3 sides{side(t[1], t[2]), side(t[2], t[0]), side(t[0], t[1])};
    const bool leaves = least(sides) > 0;
    if (!leaves && !(greatest(sides) < 0)) return;
    const Vec3 w{turn(t[1], t[2]), turn(t[2], t[0]), turn(t[0], t[1])};
    const float distance = dot(w, heights(t)) / (w[0] + w[1] + w[2]);
    if (distance > 0) visit(distance, leaves);
  });
}

/// Inside if rays along two of the axes first hit the back of a face.
ADJUDGE_TASK PointHit mesh_query_point(const Mesh& mesh, const Vec3& point, float max_dist) {
  return with_sign(mesh, point, max_dist, [&](const PointHit&) {
    // The third ray only breaks a tie.
    bool first_vote = false;
    for (AxisRay ray(0, point);; ray = AxisRay(ray.axis + 1, point)) {
      float nearest = infinity();
      bool vote = false;
      cast_along(ray, mesh, point, [&](float distance, bool leaves) {
        if (distance < nearest) vote = leaves;
        nearest = fminf(nearest, distance);
      });
      if (ray.axis == 0) first_vote = vote;
      if (ray.axis == 2 || (ray.axis == 1 && vote == first_vote)) return vote;
    }
  });
}

/// Inside if at least half of some rays near (1, 1, 1) cross an odd number of faces.
ADJUDGE_TASK PointHit mesh_query_point_sign_parity(const Mesh& mesh, const Vec3& point,
                                                   float max_dist, int n_sample = 1,
                                                   float perturbation_scale = 0.1F) {
  return with_sign(mesh, point, max_dist, [&](const PointHit&) {
    constexpr int kSeed = 42;  // Warp's.
    unsigned state = random::rand_init(kSeed);
    int odd = 0;
    for (int sample = 0; sample < n_sample; ++sample) {
      const Vec3 dir = math::build<Vec3>(
          [&](int) { return 1 + random::randf(state, -perturbation_scale, perturbation_scale); });
      odd += mesh_query_ray_count_intersections(mesh, point, dir) & 1;
    }
    return 2 * odd >= n_sample;
  });
}

/// atan2 for y >= 0, without its special cases: NaN if both are 0. Its error is absolute.
ADJUDGE_TASK float upper_angle(float y, float x) {
  constexpr float kRightAngle = 1.57079633F;
  return kRightAngle - atanf(x / y);
}

/// By the pseudonormal of Baerentzen and Aanaes (2005). Faces share the closest edge or vertex if
/// their corners are within about `epsilon` average edge lengths of its.
ADJUDGE_TASK PointHit mesh_query_point_sign_normal(const Mesh& mesh, const Vec3& point,
                                                   float max_dist, float epsilon = 1e-3F) {
  return with_sign(mesh, point, max_dist, [&](const PointHit& hit) {
    const Triangle own = triangle_of(mesh, hit.face);
    const Vec3 w = weights_of(hit);
    // The ends of the edge, or the vertex twice.
    const Vec3 first = w[0] > 0 ? own[0] : w[1] > 0 ? own[1] : own[2];
    const Vec3 last = w[2] > 0 ? own[2] : w[1] > 0 ? own[1] : own[0];
    if (least(w) > 0) return dot(area_normal(own), point - first) < 0;

    const float radius = epsilon * mesh.average_edge_length / 4;
    const Vec3 reach = math::filled<Vec3>(radius);
    Vec3 sum{};
    for_each_in_box(mesh, first - reach, first + reach, [&](int face) {
      Triangle t = triangle_of(mesh, face);
      float weight = 0;
      bool has_last = false;
      const Vec3 normal = area_normal(t);
      const float area = sqrtf(dot(normal, normal));
      ADJUDGE_ROLLED
      for (int k = 0; k < 3; ++k) {
        if (largest_size(t[0] - first) <= radius)
          weight = first == last ? upper_angle(area, dot(t[1] - t[0], t[2] - t[0])) : 1;
        has_last = has_last || largest_size(t[0] - last) <= radius;
        t = {t[1], t[2], t[0]};
      }
      if (has_last && !is_sliver(mesh, face)) sum += normal * (weight / area);
    });
    return dot(sum, point - first) < 0;
  });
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
  return copysignf(upper_angle(fabsf(turn(from, to)), dot(from, to)), side(a, b));
}

/// Curtains on its rim close a mesh, and a ray upward misses them. So its signed count of
/// crossings, less the curtains' share, is the generalized winding number, with no approximation.
ADJUDGE_TASK float winding_number(const Mesh& mesh, const Vec3& point) {
  float crossings = 0;
  cast_along(AxisRay(2, point), mesh, point,
             [&](float, bool leaves) { crossings += leaves ? 1 : -1; });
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
