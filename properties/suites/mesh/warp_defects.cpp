#include "properties/suites/mesh/warp_defects.hpp"

#include "core/ops/mesh/builtins.hpp"
#include "reference/bounds/tape.hpp"
#include "reference/mesh/algebra.hpp"
#include "reference/mesh/rays.hpp"

namespace adjudge::properties::mesh {
namespace {

using reference::mesh::Mesh;
using reference::mesh::Triangle;
using reference::mesh::Vector;

Vector first_row(const Case& c, const char* input) {
  return {c.input(input).at(0), c.input(input).at(1), c.input(input).at(2)};
}

const char* of_triangles(const Case& c) {
  const std::array both{Triangle{first_row(c, "v0"), first_row(c, "v1"), first_row(c, "v2")},
                        Triangle{first_row(c, "u0"), first_row(c, "u1"), first_row(c, "u2")}};
  for (int side = 0; side < 2; ++side) {
    for (const Vector corner : both[1 - side]) {
      const double volume =
          std::abs(dot(reference::mesh::normal_of(both[side]), corner - both[side][0]));
      if (volume > 0 && volume < 2e-6) return "Warp takes a volume below 1e-6 for zero";
    }
  }
  const bool overflows =
      c.input("v0").dtype() == DType::f32 && reference::mesh::reach_of(both[0], both[1][0]) > 256;
  return overflows ? "Warp's products of 13 lengths overflow" : nullptr;
}

const char* of_ray(const Case& c, const Mesh& mesh) {
  const reference::traced::Tape tape;
  const auto found =
      ray_candidates(mesh, reference::mesh::PlainRay{first_row(c, "start"), first_row(c, "dir")});
  if (c.seeds && length(first_row(c, "dir")) == 0)
    return "Warp's adjoint of a miss is that of a hit on face 0";
  const bool is_on_a_seam = found.least_count > 0 && found.most_count > found.least_count;
  return is_on_a_seam ? "Warp's boxes can cull a ray through a shared edge" : nullptr;
}

const char* of_point(const Mesh& mesh) {
  for (int face = 0; face < mesh.face_count(); ++face) {
    const Triangle t = mesh.triangle(face);
    const double width =
        length(reference::mesh::normal_of(t)) / std::pow(reference::mesh::longest_edge(t), 2);
    if (width > 1e-6 && width < 5e-3)
      return "Warp's closest point and angles cancel on a thin face";
  }
  return nullptr;
}

}  // namespace

void name_warps_defects(const Case& c, const Description& implementation, Diagnostic& diagnostic) {
  using enum adjudge::mesh::Kind;
  if (!implementation.name.starts_with("warp") || adjudge::mesh::count_of(c) != 1) return;
  const adjudge::mesh::Kind kind = adjudge::mesh::builtin_of(c).kind;
  const char* defect = kind == triangles ? of_triangles(c) : nullptr;
  if (kind == ray || kind == point) {
    const Mesh mesh(c.input("points").scalars(), c.input("indices").scalars());
    defect = kind == ray ? of_ray(c, mesh) : of_point(mesh);
  }
  if (defect != nullptr) diagnostic.lines.emplace_back(defect);
}

}  // namespace adjudge::properties::mesh
