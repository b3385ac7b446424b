// Two segments, or two triangles. docs/geometry.md has the rules.
#pragma once

#include "reference/mesh/geometry.hpp"

namespace adjudge::reference::mesh {

/// p1, q1, p2 and q2.
using Ends = std::array<Point, 4>;

/// What rounding allows of the closest points of two segments.
struct SegmentCandidates {
  /// Where on its segment a point is: `anywhere` if they are too parallel to tell.
  enum class Place : uint8_t { start, end, between, anywhere };
  struct Pair {
    Place first, second;
    double distance;
    double error;  ///< Of that, as it is computed.
  };
  std::vector<Pair> pairs;  ///< The exact one is the first. With none, anything is allowed.
  double least_distance = INFINITY;
  double most_distance = 0;
};
SegmentCandidates segment_candidates(const Ends& ends, Number epsilon);

// Each gives the exact answer, and each other one in another run of the tape.

/// s, t and the distance.
Point closest_point_edge_edge(const Point& p1, const Point& q1, const Point& p2, const Point& q2,
                              Number epsilon);
/// In f32 or f64. Either answer passes within rounding of touching, or if one has no area.
bool intersect_tri_tri(const Corners& first, const Corners& second);

}  // namespace adjudge::reference::mesh
