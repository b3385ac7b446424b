// Inside or outside, in Warp's four ways. Each gives a range, since rounding may leave both open.
#include <bit>
#include <numbers>

#include "reference/mesh/algebra.hpp"
#include "reference/mesh/nearness.hpp"
#include "reference/mesh/rays.hpp"
#include "reference/random/definitions.hpp"

namespace adjudge::reference::mesh {
namespace {

using std::numbers::pi;

/// Of a quantity that is positive inside.
struct Span {
  double low = 0, high = 0;

  void operator+=(Span other) { *this = {low + other.low, high + other.high}; }
  void hold(Span other) { *this = {std::min(low, other.low), std::max(high, other.high)}; }
};
constexpr Span kNoSpan{INFINITY, -INFINITY};
constexpr Span kAnySpan{-1, 1};

/// Two of three rays along the axes first hit the back of a face.
Span by_rays(const Mesh& mesh, const Probe& probe) {
  Span lead;
  for (const Vector axis : {Vector{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}) {
    const RayCandidates first = ray_candidates(mesh, PlainRay{probe.at, axis, probe.error});
    Span vote = first.open ? kAnySpan : kNoSpan;
    for (const int face : first.faces) {
      if (face < 0) {
        vote.hold({-1, -1});
        continue;
      }
      const Triangle t = mesh.triangle(face);
      const double back = dot(normal_of(t), axis);
      const double error = 16 * probe.rounding * reach_of(t, probe.at) * longest_edge(t);
      vote.hold({back > error ? 1.0 : -1.0, back < -error ? -1.0 : 1.0});
    }
    lead += vote;
  }
  return lead;
}

/// At least half of the rays cross an odd number of faces.
Span by_parity(const Mesh& mesh, const Probe& probe, const SignRule& rule) {
  constexpr int kWarpsSeed = 42;
  random::Stream stream = random::Stream::from(kWarpsSeed);
  const auto component = [&] { return 1 + rule.perturbation_scale * (2 * stream.uniform() - 1); };
  const double error = 8 * probe.rounding * (1 + std::abs(rule.perturbation_scale));
  Span lead{0.5, 0.5};
  for (int sample = 0; sample < rule.n_sample; ++sample) {
    const Vector dir{component(), component(), component()};
    // Warp draws a very short direction again.
    if (!(length(dir) > 2e-4)) return kAnySpan;
    const RayCandidates hits = ray_candidates(mesh, PlainRay{probe.at, dir, probe.error, error});
    const double vote = hits.count % 2 == 1 ? 1 : -1;
    lead += hits.open || hits.least_count < hits.most_count ? kAnySpan : Span{vote, vote};
  }
  return lead;
}

/// The generalized winding number exceeds the threshold.
Span by_winding_number(const Mesh& mesh, const Probe& probe, const SignRule& rule) {
  double angle = 0;
  double unsigned_angle = 0;
  double error = 0;
  for (int face = 0; face < mesh.face_count(); ++face) {
    // Van Oosterom and Strackee's formula, for unit vectors.
    Triangle t = mesh.triangle(face);
    double nearest = INFINITY;
    for (Vector& corner : t) {
      nearest = std::min(nearest, length(corner - probe.at));
      corner = (corner - probe.at) * (1 / length(corner - probe.at));
    }
    const double sine = dot(t[0], cross(t[1], t[2]));
    const double cosine = 1 + dot(t[0], t[1]) + dot(t[1], t[2]) + dot(t[2], t[0]);
    const double moved = 16 * probe.rounding + 6 * probe.error / nearest;
    // On the face, the angle jumps by a whole sphere.
    if (!(std::abs(sine) > moved || cosine > moved)) return kAnySpan;
    angle += 2 * std::atan2(sine, cosine);
    unsigned_angle += 2 * std::abs(std::atan2(sine, cosine));
    error += 2 * moved * longest_edge(t) / std::hypot(sine, cosine) + 8 * probe.rounding;
  }
  // Barill's method expands far faces to the second order. The next is the op's allowance for it.
  const double share = std::pow(std::abs(rule.accuracy), -3) + roundings(64);
  error = error / (4 * pi) + share * std::max(unsigned_angle / (4 * pi), 1.0);
  return {angle / (4 * pi) - rule.threshold - error, angle / (4 * pi) - rule.threshold + error};
}

/// The weights that the normal of a face at the closest feature may get: its angle at a corner
/// within `radius` of the closest point, or pi on an edge. Warp takes 2 pi where it sees neither.
Span weight_of(const Triangle& t, Vector closest, bool is_vertex, double radius, double slack) {
  // Warp finds the distance to an edge from a difference of squares.
  const bool is_seen = slack + (is_vertex ? 0 : std::sqrt(roundings(8)) * longest_edge(t)) < radius;
  Span weight = is_vertex && is_seen ? kNoSpan : Span{pi, is_seen ? pi : 2 * pi};
  for (int k = 0; k < 3; ++k) {
    if (length(t[k] - closest) > radius + slack) continue;
    const Vector a = t[(k + 1) % 3] - t[k];
    const Vector b = t[(k + 2) % 3] - t[k];
    const double angle = std::atan2(length(cross(a, b)), dot(a, b));
    // That of an arccosine.
    const double error = roundings(16) / std::max(std::sin(angle), std::sqrt(roundings(4)));
    weight.hold({angle - error, angle + error});
  }
  return weight;
}

/// The point lies behind the sum of the weighted normals. The faces that share the closest feature
/// must take part. So may any that steps of epsilon lead to, as they do in some orders of Warp's.
Span by_normal(const Mesh& mesh, const Probe& probe, const SignRule& rule, const Feature& feature) {
  const double epsilon = rule.epsilon * mesh.average_edge_length();
  const double rough = epsilon * roundings(2 * mesh.face_count() + 8);
  if (!(epsilon >= 0)) return kAnySpan;
  const Nearness own(mesh, feature.face, probe);
  std::vector<Nearness> near;
  for (double radius = 0, reached = own.high(); reached + epsilon + rough > radius;) {
    radius = reached + epsilon + rough;
    near = faces_near(mesh, probe, radius);
    for (const Nearness& one : near) reached = std::max(reached, one.high());
  }
  const Vector closest =
      std::ranges::find(own.projections, feature.corners, &Nearness::Projection::corners)->at;
  const double moved = own.drift + own.noise;
  const Triangle own_corners = mesh.triangle(feature.face);
  Span behind;
  for (const Nearness& one : near) {
    const Triangle t = mesh.triangle(one.face);
    const double slack = moved + one.drift + one.noise + rough;
    bool shares =
        one.sliver == Sliver::no && slack < epsilon && length(one.closest().at - closest) < slack;
    for (int k = 0; k < 3; ++k)
      shares =
          shares && ((feature.corners >> k & 1) == 0 || std::ranges::count(t, own_corners[k]) > 0);
    Span weight{0, 2 * pi};
    if (one.face == feature.face || (shares && feature.corners != 7)) {
      weight = weight_of(t, closest, std::has_single_bit(feature.corners), epsilon, slack);
      if (feature.corners == 7) weight.high = 2 * pi;
    }
    const Vector normal = normal_of(t);
    const double depth = dot(normal, closest - probe.at) / length(normal);
    const double error = moved + roundings(8) * reach_of(own_corners, probe.at) *
                                     std::pow(longest_edge(t), 2) / length(normal);
    const auto [low, high] =
        std::minmax({weight.low * (depth - error), weight.high * (depth - error),
                     weight.low * (depth + error), weight.high * (depth + error)});
    behind += {low, high};
  }
  return behind;
}

}  // namespace

std::vector<double> signs_of(const Mesh& mesh, const Probe& probe, const SignRule& rule,
                             std::span<const Feature> features) {
  Span inside = kNoSpan;
  switch (rule.method) {
    case SignRule::Method::none:
      return {0};
    case SignRule::Method::rays:
      inside = by_rays(mesh, probe);
      break;
    case SignRule::Method::parity:
      inside = by_parity(mesh, probe, rule);
      break;
    case SignRule::Method::winding_number:
      inside = by_winding_number(mesh, probe, rule);
      break;
    case SignRule::Method::normal:
      for (const Feature& feature : features) {
        inside.hold(by_normal(mesh, probe, rule, feature));
        if (inside.low <= 0 && inside.high >= 0) break;
      }
  }
  const double likely = inside.low + inside.high > 0 ? -1 : 1;
  if (inside.low > 0 || inside.high < 0) return {likely};
  return {likely, -likely};
}

}  // namespace adjudge::reference::mesh
