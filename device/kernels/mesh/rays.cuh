// Rays against a mesh, watertight by the method of Woop, Benthin and Wald (2013).
#pragma once

#include "bvh.cuh"

namespace adjudge::kernels::mesh {

/// A miss is all zeros.
struct RayHit {
  bool result;
  float sign;  ///< Positive on the front of the face. Its size means nothing.
  int face;
  float t, u, v;
  Vec3 normal;
};

/// The z of a x b, by Kahan's method. Its sign is exact, so two faces agree on their shared edge.
ADJUDGE_TASK float turn(const Vec3& a, const Vec3& b) {
  const float product = a[1] * b[0];
  return fmaf(a[0], b[1], -product) + fmaf(-a[1], b[0], product);
}

ADJUDGE_TASK Vec3 heights(const Triangle& t) { return {t[0][2], t[1][2], t[2][2]}; }

/// A ray against a mesh's boxes. They are widened by more than this test and the one for triangles
/// can err together, so a triangle that the latter would hit is never culled.
class Slabs {
 public:
  ADJUDGE_TASK Slabs(const Mesh& mesh, const Vec3& start, const Vec3& dir) {
    const float margin = 0x1p-20F * (largest_size(start) + mesh.extent);
    // The margin also covers this in place of a zero.
    const float faint = 0x1p-24F * largest_size(dir);
    math::for_each<Vec3>([&](int i) {
      inverse_[i] = 1 / copysignf(fmaxf(fabsf(dir[i]), faint), dir[i]);
      to_lower_[i] = (start[i] + margin) * inverse_[i];
      to_upper_[i] = (start[i] - margin) * inverse_[i];
    });
  }

  /// The least t >= 0 inside the box, or an infinity.
  ADJUDGE_TASK float entry(const Vec3& lower, const Vec3& upper) const {
    float enters = 0;
    float leaves = infinity();
    math::for_each<Vec3>([&](int i) {
      const float low = fmaf(lower[i], inverse_[i], -to_lower_[i]);
      const float high = fmaf(upper[i], inverse_[i], -to_upper_[i]);
      enters = fmaxf(enters, fminf(low, high));
      leaves = fminf(leaves, fmaxf(low, high));
    });
    return enters <= leaves ? enters : infinity();
  }

 private:
  Vec3 inverse_;
  Vec3 to_lower_, to_upper_;
};

/// Shears space so that a ray is the z axis. A vertex lands in one place for all its faces.
class Shear {
 public:
  ADJUDGE_TASK Shear(const Vec3& start, const Vec3& dir) : start_(start) {
    // Rows of a matrix do what an index of the longest axis would, and stay in registers.
    const float longest = largest_size(dir);
    z_ = fabsf(dir[0]) == longest   ? Vec3{1, 0, 0}
         : fabsf(dir[1]) == longest ? Vec3{0, 1, 0}
                                    : Vec3{0, 0, 1};
    const float along = dot(z_, dir);
    const Vec3 x{z_[2], z_[0], z_[1]};
    const Vec3 y{z_[1], z_[2], z_[0]};
    x_ = x - z_ * (dot(x, dir) / along);
    y_ = (y - z_ * (dot(y, dir) / along)) * copysignf(1, along);
    z_ = z_ / along;
  }

  /// All but the face and the normal. Edges belong to the triangle, and t may be negative.
  ADJUDGE_TASK RayHit meet(const Triangle& triangle) const {
    const Triangle t = math::build<Triangle>([&](int k) {
      const Vec3 from_start = triangle[k] - start_;
      return Vec3{fused_dot(x_, from_start), fused_dot(y_, from_start), dot(z_, from_start)};
    });
    // The corners' weights, but for a common factor.
    const Vec3 w{turn(t[2], t[1]), turn(t[0], t[2]), turn(t[1], t[0])};
    if (least(w) < 0 && greatest(w) > 0) return {};
    // If all are zero, t is a NaN, which lies in no range.
    const float total = w[0] + w[1] + w[2];
    const float scale = 1 / total;
    return {true, total, 0, dot(w, heights(t)) * scale, w[0] * scale, w[1] * scale, {}};
  }

