// Named cases of the geometry ops.
#include <algorithm>
#include <functional>

#include "properties/suites/mesh/generators.hpp"
#include "reference/random/definitions.hpp"

namespace adjudge::properties::mesh {
namespace {

struct Entry {
  const char* builtin;
  const char* name;
  Surface surface;
  std::vector<Row> rows;
  Params params;
};

/// With its coordinates moved on by `axis` places.
Vector turned(Vector v, int axis) { return axis == 0 ? v : turned({v.z, v.x, v.y}, axis - 1); }

/// The point (x, y, z) as seen from one of a cube's six sides, which is then at z = 1.
Vector by_side(int side, double x, double y, double z) {
  return turned({x, y, side < 3 ? z : -z}, side % 3);
}

/// Calls `aim(side, target)` just beside each seam between the boxes of its cells, four to a side.
Surface tiled_cube(const std::function<void(int, Vector)>& aim) {
  Surface s;
  for (int cell = 0; cell < 24; ++cell) {
    const int side = cell / 4;
    const double x = cell % 2 * 2 - 1;
    const double y = (cell & 2) - 1;
    s.points.insert(s.points.end(), {by_side(side, 0, 0, 1), by_side(side, x, 0, 1),
                                     by_side(side, x, y, 1), by_side(side, 0, y, 1)});
    const int at = 4 * cell;
    const int next = (x == y) == (side < 3) ? 1 : 3;
    s.faces.insert(s.faces.end(), {{at, at + next, at + 2}, {at, at + 2, at + 4 - next}});
    aim(side, by_side(side, x * 0x1p-16, y * 0.3, 1));
    aim(side, by_side(side, x * 0.3, y * 0x1p-16, 1));
  }
  return s;
}

Entry rays_beside_box_seams(const char* builtin) {
  Entry entry{builtin, "beside-box-seams"};
  Random random(1);
  entry.surface = tiled_cube([&](int side, Vector target) {
    const Vector aslant = by_side(side, random.real(-2, 2), random.real(-2, 2), random.real(1, 2));
    // The second is from so far that a box's margin has to follow the start.
    for (const Vector away : {aslant, by_side(side, 0, 0, 4095)}) {
      const double t = random.real(1, 2);
      const Vector start = target + away;
      const Vector dir = away * (-1 / t);
      entry.rows.push_back({start.x, start.y, start.z, dir.x, dir.y, dir.z, t * 1.0001});
    }
  });
  return entry;
}

/// A large `scale` turns the one ray of a parity backward along some axes.
Entry parity_beside_box_seams(const char* name, double scale) {
  Entry entry{.builtin = "query_point_sign_parity",
              .name = name,
              .params = {{"perturbation_scale", scale}}};
  constexpr int kWarpsSeed = 42;
  auto stream = reference::random::Stream::from(kWarpsSeed);
  const auto component = [&] { return 1 + scale * (2 * stream.uniform() - 1); };
  const Vector dir{component(), component(), component()};
  Random random(1);
  entry.surface = tiled_cube([&](int, Vector target) {
    const Vector p = target - dir * (random.real(0.5, 1) / length(dir));
    entry.rows.push_back({p.x, p.y, p.z, 9});
  });
  return entry;
}

/// Points in and around a mesh that is small beside its coordinates.
Entry far_from_the_origin(const char* name, double offset) {
  Random random(1);
  Entry entry{"query_point_sign_parity", name, blob(random, 0, 0.3)};
  const Vector centre{offset, offset, offset};
  for (Vector& p : entry.surface.points) p = p + centre;
  while (entry.rows.size() < 24) {
    const Vector p = centre + any_direction(random) * random.real(0, 0.7);
    entry.rows.push_back({p.x, p.y, p.z, 9});
  }
  return entry;
}

/// Pairs of faces that share only a tip, with points past it on either side of the plane across the
/// pseudonormal. That plane turns with each face's angle.
Entry around_pseudonormals() {
  Entry entry{"query_point_sign_normal", "around-pseudonormals"};
  Random random(1);
  constexpr int kPairs = 18;
  for (int i = 0; i < kPairs; ++i) {
    const std::array cell{i % 3 - 1, i / 3 % 3 - 1, i / 9};
    const Vector tip{4.0 * cell[0], 4.0 * cell[1], 4.0 * cell[2]};
    const auto at = static_cast<int>(entry.surface.points.size());
    const double first = 0.3 + 2.5 * i / kPairs;
    const double second = random.real(0.5, 2.5);
    const auto add = [&](Vector v) { entry.surface.points.push_back(tip + turned(v, i % 3)); };
    add({});
    // Their normals are y and x.
    for (const double s : {-1, 1}) add({s * std::sin(first / 2), 0, std::cos(first / 2)});
    for (const double s : {1, -1}) add({0, s * std::sin(second / 2), std::cos(second / 2)});
    entry.surface.faces.insert(entry.surface.faces.end(),
                               {{at, at + 1, at + 2}, {at, at + 3, at + 4}});
    for (const double tilt : {-1e-3, -1e-4, 1e-4, 1e-3}) {
      const double angle = std::atan2(second, first) + tilt;
      const double lean = 0.9 / std::max(std::tan(std::max(first, second) / 2), 1.0);
      const Vector p = tip + turned({lean * std::cos(angle), -lean * std::sin(angle), -1}, i % 3);
      entry.rows.push_back({p.x, p.y, p.z, 9});
    }
  }
  return entry;
}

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
  // Two faces have one box, and are almost as near. The limit only just lets them in.
  std::vector<Row> beside_a_diagonal;
  for (const double height : {0.3, 0.7, 1.1, 1.9}) {
    for (const double offset : {-0.008, 0.008})
      beside_a_diagonal.push_back({0.25 + offset * height, 0.25, 1 + height, height * 1.00004});
  }
  Surface cup = cube;
  cup.faces.erase(cup.faces.begin() + 2, cup.faces.begin() + 4);
  // Rays along the axes from these pass exactly through seams, or through the cup's rim.
  const Surface tiled = tiled_cube([](int, Vector) {});
  std::vector<Row> by_seams;
  std::vector<Row> by_rim;
  for (const double x : {-1, 0, 1}) {
    for (const double y : {-1, 0, 1}) {
      for (const double z : {-2, 2}) by_rim.push_back({x, y, z, 9});
      for (const double z : {-2.0, 0.0, 0.25}) by_seams.push_back({x / 2, y / 2, z, 9});
    }
  }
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
  std::vector<Entry> all{
      rays_beside_box_seams("query_ray"),
      rays_beside_box_seams("query_ray_anyhit"),
      rays_beside_box_seams("query_ray_count_intersections"),
      parity_beside_box_seams("beside-box-seams", 8),
      parity_beside_box_seams("beside-box-seams-reversed", -8),
      far_from_the_origin("far-above-the-origin", 2047),
      far_from_the_origin("far-below-the-origin", -2047),
      around_pseudonormals(),
      {"eval_face_normal", "repeated-vertex", no_area, {{1}, {2}}},
      {"query_point_no_sign", "seven-regions", one,
       {{0.5, 0.25, 1, 9}, {1, -1, 1, 9}, {-1, 0.5, 1, 9}, {2, 1.5, 1, 9}, {-1, -1, 1, 9}, {4, -1, 1, 9}, {-1, 4, 1, 9}}},
      {"query_point_no_sign", "not-finite", cube, {{NAN, 0, 0, 9}, {0, INFINITY, 0, INFINITY}, {0.25, 0.5, 2, 9}}},
      {"query_point_no_sign", "no-area-is-left-out", no_area, {{0.25, 0.25, 1, 9}, {0.25, 0.25, 1, 2}}},
      {"query_point_no_sign", "on-a-thin-face", thin, on_thin},
      {"query_point_no_sign", "no-queries", cube, {}},
      {"query_furthest_point_no_sign", "over-the-face", one, {{0.5, 0.25, 1, 0}}},
      {"query_furthest_point_no_sign", "no-area-is-left-out", no_area, {{0, 0, 9, 0}, {0, 0, 9, 6}}},
      {"query_point", "rays-through-diagonals", cube, {{0, 0, 0, 9}, {0.5, 0.5, 0.5, 9}, {-2, 0, 0, 9}}},
      {"query_point", "in-line-with-seams", tiled, by_seams},
      {"query_point", "one-ray-escapes", cup, {{0.25, 0.5, 0, 9}}},
      {"query_point_sign_parity", "no-rays", cube, {{3, 0.25, 0.5, 9}}, {{"n_sample", int64_t{0}}}},
      {"query_point_sign_winding_number", "under-the-rim", cup,
       {{0, 0, 0.9, 9}, {0, 0, 1.1, 9}, {1, 0, -2, 9}, {0, 1, -2, 9}, {-1, -1, -2, 9}, {1, 1, -2, 9}, {1, 1, 2, 9}},
       {{"accuracy", 1000.0}}},
      {"query_point_sign_winding_number", "in-line-with-the-rim", cup, by_rim, {{"accuracy", 1000.0}, {"threshold", 0.25}}},
      {"query_point_sign_winding_number", "in-line-with-the-rim-low", cup, by_rim, {{"accuracy", 1000.0}, {"threshold", -0.25}}},
      {"query_point_sign_winding_number", "in-line-with-seams", tiled, by_seams},
      {"query_point_sign_winding_number", "wound-twice", twice, {{0, 0, 0, 9}, {0, 0, -2, 9}}, {{"threshold", 1.5}}},
      {"query_ray", "through-shared-edges", cube, {{0, 0, 3, 0, 0, -1, 9}, {0, 0, 0, 1, 1, 0, 9}, {2, 0.25, 2, -1, 0, -1, 9}}},
      {"query_ray", "through-shared-vertices", cube, {{0, 0, 0, 1, 1, 1, 9}, {3, -3, 3, -1, 1, -1, 9}}},
      {"query_ray", "limits", one, {{0.5, 0.25, 1, 0, 0, -2, 0.50001}, {0.5, 0.25, 1, 0, 0, -2, 0.49999}, {0.5, 0.25, 1e-4, 0, 0, 1, 9}}},
      {"query_ray", "no-direction", cube, {{0, 0.25, 0.5, 0, 0, 0, 9}, {0, 0, 0, NAN, 1, 0, 9}, {0, 0.25, 0.5, 1, -0.0, 0, 9}}},
      {"query_ray", "deep-tree", ladder, {{0x1p-21, 0, 0, 1, 0, 0, INFINITY}, {3, 0, 0, -1, 0, 0, INFINITY}}},
      {"query_ray_count_intersections", "deep-tree", ladder, {{-0x1p-21, 0, 0, 1, 0, 0}}},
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
  for (const Builtin& builtin : adjudge::mesh::builtins()) {
    if (builtin.searches())
      all.push_back({builtin.name.c_str(), "no-faces", {}, {{0, 0, 0, 1, 0, 0, 9}}});
    if (builtin.kind != Kind::point || builtin.seeks_furthest()) continue;
    all.push_back(
        {builtin.name.c_str(),
         "limits",
         one,
         {{0.5, 0.5, 1, 1.00001}, {0.5, 0.5, 1, 0.99999}, {0.5, 0.5, 0, 0}, {0.5, 0.5, 1, NAN}}});
    all.push_back({builtin.name.c_str(), "beside-a-diagonal", cube, beside_a_diagonal});
  }
  return all;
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
