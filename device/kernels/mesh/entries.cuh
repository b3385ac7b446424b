// The mesh ops as kernels, with one thread for each query.
#pragma once

#include "mesh.cuh"

namespace adjudge::kernels::mesh {

/// One row of all the columns.
struct Query {
  const Arguments& all;
  long long row;

  template <class X>
  __device__ X input(int place) const {
    return math::build<X>([&](int i) { return at<X>(all.inputs[place], i); });
  }
  template <class X>
  __device__ X seed(int place) const {
    return math::build<X>([&](int i) { return at<X>(all.seeds[place], i); });
  }
  template <class X>
  __device__ X& output(int place) const {
    return static_cast<X*>(all.outputs[place])[row];
  }
  template <class X>
  __device__ void add_gradient(int place, const X& share) const {
    if (all.gradients[place].data == nullptr) return;
    // One trip to memory, where a load and a store would take two.
    math::for_each<X>(
        [&](int i) { atomicAdd(&at<X>(all.gradients[place], i), math::component(share, i)); });
  }

 private:
  template <class X>
  __device__ math::ScalarOf<X>& at(const Column& column, int i) const {
    char* const start = static_cast<char*>(column.data) + row * column.row_bytes;
    return *reinterpret_cast<math::ScalarOf<X>*>(start + i * column.column_bytes);
  }
};

template <void (*kStep)(const Mesh&, const Query&)>
__global__ void apply(const __grid_constant__ Arguments all) {
  const long long stride = static_cast<long long>(gridDim.x) * blockDim.x;
  for (long long row = static_cast<long long>(blockIdx.x) * blockDim.x + threadIdx.x;
       row < all.count; row += stride)
    kStep(all.mesh, {all, row});
}

// The steps have their ops' names. An adjoint may read the outputs.
namespace ops {

/// Where a gradient starts. Adding to -0 changes no number, so the compiler leaves it out.
ADJUDGE_TASK Vec3 no_share() { return math::filled<Vec3>(-0.0F); }

template <auto kEvaluate>
__device__ void eval(const Mesh& mesh, const Query& q) {
  q.output<Vec3>(0) = kEvaluate(mesh, q.input<int>(0), q.input<float>(1), q.input<float>(2));
}

template <auto kAdjoint>
__device__ void adj_eval(const Mesh& mesh, const Query& q) {
  float adj_u = -0.0F;
  float adj_v = -0.0F;
  kAdjoint(mesh, q.input<int>(0), q.input<float>(1), q.input<float>(2), adj_u, adj_v,
           q.seed<Vec3>(0));
  q.add_gradient(1, adj_u);
  q.add_gradient(2, adj_v);
}

// clang-format off
ADJUDGE_TASK void eval_position(const Mesh& mesh, const Query& q) { eval<mesh_eval_position>(mesh, q); }
ADJUDGE_TASK void eval_velocity(const Mesh& mesh, const Query& q) { eval<mesh_eval_velocity>(mesh, q); }
ADJUDGE_TASK void adj_eval_position(const Mesh& mesh, const Query& q) { adj_eval<adj_mesh_eval_position>(mesh, q); }
ADJUDGE_TASK void adj_eval_velocity(const Mesh& mesh, const Query& q) { adj_eval<adj_mesh_eval_velocity>(mesh, q); }
// clang-format on

ADJUDGE_TASK void eval_face_normal(const Mesh& mesh, const Query& q) {
  q.output<Vec3>(0) = mesh_eval_face_normal(mesh, q.input<int>(0));
}
ADJUDGE_TASK void adj_eval_face_normal(const Mesh& mesh, const Query& q) {
  adj_mesh_eval_face_normal(mesh, q.input<int>(0), q.seed<Vec3>(0));
}

enum Field { kResult, kFace, kU, kV, kSign, kT, kNormal };

template <class Hit>
__device__ void store_place(const Query& q, const Hit& hit) {
  q.output<int>(kResult) = hit.result;
  q.output<int>(kFace) = hit.face;
  q.output<float>(kU) = hit.u;
  q.output<float>(kV) = hit.v;
}

template <auto kFind, class... Params>
__device__ void signed_point(const Mesh& mesh, const Query& q, Params... params) {
  const PointHit hit = kFind(mesh, q.input<Vec3>(0), q.input<float>(1), params...);
  store_place(q, hit);
  q.output<float>(kSign) = hit.sign;
}

ADJUDGE_TASK void query_point_no_sign(const Mesh& mesh, const Query& q) {
  store_place(q, mesh_query_point_no_sign(mesh, q.input<Vec3>(0), q.input<float>(1)));
}
ADJUDGE_TASK void query_furthest_point_no_sign(const Mesh& mesh, const Query& q) {
  store_place(q, mesh_query_furthest_point_no_sign(mesh, q.input<Vec3>(0), q.input<float>(1)));
}
ADJUDGE_TASK void query_point(const Mesh& mesh, const Query& q) {
  signed_point<mesh_query_point>(mesh, q);
}
ADJUDGE_TASK void query_point_sign_normal(const Mesh& mesh, const Query& q) {
  signed_point<mesh_query_point_sign_normal>(mesh, q, q.all.params[0]);
}
ADJUDGE_TASK void query_point_sign_parity(const Mesh& mesh, const Query& q) {
  signed_point<mesh_query_point_sign_parity>(mesh, q, static_cast<int>(q.all.params[0]),
                                             q.all.params[1]);
}
ADJUDGE_TASK void query_point_sign_winding_number(const Mesh& mesh, const Query& q) {
  signed_point<mesh_query_point_sign_winding_number>(mesh, q, q.all.params[0], q.all.params[1]);
}
ADJUDGE_TASK void adj_query_point(const Mesh& mesh, const Query& q) {
  const PointHit hit{q.output<int>(kResult) != 0, 0, q.output<int>(kFace), q.output<float>(kU),
                     q.output<float>(kV)};
  Vec3 adj_point = no_share();
  adj_mesh_query_point(mesh, q.input<Vec3>(0), hit, adj_point, q.seed<float>(kU),
                       q.seed<float>(kV));
  q.add_gradient(0, adj_point);
}

ADJUDGE_TASK void query_ray(const Mesh& mesh, const Query& q) {
  const RayHit hit = mesh_query_ray(mesh, q.input<Vec3>(0), q.input<Vec3>(1), q.input<float>(2));
  store_place(q, hit);
  q.output<float>(kSign) = hit.result ? copysignf(1, hit.sign) : 0;
  q.output<float>(kT) = hit.t;
  q.output<Vec3>(kNormal) = hit.normal;
}
ADJUDGE_TASK void adj_query_ray(const Mesh& mesh, const Query& q) {
  const RayHit hit{q.output<int>(kResult) != 0, 0,
                   q.output<int>(kFace),        q.output<float>(kT),
                   q.output<float>(kU),         q.output<float>(kV)};
  Vec3 adj_start = no_share();
  Vec3 adj_dir = no_share();
  adj_mesh_query_ray(mesh, q.input<Vec3>(1), hit, adj_start, adj_dir, q.seed<float>(kT),
                     q.seed<float>(kU), q.seed<float>(kV), q.seed<Vec3>(kNormal));
  q.add_gradient(0, adj_start);
  q.add_gradient(1, adj_dir);
}
ADJUDGE_TASK void query_ray_anyhit(const Mesh& mesh, const Query& q) {
  q.output<int>(0) =
      mesh_query_ray_anyhit(mesh, q.input<Vec3>(0), q.input<Vec3>(1), q.input<float>(2));
}
ADJUDGE_TASK void query_ray_count_intersections(const Mesh& mesh, const Query& q) {
  q.output<int>(0) = mesh_query_ray_count_intersections(mesh, q.input<Vec3>(0), q.input<Vec3>(1));
}

ADJUDGE_TASK void closest_point_edge_edge(const Mesh&, const Query& q) {
  q.output<Vec3>(0) = mesh::closest_point_edge_edge(
      q.input<Vec3>(0), q.input<Vec3>(1), q.input<Vec3>(2), q.input<Vec3>(3), q.input<float>(4));
}
ADJUDGE_TASK void adj_closest_point_edge_edge(const Mesh&, const Query& q) {
  Vec<Vec3, 4> shares{no_share(), no_share(), no_share(), no_share()};
  mesh::adj_closest_point_edge_edge(q.input<Vec3>(0), q.input<Vec3>(1), q.input<Vec3>(2),
                                    q.input<Vec3>(3), q.input<float>(4), shares[0], shares[1],
                                    shares[2], shares[3], q.seed<Vec3>(0));
  math::for_each<Vec<Vec3, 4>>([&](int k) { q.add_gradient(k, shares[k]); });
}

template <class T>
__device__ void intersect_tri_tri(const Mesh&, const Query& q) {
  const auto at = [&](int place) { return q.input<Vec<T, 3>>(place); };
  q.output<int>(0) = mesh::intersect_tri_tri(at(0), at(1), at(2), at(3), at(4), at(5));
}

}  // namespace ops
}  // namespace adjudge::kernels::mesh
