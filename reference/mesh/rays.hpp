// Rays against a mesh, by brute force. docs/geometry.md has the rules.
#pragma once

#include "reference/mesh/geometry.hpp"

namespace adjudge::reference::mesh {

struct Ray {
  Point start;
  Point dir;
};
/// Which faces take part, as in a query of one group. Empty for all.
using FaceFilter = std::function<bool(int face)>;

/// What rounding allows a watertight query to find.
struct RayCandidates {
  std::vector<int> faces;  ///< Those that may be hit first, or -1 for a miss. The exact one leads.
  int count = 0;           ///< Of the faces that the exact ray meets, edges included.
  int least_count = 0;
  int most_count = 0;
  bool open = false;  ///< An operand is so large or small that anything is allowed.
};
/// Of hits with 0 <= t < max_t. mesh_query_ray_count_intersections has an infinite max_t.
RayCandidates ray_candidates(const Mesh& mesh, const Ray& ray, Number max_t,
                             const FaceFilter& filter = {});

/// The same in plain numbers. `start` and `dir` may be off by their errors, and the limit on t lies
/// from `least_limit` to `most_limit`.
struct PlainRay {
  Vector start, dir;
  double start_error = 0, dir_error = 0;
  double limit = INFINITY, least_limit = limit, most_limit = limit;
};
RayCandidates ray_candidates(const Mesh& mesh, const PlainRay& ray, const FaceFilter& filter = {});

/// Warp's MeshQueryRay. A miss is all zeros.
struct RayAnswer {
  bool result = false;
  int face = 0;
  /// Positive on the front of the face. It has Warp's size, and the slope 0.
  Number sign;
  Number t, u, v;
  Point normal;
};
RayAnswer answer_on(const Mesh& mesh, const Vertices& positions, const Ray& ray, int face);

// Each gives the exact answer, and each other one in another run of the tape.
RayAnswer any_answer(const Mesh& mesh, const Vertices& positions, const Ray& ray,
                     const RayCandidates& candidates);
bool any_anyhit(const RayCandidates& candidates);
int any_count(const RayCandidates& candidates);

}  // namespace adjudge::reference::mesh
