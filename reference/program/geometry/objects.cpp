#include "reference/program/geometry/objects.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace adjudge::reference::program {
namespace {

/// Added to the id of a mesh, it gives that of the mesh's BVH.
constexpr int64_t kBvhOfMesh = int64_t{1} << 32;

std::vector<Triple> triples_of(const Tensor& rows) {
  const std::vector<double> scalars = rows.scalars();
  std::vector<Triple> triples(scalars.size() / 3);
  for (size_t i = 0; i < scalars.size(); ++i) triples[i / 3].at(i % 3) = scalars[i];
  return triples;
}

void list_faces(Items& items, const Case& c) {
  const mesh::Mesh& mesh = items.mesh.emplace(c.input(items.object.points).scalars(),
                                              c.input(items.object.part("indices")).scalars());
  for (int face = 0; face < mesh.face_count(); ++face) {
    const auto [p, q, r] = mesh.triangle(face);
    items.lowers.push_back(
        {std::min({p.x, q.x, r.x}), std::min({p.y, q.y, r.y}), std::min({p.z, q.z, r.z})});
    items.uppers.push_back(
        {std::max({p.x, q.x, r.x}), std::max({p.y, q.y, r.y}), std::max({p.z, q.z, r.z})});
  }
}

/// A point's cell rounds exactly as in Warp, since the order of hash_grid_point_id follows from it.
void list_points(Items& items, const Case& c) {
  const Tensor& points = c.input(items.object.points);
  const FloatFormat format = items.format = format_of(points.dtype());
  items.lowers = triples_of(points);
  items.cells_in_unit =
      format.round(1 / format.round(c.input(items.object.part("cell_width")).at(0)));
  for (int axis = 0; axis < 3; ++axis)
    items.dims.at(axis) = c.input(items.object.part("dims")).integer_at(axis);
  for (const Triple& point : items.lowers) {
    std::array<int64_t, 3>& cell = items.cells.emplace_back();
    for (int axis = 0; axis < 3; ++axis) {
      const int64_t dim = items.dims.at(axis);
      cell.at(axis) =
          (cell_at(format.round(point.at(axis) * items.cells_in_unit)) % dim + dim) % dim;
    }
  }
  items.by_cell.resize(items.count());
  std::iota(items.by_cell.begin(), items.by_cell.end(), 0);
  std::ranges::stable_sort(items.by_cell, {}, [&](int point) {
    const auto [x, y, z] = items.cells[point];
    return std::tuple(z, y, x, static_cast<uint32_t>(items.group_of(point)));
  });
}

Items list_items(const Object& object, const Case& c) {
  Items items{object};
  if (c.has_input(object.part("groups"))) {
    for (const double group : c.input(object.part("groups")).scalars())
      items.groups.push_back(static_cast<int>(group));
  }
  if (object.kind == Object::Kind::mesh) {
    list_faces(items, c);
  } else if (object.kind == Object::Kind::grid) {
    list_points(items, c);
  } else {
    items.lowers = triples_of(c.input(object.part("lowers")));
    items.uppers = triples_of(c.input(object.part("uppers")));
  }
  return items;
}

Data root_of_group(const Call& call) {
  const Items& items = items_of(call, Object::Kind::bvh);
  const int64_t group = call.arguments[1].integer();
  bool has_it = false;
  for (int item = 0; item < items.count() && !has_it; ++item)
    has_it = items.group_of(item) == group;
  if (has_it && (group < 0 || group >= kRootOfGroup))
    lack("the root of the group {} is not supported; groups lie in 0 to 2^30", group);
  return Data::integer(has_it ? kRootOfGroup + group : -1);
}

Data point_in_cell_order(const Call& call) {
  const Items& grid = items_of(call, Object::Kind::grid);
  const int64_t index = call.arguments[1].integer();
  if (grid.count() == 0) return Data::integer(-1);
  if (index >= 0 && index < grid.count()) return Data::integer(grid.by_cell[index]);
  fault({Need::Kind::extent, grid.object.points, 0, std::max<int64_t>(index, -grid.count() - 1)},
        fmt::format("the index {} is out of range: the grid '{}' has {} points", index,
                    grid.object.name, grid.count()));
}

}  // namespace

const Object& object_of(const Call& call, Object::Kind kind) {
  const std::vector<Object>& all = call.thread.launch().options.objects.all;
  const int64_t given = call.arguments[0].integer();
  const bool is_of_mesh = kind == Object::Kind::bvh && given > kBvhOfMesh;
  const int64_t id = is_of_mesh ? given - kBvhOfMesh : given;
  if (id < 1 || id > std::ssize(all)) {
    fault("wp.{} gets the id {}, which is that of no {} among the case's 'objects'", call.name,
          static_cast<uint64_t>(given), name_of(kind));
  }
  const Object& object = all[id - 1];
  if (object.kind != (is_of_mesh ? Object::Kind::mesh : kind)) {
    fault("wp.{} needs a {}, but '{}' is a {}", call.name, name_of(kind), object.name,
          name_of(object.kind));
  }
  return object;
}

const Items& items_of(const Call& call, Object::Kind kind) {
  const Launch& launch = call.thread.launch();
  const Object& object = object_of(call, kind);
  std::shared_ptr<const Items>& items = launch.items[&object];
  if (!items) items = std::make_shared<Items>(list_items(object, launch.given));
  return *items;
}

std::optional<int> group_at(const Call& call, const Items& items, int64_t root) {
  if (root == -1) return std::nullopt;
  if (root < 0) fault("the root {} is out of range", root);
  const auto is_of_it = [&](const auto& input) { return input.second == items.object.name; };
  if (root < kRootOfGroup &&
      std::ranges::none_of(call.thread.launch().options.objects.roots, is_of_it)) {
    throw Undetermined(fmt::format(
        "the root {} is a node of the implementation's own tree; list its input in 'roots'", root));
  }
  return root % kRootOfGroup;
}

int64_t cell_at(double coordinate) {
  if (std::isnan(coordinate)) return 0;
  return static_cast<int64_t>(std::clamp<double>(std::floor(coordinate), INT32_MIN, INT32_MAX - 1));
}

std::optional<Value> call_geometry(const Call& call) {
  if (call.name == "bvh_get_group_root") return root_of_group(call);
  if (call.name == "hash_grid_point_id") return point_in_cell_order(call);
  if (call.name == "mesh_get_bvh") {
    object_of(call, Object::Kind::mesh);
    return Data::integer(call.arguments[0].integer() + kBvhOfMesh, Scalar::u64);
  }
  if (std::optional<Value> result = call_iterator(call)) return result;
  return call_on_mesh(call);
}

}  // namespace adjudge::reference::program