 private:
  /// A compiler might otherwise fuse it one way for one corner, and another way for the next.
  ADJUDGE_TASK static float fused_dot(const Vec3& a, const Vec3& b) {
    return fmaf(a[2], b[2], fmaf(a[1], b[1], a[0] * b[0]));
  }

  Vec3 start_;
  Vec3 x_, y_, z_;
};

/// Calls `found(hit)`, which may lower `limit`, for each hit with 0 <= t < limit.
template <class Found>
ADJUDGE_TASK void cast_ray(const Mesh& mesh, const Vec3& start, const Vec3& dir, const float& limit,
                           int root, Found found) {
  const Slabs slabs(mesh, start, dir);
  const Shear shear(start, dir);
  nearest_first(
      mesh.bvh, root, limit,
      [&](const Vec3& lower, const Vec3& upper) { return slabs.entry(lower, upper); },
      [&](int face) {
        RayHit hit = shear.meet(triangle_of(mesh, face));
        hit.face = face;
        if (hit.result && hit.t >= 0 && hit.t < limit) found(hit);
      });
}

ADJUDGE_TASK RayHit mesh_query_ray(const Mesh& mesh, const Vec3& start, const Vec3& dir,
                                   float max_t, int root = -1) {
  RayHit first{};
  cast_ray(mesh, start, dir, max_t, root, [&](const RayHit& hit) {
    first = hit;
    max_t = hit.t;
  });
  if (first.result) first.normal = unit_normal(triangle_of(mesh, first.face));
  return first;
}

ADJUDGE_TASK void adj_mesh_query_ray(const Mesh& mesh, const Vec3& dir, const RayHit& hit,
                                     Vec3& adj_start, Vec3& adj_dir, float g_t, float g_u,
                                     float g_v, const Vec3& g_normal) {
  if (!hit.result) return;
  // Cramer's rule for start + t dir = c + u (a - c) + v (b - c), transposed.
  const Triangle t = triangle_of(mesh, hit.face);
  const Vec3 to_first = t[0] - t[2];
  const Vec3 to_second = t[1] - t[2];
  const Vec3 normal = cross(to_first, to_second);
  const Vec3 g =
      (cross(to_second * g_u - to_first * g_v, dir) - normal * g_t) * (1 / dot(normal, dir));
  adj_start += g;
  adj_dir += g * hit.t;
  if (mesh.adj_points == nullptr) return;
  const Triangle by_hit{g * hit.u, g * hit.v, g * (1 - hit.u - hit.v)};
  scatter(mesh, mesh.adj_points, hit.face, unit_normal_gradient(t, g_normal) - by_hit);
}

ADJUDGE_TASK bool mesh_query_ray_anyhit(const Mesh& mesh, const Vec3& start, const Vec3& dir,
                                        float max_t, int root = -1) {
  bool any = false;
  cast_ray(mesh, start, dir, max_t, root, [&](const RayHit&) {
    any = true;
    max_t = 0;
  });
  return any;
}

/// A ray exactly through a shared edge counts both faces, as in Warp.
ADJUDGE_TASK int mesh_query_ray_count_intersections(const Mesh& mesh, const Vec3& start,
                                                    const Vec3& dir, int root = -1) {
  const Slabs slabs(mesh, start, dir);
  const Shear shear(start, dir);
  const auto is_met = [&](const Vec3& lower, const Vec3& upper) {
    return slabs.entry(lower, upper) < infinity();
  };
  int count = 0;
  Cursor cursor = begin(mesh.bvh, root);
  for (int face; (face = next(mesh.bvh, cursor, is_met)) >= 0;) {
    const RayHit hit = shear.meet(triangle_of(mesh, face));
    if (hit.result && hit.t >= 0) ++count;
  }
  return count;
}

}  // namespace adjudge::kernels::mesh
