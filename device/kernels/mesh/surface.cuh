// The faces of a mesh, and what is evaluated at a place on one.
#pragma once

#include "../program/atomics.cuh"
#include "arguments.hpp"

// A loop that turns a triangle round stays one copy, and in registers, which an index would leave.
#ifdef __CUDA_ARCH__
#define ADJUDGE_ROLLED _Pragma("unroll 1")
#else
#define ADJUDGE_ROLLED
#endif

namespace adjudge::kernels::mesh {

using math::Vec;
using Vec3 = Vec<float, 3>;
using Triangle = Vec<Vec3, 3>;

template <class T>
ADJUDGE_TASK T dot(const Vec<T, 3>& a, const Vec<T, 3>& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

template <class T>
ADJUDGE_TASK Vec<T, 3> plain_cross(const Vec<T, 3>& a, const Vec<T, 3>& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}
// No templates, so that they win over math::cross where a kernel includes both.
ADJUDGE_TASK Vec3 cross(const Vec3& a, const Vec3& b) { return plain_cross(a, b); }
ADJUDGE_TASK Vec<double, 3> cross(const Vec<double, 3>& a, const Vec<double, 3>& b) {
  return plain_cross(a, b);
}

// These pass over a NaN.
template <class T>
ADJUDGE_TASK T least(const Vec<T, 3>& a) {
  return fmin(fmin(a[0], a[1]), a[2]);
}
template <class T>
ADJUDGE_TASK T greatest(const Vec<T, 3>& a) {
  return fmax(fmax(a[0], a[1]), a[2]);
}

template <class T>
ADJUDGE_TASK T largest_size(const Vec<T, 3>& a) {
  return greatest(Vec<T, 3>{fabs(a[0]), fabs(a[1]), fabs(a[2])});
}

/// 1 / |a|, or 0 where there is no direction.
ADJUDGE_TASK float inverse_length(const Vec3& a) {
  const float squared = dot(a, a);
  return squared > 0 ? 1 / sqrtf(squared) : 0;
}

/// Within [0, 1]. A NaN becomes 0.
ADJUDGE_TASK float saturate(float x) {
#ifdef __CUDA_ARCH__
  return __saturatef(x);
#else
  return x > 0 ? fminf(x, 1) : 0;
#endif
}

ADJUDGE_TASK Vec3 vec3_at(const float* at) { return {at[0], at[1], at[2]}; }

ADJUDGE_TASK Vec3 position_of(Corner corner) { return vec3_at(corner.at); }

/// From the copy that queries use.
ADJUDGE_TASK Triangle triangle_of(const Mesh& mesh, int face) {
  const Corner* corners = mesh.corners + 3LL * face;
  return {position_of(corners[0]), position_of(corners[1]), position_of(corners[2])};
}

/// A face's rows of `values`, which has one for each vertex.
ADJUDGE_TASK Triangle gather(const Mesh& mesh, const float* values, int face) {
  const int* vertices = mesh.indices + 3LL * face;
  return math::build<Triangle>([&](int k) { return vec3_at(values + 3LL * vertices[k]); });
}

/// The adjoint of `gather`.
ADJUDGE_TASK void scatter(const Mesh& mesh, float* gradient, int face, const Triangle& shares) {
  const int* vertices = mesh.indices + 3LL * face;
  math::for_each<Triangle>([&](int k) {
    float* to = gradient + 3LL * vertices[k];
    math::for_each<Vec3>([&](int i) { program::atomic::add(to + i, shares[k][i]); });
  });
}

/// Twice as long as the triangle is large.
ADJUDGE_TASK Vec3 area_normal(const Triangle& t) { return cross(t[1] - t[0], t[2] - t[0]); }

ADJUDGE_TASK Vec3 unit_normal(const Triangle& t) {
  const Vec3 normal = area_normal(t);
  return normal * inverse_length(normal);
}

ADJUDGE_TASK Triangle unit_normal_gradient(const Triangle& t, const Vec3& g) {
  const float scale = inverse_length(area_normal(t));
  const Vec3 unit = area_normal(t) * scale;
  const Vec3 turn = (g - unit * dot(unit, g)) * scale;
  const Vec3 by_second = cross(t[2] - t[0], turn);
  const Vec3 by_third = cross(turn, t[1] - t[0]);
  return {-by_second - by_third, by_second, by_third};
}

ADJUDGE_TASK Vec3 interpolate(const Mesh& mesh, const float* values, int face, float u, float v) {
  const Triangle t = gather(mesh, values, face);
  return t[0] * u + t[1] * v + t[2] * (1 - u - v);
}

ADJUDGE_TASK void adj_interpolate(const Mesh& mesh, const float* values, float* adj_values,
                                  int face, float u, float v, float& adj_u, float& adj_v,
                                  const Vec3& g) {
  const Triangle t = gather(mesh, values, face);
  adj_u += dot(t[0] - t[2], g);
  adj_v += dot(t[1] - t[2], g);
  if (adj_values != nullptr) scatter(mesh, adj_values, face, {g * u, g * v, g * (1 - u - v)});
}

ADJUDGE_TASK Vec3 mesh_eval_position(const Mesh& mesh, int face, float u, float v) {
  return interpolate(mesh, mesh.points, face, u, v);
}
ADJUDGE_TASK void adj_mesh_eval_position(const Mesh& mesh, int face, float u, float v, float& adj_u,
                                         float& adj_v, const Vec3& g) {
  adj_interpolate(mesh, mesh.points, mesh.adj_points, face, u, v, adj_u, adj_v, g);
}

/// Zero on a mesh without velocities.
ADJUDGE_TASK Vec3 mesh_eval_velocity(const Mesh& mesh, int face, float u, float v) {
  return mesh.velocities == nullptr ? Vec3{} : interpolate(mesh, mesh.velocities, face, u, v);
}
ADJUDGE_TASK void adj_mesh_eval_velocity(const Mesh& mesh, int face, float u, float v, float& adj_u,
                                         float& adj_v, const Vec3& g) {
  if (mesh.velocities != nullptr)
    adj_interpolate(mesh, mesh.velocities, mesh.adj_velocities, face, u, v, adj_u, adj_v, g);
}

ADJUDGE_TASK Vec3 mesh_eval_face_normal(const Mesh& mesh, int face) {
  return unit_normal(gather(mesh, mesh.points, face));
}
ADJUDGE_TASK void adj_mesh_eval_face_normal(const Mesh& mesh, int face, const Vec3& g) {
  if (mesh.adj_points != nullptr)
    scatter(mesh, mesh.adj_points, face, unit_normal_gradient(gather(mesh, mesh.points, face), g));
}

}  // namespace adjudge::kernels::mesh
