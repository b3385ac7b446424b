// Named cases of the geometry ops.
#include <algorithm>

#include "properties/suites/mesh/generators.hpp"

namespace adjudge::properties::mesh {
namespace {

struct Entry {
  const char* builtin;
  const char* name;
  Surface surface;
  std::vector<Row> rows;
  Params params;
};

std::vector<Entry> entries() {
  const Surface cube = unit_cube();
  const Surface one{{{0, 0, 0}, {2, 0, 0}, {0, 2, 0}}, {{0, 1, 2}}};
  const Surface no_area{{{0, 0, 0}, {1, 0, 0}, {2, 0, 0}, {0, 0, 5}, {1, 0, 5}, {0, 1, 5}},
                        {{0, 1, 2}, {0, 0, 1}, {3, 4, 5}}};
  const Surface thin{{{0, 0, 0}, {0.6, 0.8, 0}, {0.29992, 0.40006, 0}}, {{0, 1, 2}}};
  std::vector<Row> on_thin;
  for (Random random(1); on_thin.size() < 48;) {
    const Vector p = inside_of(random, thin.triangle(0));
    on_thin.push_back({p.x, p.y, p.z, 9});
  }
  Surface cup = cube;
  cup.faces.erase(cup.faces.begin() + 2, cup.faces.begin() + 4);
  Surface twice = cube;
  twice.faces.insert(twice.faces.end(), cube.faces.begin(), cube.faces.end());
  // Each face is twice as far as the last, which makes the deepest tree.
  Surface ladder;
  for (int i = 0; i < 44; ++i) {
    const double x = std::ldexp(1, i - 20);
    ladder.points.insert(ladder.points.end(), {{x, -x, -x}, {x, 2 * x, -x}, {x, -x, 2 * x}});
    ladder.faces.push_back({3 * i, 3 * i + 1, 3 * i + 2});
  }
  // clang-format off
  return {
      {"eval_face_normal", "repeated-vertex", no_area, {{1}, {2}}},
      {"query_point_no_sign", "seven-regions", one,
       {{0.5, 0.25, 1, 9}, {1, -1, 1, 9}, {-1, 0.5, 1, 9}, {2, 1.5, 1, 9}, {-1, -1, 1, 9}, {4, -1, 1, 9}, {-1, 4, 1, 9}}},
      {"query_point_no_sign", "limits", one, {{0.5, 0.5, 1, 1.00001}, {0.5, 0.5, 1, 0.99999}, {0.5, 0.5, 0, 0}, {0.5, 0.5, 1, NAN}}},
      {"query_point_no_sign", "not-finite", cube, {{NAN, 0, 0, 9}, {0, INFINITY, 0, INFINITY}, {0.25, 0.5, 2, 9}}},
      {"query_point_no_sign", "no-area-is-left-out", no_area, {{0.25, 0.25, 1, 9}, {0.25, 0.25, 1, 2}}},
      {"query_point_no_sign", "on-a-thin-face", thin, on_thin},
      {"query_point_no_sign", "no-faces", {}, {{0, 0, 0, 9}}},
      {"query_point_no_sign", "no-queries", cube, {}},
      {"query_furthest_point_no_sign", "over-the-face", one, {{0.5, 0.25, 1, 0}}},
      {"query_furthest_point_no_sign", "no-area-is-left-out", no_area, {{0, 0, 9, 0}, {0, 0, 9, 6}}},
      {"query_point", "rays-through-diagonals", cube, {{0, 0, 0, 9}, {0.5, 0.5, 0.5, 9}, {-2, 0, 0, 9}}},
      {"query_point", "one-ray-escapes", cup, {{0.25, 0.5, 0, 9}}},
      {"query_point_sign_parity", "no-rays", cube, {{3, 0.25, 0.5, 9}}, {{"n_sample", int64_t{0}}}},
      {"query_point_sign_winding_number", "under-the-rim", cup,
       {{0, 0, 0.9, 9}, {0, 0, 1.1, 9}, {1, 0, -2, 9}, {0, 1, -2, 9}, {-1, -1, -2, 9}, {1, 1, -2, 9}, {1, 1, 2, 9}},
       {{"accuracy", 1000.0}}},
      {"query_point_sign_winding_number", "wound-twice", twice, {{0, 0, 0, 9}, {0, 0, -2, 9}}, {{"threshold", 1.5}}},
      {"query_ray", "through-shared-edges", cube, {{0, 0, 3, 0, 0, -1, 9}, {0, 0, 0, 1, 1, 0, 9}, {2, 0.25, 2, -1, 0, -1, 9}}},
      {"query_ray", "through-shared-vertices", cube, {{0, 0, 0, 1, 1, 1, 9}, {3, -3, 3, -1, 1, -1, 9}}},
      {"query_ray", "limits", one, {{0.5, 0.25, 1, 0, 0, -2, 0.50001}, {0.5, 0.25, 1, 0, 0, -2, 0.49999}, {0.5, 0.25, 1e-4, 0, 0, 1, 9}}},
      {"query_ray", "no-direction", cube, {{0, 0.25, 0.5, 0, 0, 0, 9}, {0, 0, 0, NAN, 1, 0, 9}, {0, 0.25, 0.5, 1, -0.0, 0, 9}}},
      {"query_ray", "no-faces", {}, {{0, 0, 0, 1, 0, 0, 9}}},
      {"query_ray", "deep-tree", ladder, {{0x1p-21, 0, 0, 1, 0, 0, INFINITY}, {3, 0, 0, -1, 0, 0, INFINITY}}},
      {"query_ray_count_intersections", "deep-tree", ladder, {{-0x1p-21, 0, 0, 1, 0, 0}}},
      {"query_ray_count_intersections", "no-faces", {}, {{0, 0, 0, 1, 0, 0}}},
      {"closest_point_edge_edge", "skew", {}, {{-1, 0, 0, 3, 0, 0, 0, -1, 1, 0, 1, 1, 1e-6}}},
      {"closest_point_edge_edge", "parallel", {}, {{0, 0, 0, 2, 0, 0, 1, 1, 0, 3, 1, 0, 1e-6}, {0, 0, 0, 2, 0, 0, 3, 1, 0, 5, 1, 0, 1e-6}}},
      {"closest_point_edge_edge", "nearly-parallel", {},
       {{-0.19360352, -0.56461936, -0.045578003, 0.0947876, 0.1875, -0.29125977, 0.08679199, -0.25012207, -0.07046509,
         0.036636353, -0.38090682, -0.02771759, 0}}},
      {"closest_point_edge_edge", "points", {},
       {{1, 1, 0, 1, 1, 0, 0, 0, 0, 4, 0, 0, 0}, {0, 0, 0, 4, 0, 0, 1, 1, 0, 1, 1, 0, 0}, {0, 0, 0, 0, 0, 0, 1, 2, 2, 1, 2, 2, 0},
        {5, 1, 0, 5, 1, 0, 0, 0, 0, 4, 0, 0, 1e-6}}},
      {"intersect_tri_tri", "one-within-the-other", {}, {{0, 0, 0, 8, 0, 0, 0, 8, 0, 1, 1, 0, 2, 1, 0, 1, 2, 0}, {1, 1, 0, 2, 1, 0, 1, 2, 0, 0, 0, 0, 8, 0, 0, 0, 8, 0}}},
      {"intersect_tri_tri", "large-and-apart", {}, {{0, 0, 0, 2e3, 0, 0, 0, 2e3, 0, 3e3, 3e3, -1e3, 3e3, 3e3, 1e3, 5e3, 4e3, 1e3}}},
      {"intersect_tri_tri", "small-and-apart", {}, {{0, 0, 0, 0.005, 0, 0, 0, 0.005, 0, 0, 0, 0.01, 0.005, 0, 0.01, 0, 0.005, 0.01}}},
  };
  // clang-format on
}

}  // namespace

void add_boundary_cases(Catalogue& catalogue) {
  for (const Entry& entry : entries()) {
    Random random(1);
    const Builtin& builtin =
        *std::ranges::find(adjudge::mesh::builtins(), entry.builtin, &Builtin::name);
    Case c = case_of(random, builtin, entry.surface, entry.rows, entry.params);
    for (auto& [name, seed] : c.seeds.value_or(TensorMap{})) {
      for (int64_t i = 0; i < seed.count(); ++i) c.seeds->at(name).set(i, name == "v" ? 2 : 1);
    }
    catalogue.add_boundary(entry.name, std::move(c));
  }
}

}  // namespace adjudge::properties::mesh
