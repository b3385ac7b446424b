#include "reference/mesh/nearness.hpp"

#include "reference/mesh/algebra.hpp"

namespace adjudge::reference::mesh {
namespace {

/// Warp's: twice the area, over the sum of the squared edges.
constexpr double kSliverRatio = 1e-6;
/// Ericson's weights are differences of two products of two dot products, of 5 roundings each.
constexpr int kRoundingsOfAWeight = 32;

double noise_of(const Probe& probe, double reach) {
  // Warp forms the place in the mesh's own coordinates.
  return 8 * probe.rounding * (length(probe.at) + reach) + probe.error + kFaintDistance;
}

/// A cheap lower bound on the distance to a triangle.
double distance_to_box(const Triangle& t, Vector p) {
  const auto gap = [&](double Vector::* axis) {
    const auto [low, high] = std::minmax({t[0].*axis, t[1].*axis, t[2].*axis});
    return std::max({low - p.*axis, p.*axis - high, 0.0});
  };
  return length(Vector{gap(&Vector::x), gap(&Vector::y), gap(&Vector::z)});
}

}  // namespace

Probe::Probe(const Point& point)
    : at(values_of(point)), error(error_of(point)), rounding(roundings(1)) {}

Sliver sliver_of(const Triangle& t, double rounding) {
  double edges = 0;
  for (int k = 0; k < 3; ++k) edges += dot(t[(k + 1) % 3] - t[k], t[(k + 1) % 3] - t[k]);
  const double area = length(normal_of(t));
  const double margin = 3 * rounding * edges + kFaintDistance;
  if (edges == 0 || area + margin < kSliverRatio * edges) return Sliver::yes;
  return area - margin > kSliverRatio * edges ? Sliver::no : Sliver::perhaps;
}

Nearness::Nearness(const Mesh& mesh, int of_face, const Probe& probe) : face(of_face) {
  const Triangle t = mesh.triangle(face);
  const Vector p = probe.at;
  const double size = longest_edge(t);
  const double reach = reach_of(t, p);
  sliver = sliver_of(t, probe.rounding);
  noise = noise_of(probe, reach);

  // `inside` is the least weight of the feature's corners, and `error` how far that may be off.
  double least = INFINITY;
  const auto add = [&](unsigned corners, Vector at, double inside, double error) {
    if (!(inside >= -error)) return;
    projections.push_back({corners, at, length(p - at)});
    drift = std::max(drift, error * size);
    if (inside < 0 || projections.back().distance >= least) return;
    least = projections.back().distance;
    std::swap(projections.front(), projections.back());
  };
  const double by_one_dot = kRoundingsOfAWeight * probe.rounding * size * reach;
  for (int k = 0; k < 3; ++k) add(1U << k, t[k], 1, 0);
  for (int k = 0; k < 3; ++k) {
    const Vector edge = t[(k + 1) % 3] - t[k];
    const double s = dot(p - t[k], edge) / dot(edge, edge);
    add(7U & ~(1U << (k + 2) % 3), t[k] + edge * s, std::min(s, 1 - s),
        by_one_dot / dot(edge, edge) + probe.error / length(edge));
  }
  const Vector normal = normal_of(t);
  const double squared = dot(normal, normal);
  const auto weight = [&](int k) {
    return dot(normal, cross(t[(k + 2) % 3] - t[(k + 1) % 3], p - t[(k + 1) % 3])) / squared;
  };
  add(7, p - normal * (dot(p - t[0], normal) / squared),
      std::min({weight(0), weight(1), weight(2)}),
      (by_one_dot * size * reach + kFaintDistance * kFaintDistance) / squared +
          probe.error * size / length(normal));
  // On a thin face the usual formula can be off by the face's whole length. No answer may be worse
  // than one that compares squared distances.
  drift = std::min(4 * drift, std::sqrt(kRoundingsOfAWeight * probe.rounding) * reach);
}

std::vector<Nearness> faces_near(const Mesh& mesh, const Probe& probe, double radius,
                                 const std::function<double(const Nearness&)>& narrow) {
  std::vector<Nearness> near;
  for (int face = 0; face < mesh.face_count(); ++face) {
    const Triangle t = mesh.triangle(face);
    if (distance_to_box(t, probe.at) - noise_of(probe, reach_of(t, probe.at)) > radius) continue;
    Nearness one(mesh, face, probe);
    if (one.sliver == Sliver::yes || one.low() > radius) continue;
    if (narrow) radius = std::min(radius, narrow(one));
    near.push_back(std::move(one));
  }
  std::erase_if(near, [&](const Nearness& one) { return one.low() > radius; });
  std::ranges::stable_sort(near, {}, [](const Nearness& one) { return one.closest().distance; });
  return near;
}

}  // namespace adjudge::reference::mesh
