// Queries against a bumpy sphere, and pairs of segments and triangles.
#include "bench/workloads.hpp"
#include "properties/suites/mesh/generators.hpp"

namespace adjudge::bench {
namespace {

using properties::mesh::Builtin;
using properties::mesh::Kind;
using properties::mesh::Row;
using properties::mesh::Vector;

constexpr int64_t kCountedQueries = 256;

Case geometry_case(properties::Random& random, const Builtin& builtin, int64_t queries) {
  // 2,048 faces, or 131,072.
  const auto surface = properties::mesh::blob(random, queries <= kCountedQueries ? 4 : 7, 0.02);
  std::vector<Row> rows(queries);
  for (Row& row : rows) {
    const auto add = [&](double radius) {
      const Vector v = properties::mesh::any_direction(random) * radius;
      row.insert(row.end(), {v.x, v.y, v.z});
    };
    if (builtin.kind == Kind::evaluation) {
      row = {static_cast<double>(random.integer(0, std::ssize(surface.faces) - 1)),
             random.real(0, 0.5), random.real(0, 0.5)};
      continue;
    }
    for (const auto& column : builtin.inputs) {
      if (column.width == 3) add(random.real(0.7, 1.3));
      if (column.width == 1) row.push_back(column.name.starts_with("max") ? 1e6 : 1e-6);
    }
  }
  Case c = properties::mesh::case_of(random, builtin, surface, rows);
  validate(c);
  // Warp has no gradient of the vertices.
  for (const auto& column : builtin.inputs) {
    if (!column.differentiable) continue;
    if (!c.wants) c.wants.emplace();
    c.wants->insert(column.name);
  }
  return c.wants ? c : c.forward();
}

}  // namespace

void add_mesh_workloads(std::vector<Workload>& all) {
  for (const Builtin& builtin : mesh::builtins()) {
    all.push_back(
        {.id = builtin.op() + "/f32",
         .item = "query",
         .make = [&builtin](properties::Random& random,
                            int64_t items) { return geometry_case(random, builtin, items); },
         .counted_items = kCountedQueries,
         .timed_items = 1 << 20,
         .counted_against_warp = true,
         .timed_against_warp = true});
  }
}

}  // namespace adjudge::bench
