// The closest and the furthest point of a mesh, by brute force. docs/geometry.md has the rules.
#pragma once

#include "reference/mesh/geometry.hpp"

namespace adjudge::reference::mesh {

/// How a query tells inside from outside, with the arguments of Warp's builtin for it.
struct SignRule {
  /// Warp takes `rays` for `winding_number` on a mesh without support_winding_number.
  enum class Method : uint8_t { none, rays, normal, parity, winding_number };
  Method method = Method::none;
  double epsilon = 1e-3;
  int n_sample = 1;
  double perturbation_scale = 0.1;
  double accuracy = 2;
  double threshold = 0.5;
};

/// A corner, an edge or the inside of a face.
struct Feature {
  int face = -1;         ///< -1 for a miss.
  unsigned corners = 0;  ///< One bit for each that has weight.
};

/// The exact one, also to a face without area.
double squared_distance(const Mesh& mesh, int face, Vector point);

/// What rounding allows a query to find.
struct PointCandidates {
  std::vector<Feature> features;  ///< The exact answer is the first.
  std::vector<double> signs;      ///< Likewise. It is {0} without a rule.
  double least_distance = 0;      ///< Of the point that a hit names.
  double most_distance = 0;
  bool open = false;  ///< An operand is so large that anything is allowed.
};
PointCandidates closest_candidates(const Mesh& mesh, const Point& point, Number max_dist,
                                   const SignRule& rule = {});
PointCandidates furthest_candidates(const Mesh& mesh, const Point& point, Number min_dist);

/// Warp's MeshQueryPoint. A miss is all zeros.
struct PointAnswer {
  bool result = false;
  double sign = 0;
  int face = 0;
  Number u, v;
};
/// The answer on one feature, without its sign.
PointAnswer answer_on(const Mesh& mesh, const Vertices& positions, const Point& point,
                      const Feature& feature);
/// The exact answer, and each other one in another run of the tape.
PointAnswer any_answer(const Mesh& mesh, const Vertices& positions, const Point& point,
                       const PointCandidates& candidates);

}  // namespace adjudge::reference::mesh
