// The builtins on meshes, BVHs and hash grids. An id is the address of a struct of objects.hpp.
#pragma once

#include "../mesh/mesh.cuh"
#include "array.cuh"
#include "objects.hpp"

namespace adjudge::kernels::program {

using ObjectId = unsigned long long;
using mesh::Vec3;

template <class Object>
ADJUDGE_TASK const Object& object_at(ObjectId id) {
  return *reinterpret_cast<const Object*>(id);
}

ADJUDGE_TASK const mesh::Mesh& mesh_at(ObjectId id) { return object_at<MeshObject>(id).mesh; }

ADJUDGE_TASK void mesh_get(ObjectId id, Layout& points, Layout& velocities, Layout& indices) {
  const auto& object = object_at<MeshObject>(id);
  points = object.points;
  velocities = object.velocities;
  indices = object.indices;
}

/// The vertex of a face's corner in `values`, or zero if that is empty.
ADJUDGE_TASK Vec3 at_corner(const mesh::Mesh& mesh, const float* values, int corner) {
  return values == nullptr ? Vec3{} : mesh::vec3_at(values + 3LL * mesh.indices[corner]);
}

ADJUDGE_TASK void adj_at_corner(const mesh::Mesh& mesh, float* gradient, int corner,
                                const Vec3& g) {
  if (gradient != nullptr)
    adj_load<Vec3>({nullptr, reinterpret_cast<Vec3*>(gradient) + mesh.indices[corner]}, g);
}

ADJUDGE_TASK void unpack(const mesh::PointHit& hit, bool& result, float& sign, int& face, float& u,
                         float& v) {
  result = hit.result;
  sign = hit.sign;
  face = hit.face;
  u = hit.u;
  v = hit.v;
}

ADJUDGE_TASK void unpack(const mesh::RayHit& hit, bool& result, float& sign, int& face, float& t,
                         float& u, float& v, Vec3& normal) {
  unpack({hit.result, hit.sign, hit.face, hit.u, hit.v}, result, sign, face, u, v);
  t = hit.t;
  normal = hit.normal;
}

ADJUDGE_TASK int bvh_get_group_root(ObjectId id, int group) {
  const auto& tree = object_at<BvhObject>(id);
  int low = 0;
  for (int high = tree.groups; low < high;) {
    const int middle = low + (high - low) / 2;
    if (tree.roots[middle].group < group) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low < tree.groups && tree.roots[low].group == group ? tree.roots[low].node : -1;
}

/// -1 in a grid without points.
ADJUDGE_TASK int hash_grid_point_id(ObjectId id, int index) {
  const int* points = object_at<GridObject>(id).points;
  return points == nullptr ? -1 : points[index];
}

/// An iterator is plain numbers, so that a loop's checkpoints can hold it.
using QueryState = Vec<int, 16>;

struct TreeQuery {
  enum Shape : int { kBox, kBall, kBallOnFaces, kRay };

  ObjectId id;
  Shape shape;
  mesh::Cursor cursor;
  Vec3 first;   ///< The low corner, the centre or the start.
  Vec3 second;  ///< The high corner or the direction.
  float radius;
  int spare[4];

  /// Rounding is monotonic, so a box passes whenever one inside it does.
  ADJUDGE_TASK bool meets(const Vec3& lower, const Vec3& upper, float max_dist) const {
    if (shape == kBall || shape == kBallOnFaces)
      return mesh::squared_distance_to_box(first, lower, upper) <= radius * radius;
    bool apart = false;
    float enters = -mesh::infinity();
    float leaves = mesh::infinity();
    math::for_each<Vec3>([&](int i) {
      if (shape == kBox) {
        apart |= first[i] > upper[i] || second[i] < lower[i];
        return;
      }
      const float low = lower[i] - radius - first[i];
      const float high = upper[i] + radius - first[i];
      if (second[i] == 0) {
        apart |= low > 0 || high < 0;
        return;
      }
      const float inverse = 1 / second[i];
      enters = fmaxf(enters, fminf(low * inverse, high * inverse));
      leaves = fminf(leaves, fmaxf(low * inverse, high * inverse));
    });
    return !apart && (shape == kBox || (fmaxf(enters, 0) <= leaves && enters <= max_dist));
  }

  /// -1 at the end.
  ADJUDGE_TASK int next(float max_dist) {
    const auto passes = [&](const Vec3& lower, const Vec3& upper) {
      return meets(lower, upper, max_dist);
    };
    while (true) {
      const int item = mesh::next(object_at<BvhObject>(id).bvh, cursor, passes);
      if (item < 0 || shape != kBallOnFaces) return item;
      const mesh::Foot foot =
          mesh::closest_on_triangle(mesh::triangle_of(mesh_at(id), item), first);
      if (foot.squared_distance <= radius * radius) return item;
    }
  }
};

ADJUDGE_TASK QueryState tree_query(TreeQuery::Shape shape, ObjectId id, const Vec3& first,
                                   const Vec3& second, float radius, int root) {
  const mesh::Cursor cursor = mesh::begin(object_at<BvhObject>(id).bvh, root);
  return same_bits<QueryState>(TreeQuery{id, shape, cursor, first, second, fmaxf(radius, 0), {}});
}

/// It gives the points of each cell that the box around its ball touches.
struct GridQuery {
  ObjectId id;
  int first[3];   ///< The first cell, within the grid.
  int counts[3];  ///< Of the cells along each axis.
  int cells_passed;
  int at;  ///< The next of the sorted points, up to `end`.
  int end;
  int group;
  int has_group;
  int spare[3];

  ADJUDGE_TASK int next(float /*max_dist*/) {
    const auto& grid = object_at<GridObject>(id);
    while (true) {
      while (at < end) {
        const int sorted = at++;
        if (has_group == 0 || grid.groups == nullptr || grid.groups[sorted] == group)
          return grid.points[sorted];
      }
      if (cells_passed == counts[0] * counts[1] * counts[2]) return -1;
      int cell = 0;
      int stride = 1;
      int rest = cells_passed++;
      ADJUDGE_UNROLL
      for (int axis = 0; axis < 3; ++axis) {
        cell += stride * ((first[axis] + rest % counts[axis]) % grid.dims[axis]);
        stride *= grid.dims[axis];
        rest /= counts[axis];
      }
      at = grid.starts[cell];
      end = grid.starts[cell + 1];
    }
  }
};

/// The cells round as those of the grid's points did, so none within the radius is lost.
template <class T, class... Group>
ADJUDGE_TASK QueryState hash_grid_query(ObjectId id, const Vec<T, 3>& point, T radius,
                                        Group... group) {
  const auto& grid = object_at<GridObject>(id);
  const auto cell_of = [&](T x) {
    const double cell = floor(math::cast<double>(x * math::cast<T>(grid.cells_in_unit)));
    return static_cast<long long>(fmin(fmax(cell, -0x1p31), 0x1p31 - 2));
  };
  GridQuery query{id, {}, {}, 0, 0, 0, (0 + ... + group), sizeof...(Group), {}};
  ADJUDGE_UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    const int dim = grid.dims[axis];
    const long long first = cell_of(point[axis] - radius);
    const long long count = cell_of(point[axis] + radius) - first + 1;
    query.first[axis] = static_cast<int>((first % dim + dim) % dim);
    query.counts[axis] = static_cast<int>(count < 0 ? 0 : count < dim ? count : dim);
  }
  return same_bits<QueryState>(query);
}

template <class Query>
ADJUDGE_TASK void query_next(const QueryState& state, int index, float max_dist, bool& found,
                             int& next_index, QueryState& next_state) {
  Query query = same_bits<Query>(state);
  const int item = query.next(max_dist);
  found = item >= 0;
  next_index = found ? item : index;
  next_state = same_bits<QueryState>(query);
}

/// All threads of a block take the same steps, and each keeps one item.
ADJUDGE_TASK void query_next_lane(const QueryState& state, int lane, int lanes, bool& found,
                                  int& own, QueryState& next_state) {
  auto query = same_bits<TreeQuery>(state);
  found = false;
  own = -1;
  for (int i = 0; i < lanes; ++i) {
    const int item = query.next(mesh::infinity());
    if (item < 0) break;
    found = true;
    if (i == lane) own = item;
  }
  next_state = same_bits<QueryState>(query);
}

}  // namespace adjudge::kernels::program
