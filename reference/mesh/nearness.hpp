// How near one face is to a point, and what rounding may make of that.
#pragma once

#include <algorithm>

#include "reference/mesh/points.hpp"

namespace adjudge::reference::mesh {

/// A query's point.
struct Probe {
  explicit Probe(const Point& point);
  explicit Probe(Vector exact) : at(exact), error(0), rounding(0) {}

  Vector at;
  double error;
  double rounding;  ///< The relative error of one.
};

enum class Sliver : uint8_t { no, perhaps, yes };
Sliver sliver_of(const Triangle& t, double rounding);

struct Nearness {
  /// The point's projection on a corner, the line of an edge, or the plane.
  struct Projection {
    unsigned corners = 0;
    Vector at;
    double distance = 0;
  };

  Nearness(const Mesh& mesh, int of_face, const Probe& probe);

  /// The least and the greatest distance that may be computed for the face.
  double low() const { return std::max(closest().distance - noise, 0.0); }
  double high() const { return std::hypot(closest().distance, drift) + noise; }
  const Projection& closest() const { return projections.front(); }

  int face;
  Sliver sliver;
  /// Those that rounding may put within their feature. The closest point of the face leads.
  std::vector<Projection> projections;
  double noise;      ///< The error of computing the distance to a given place on the face.
  double drift = 0;  ///< How far along the face the computed place may be from the closest.
};

/// The faces that are not surely slivers, and that may be computed to be within `radius`, which
/// `narrow` may lower after each.
std::vector<Nearness> faces_near(const Mesh& mesh, const Probe& probe, double radius,
                                 const std::function<double(const Nearness&)>& narrow = {});

/// The signs that `rule` may give on any of these features, with the likeliest first.
std::vector<double> signs_of(const Mesh& mesh, const Probe& probe, const SignRule& rule,
                             std::span<const Feature> features);

}  // namespace adjudge::reference::mesh
