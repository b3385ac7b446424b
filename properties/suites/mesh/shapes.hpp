// Meshes with structure, and the places on them where queries go wrong.
#pragma once

#include "core/model/case.hpp"
#include "properties/suites/draw.hpp"
#include "reference/mesh/geometry.hpp"

namespace adjudge::properties::mesh {

using reference::mesh::Triangle;
using reference::mesh::Vector;

struct Surface {
  std::vector<Vector> points;
  std::vector<std::array<int, 3>> faces;
  /// It lies within about `size` of `centre`.
  Vector centre;
  double size = 1;

  Triangle triangle(int64_t face) const;
  /// Sets the inputs `points` and `indices`.
  void add_to(Case& c) const;
};

enum class Form : uint8_t {
  blob,     ///< Closed, and not convex.
  cube,     ///< Closed, on a lattice, and along the axes.
  sheet,    ///< Open and bumpy.
  floor,    ///< Open and flat, on a lattice, so that its boxes have no thickness.
  spike,    ///< Sharp, with one side cut into many faces, and perhaps open.
  torn,     ///< A blob with holes, flipped faces and repeated vertices.
  soup,     ///< Triangles that cross each other, some with no area.
  slivers,  ///< Needles and caps, down to those that point queries leave out.
};

/// Around the origin, and of size 1.
Surface unit_cube();
/// Scaled, moved, and turned unless it is on a lattice, with its faces and corners in any order.
Surface make_surface(Random& random, Form form);
/// A sphere of 8 * 4^level faces, whose radius varies by up to `roughness`.
Surface blob(Random& random, int level, double roughness);

Vector any_direction(Random& random);
/// 2^-k, for k from 0 to `most`.
double faint(Random& random, double most);
Vector inside_of(Random& random, const Triangle& t);
/// A corner, or a point on or very near an edge.
Vector seam_of(Random& random, const Triangle& t);

}  // namespace adjudge::properties::mesh
