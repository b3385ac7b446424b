// Reads the queries of a case of a mesh op. It needs a live Tape.
#pragma once

#include <optional>

#include "core/ops/mesh/builtins.hpp"
#include "reference/mesh/pairs.hpp"
#include "reference/mesh/points.hpp"
#include "reference/mesh/rays.hpp"

namespace adjudge::reference::mesh {

/// The scalars of one query's columns, or of its outputs, in the op's order.
using Row = std::vector<Number>;

/// One query, with its candidates found. It outlives the tape.
struct Query {
  /// The exact answer, and each other one in another run of the tape.
  std::function<Row(const Row& inputs, const Vertices& vertices)> answer;
  bool open = false;  ///< Anything is allowed.
  /// Where the distance between the points that the outputs name must lie, if they name any.
  std::optional<std::pair<double, double>> distance;
  /// The discrete parts of the candidates, so that a generator can look for where they change.
  std::vector<double> outcome;
  std::vector<double> signs;
};

class Queries {
 public:
  /// Only the mesh and the params of the case count.
  explicit Queries(const Case& c);

  const Mesh& mesh() const { return mesh_; }
  /// The result refers to this.
  Query prepare(const Row& inputs) const;

 private:
  Query closest_point(const Row& inputs) const;
  Query ray(const Row& inputs) const;

  const adjudge::mesh::Builtin& builtin_;
  Mesh mesh_;
  SignRule rule_;
};

}  // namespace adjudge::reference::mesh
