// Cases of the geometry ops.
#pragma once

#include "core/ops/mesh/builtins.hpp"
#include "properties/suites/catalogue.hpp"
#include "properties/suites/mesh/shapes.hpp"

namespace adjudge::properties::mesh {

using adjudge::mesh::Builtin;
using adjudge::mesh::Kind;
/// The scalars of one query's columns.
using Row = std::vector<double>;

enum class Aim : uint8_t {
  typical,
  seams,       ///< At edges and vertices; segments and triangles that touch.
  lattice,     ///< Along the axes, and at coordinates that others have too.
  degenerate,  ///< On the surface, grazing, parallel, or of no length.
  // These ask the reference.
  limit,       ///< With a limit on the distance that is just enough, or just too little.
  verge,       ///< Just either side of where the feature or the hit changes.
  sign_verge,  ///< The same for the sign, which on an open mesh also changes in mid-air.
};

/// `dtype` is that of the queries' floats.
Case make_case(Random& random, const Builtin& builtin, Form form, Aim aim, int64_t queries,
               DType dtype = DType::f32);
/// With seeds, if the op has an adjoint.
Case case_of(Random& random, const Builtin& builtin, const Surface& surface,
             const std::vector<Row>& rows, Params params = {}, DType dtype = DType::f32);

void add_boundary_cases(Catalogue& catalogue);

}  // namespace adjudge::properties::mesh
