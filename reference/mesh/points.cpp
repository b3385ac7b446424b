#include "reference/mesh/points.hpp"

#include <bit>

#include "reference/mesh/algebra.hpp"
#include "reference/mesh/nearness.hpp"

namespace adjudge::reference::mesh {
namespace {

/// What a limit on the distance may be taken for. Warp squares a negative one.
struct Limit {
  Limit(Number limit, double rounding)
      : exact(limit.value()),
        low(std::max((exact * (1 - 2 * rounding)) - limit.error() - kFaintDistance, 0.0)),
        high(std::abs(exact) * (1 + 2 * rounding) + limit.error()) {}

  double exact, low, high;
};

PointCandidates only_a_miss(bool open) { return {.features = {{}}, .signs = {0}, .open = open}; }

void allow_miss(PointCandidates& found, bool is_exact) {
  found.features.insert(is_exact ? found.features.begin() : found.features.end(), Feature{});
}

}  // namespace

double squared_distance(const Mesh& mesh, int face, Vector point) {
  return std::pow(Nearness(mesh, face, Probe(point)).closest().distance, 2);
}

PointCandidates closest_candidates(const Mesh& mesh, const Point& point, Number max_dist,
                                   const SignRule& rule) {
  const Probe probe(point);
  const Limit limit(max_dist, probe.rounding);
  if (std::isinf(probe.error + max_dist.error())) return only_a_miss(true);
  if (!std::isfinite(length(probe.at)) || !(limit.high > 0)) return only_a_miss(false);

  // Every face that is surely searched puts a ceiling on the winner's distance.
  double ceiling = INFINITY;
  const std::vector<Nearness> near = faces_near(mesh, probe, limit.high, [&](const Nearness& one) {
    return ceiling = one.sliver == Sliver::no ? std::min(ceiling, one.high()) : ceiling;
  });
  if (near.empty()) return only_a_miss(false);

  PointCandidates found{.least_distance = INFINITY};
  const double radius = std::min(ceiling, limit.high);
  for (const Nearness& one : near) {
    found.open = found.open || reach_of(mesh.triangle(one.face), probe.at) > kLargestLength;
    found.least_distance = std::min(found.least_distance, one.closest().distance - one.noise);
    found.most_distance = std::max(found.most_distance, std::min(radius + one.noise, one.high()));
    for (const Nearness::Projection& projection : one.projections) {
      if (projection.distance - one.noise <= std::min(radius, one.high()))
        found.features.push_back({one.face, projection.corners});
    }
  }
  // Of a face's features, the closest may lose to another that is computed to be as near.
  found.most_distance += near.front().noise;
  found.signs = signs_of(mesh, probe, rule, found.features);
  if (ceiling >= limit.low) allow_miss(found, near.front().closest().distance >= limit.exact);
  return found;
}

PointCandidates furthest_candidates(const Mesh& mesh, const Point& point, Number min_dist) {
  const Probe probe(point);
  const Limit limit(min_dist, probe.rounding);
  if (std::isnan(length(probe.at) + limit.exact)) return only_a_miss(false);
  if (std::isinf(probe.error + min_dist.error())) return only_a_miss(true);

  std::vector<std::pair<double, Feature>> corners;
  double floor = 0;
  const auto noise = [&](double distance) {
    return 8 * probe.rounding * distance + probe.error + kFaintDistance;
  };
  for (int face = 0; face < mesh.face_count(); ++face) {
    const Triangle t = mesh.triangle(face);
    const double reach = reach_of(t, probe.at);
    if (reach > kLargestLength) return only_a_miss(true);
    if (reach + noise(reach) < floor) continue;
    const Sliver sliver = sliver_of(t, probe.rounding);
    if (sliver == Sliver::yes) continue;
    if (sliver == Sliver::no) floor = std::max(floor, reach - noise(reach));
    for (int k = 0; k < 3; ++k)
      corners.emplace_back(length(t[k] - probe.at), Feature{face, 1U << k});
  }
  std::erase_if(corners, [&](const auto& corner) {
    return corner.first + noise(corner.first) < std::max(floor, limit.low);
  });
  if (corners.empty()) return only_a_miss(false);

  std::ranges::stable_sort(corners, std::greater{},
                           [](const auto& corner) { return corner.first; });
  PointCandidates found{.signs = {0},
                        .least_distance = corners.back().first - noise(corners.back().first),
                        .most_distance = corners.front().first + noise(corners.front().first)};
  for (const auto& corner : corners) found.features.push_back(corner.second);
  if (floor <= limit.high) allow_miss(found, corners.front().first <= limit.exact);
  return found;
}

PointAnswer answer_on(const Mesh& mesh, const Vertices& positions, const Point& point,
                      const Feature& feature) {
  const Number zero = traced::constant(0, DType::f32);
  const Number one = traced::constant(1, DType::f32);
  if (feature.face < 0) return {.u = zero, .v = zero};
  PointAnswer answer{.result = true, .face = feature.face};
  if (std::has_single_bit(feature.corners)) {
    answer.u = feature.corners == 1 ? one : zero;
    answer.v = feature.corners == 2 ? one : zero;
    return answer;
  }

  // Ericson, Real-Time Collision Detection, 5.1.5. It has the largest errors of the usual formulas.
  const Corners corners = mesh.corners(feature.face, positions);
  const Point ab = difference(corners[1], corners[0]);
  const Point ac = difference(corners[2], corners[0]);
  Point along_ab;
  Point along_ac;
  for (int k = 0; k < 3; ++k) {
    const Point to_point = difference(point, corners[k], mesh.triangle(feature.face));
    along_ab[k] = dot(ab, to_point);
    along_ac[k] = dot(ac, to_point);
  }
  const auto weight = [&](int k) {
    const int i = (k + 1) % 3;
    const int j = (k + 2) % 3;
    if ((feature.corners >> k & 1) == 0) return zero;
    if (feature.corners == 7) return along_ab[i] * along_ac[j] - along_ab[j] * along_ac[i];
    // On an edge, a corner weighs as much as the point lies toward it from the other end.
    const int other = (feature.corners >> i & 1) != 0 ? i : j;
    const Point toward{zero, along_ab[other], along_ac[other]};
    return toward[k] - toward[other];
  };
  const Point weights{weight(0), weight(1), weight(2)};
  const Number total = weights[0] + weights[1] + weights[2];
  if (!is_clear_of_zero(total)) {
    const std::array operands{point, corners[0], corners[1], corners[2]};
    answer.u = loosely(weights[0].value() / total.value(), 1, operands);
    answer.v = loosely(weights[1].value() / total.value(), 1, operands);
    return answer;
  }
  const Number scale = 1 / total;
  const Number w = weights[2] * scale;
  const Number v = weights[1] * scale;
  const Number u = 1 - v - w;
  // Any weight may be what the others leave of 1.
  answer.u = within(u, u.error() + roundings(4));
  answer.v = within(v, answer.u.error());
  return answer;
}

PointAnswer any_answer(const Mesh& mesh, const Vertices& positions, const Point& point,
                       const PointCandidates& candidates) {
  const Feature& feature = candidates.features[any_of(candidates.features.size())];
  PointAnswer answer = answer_on(mesh, positions, point, feature);
  if (answer.result) answer.sign = candidates.signs[any_of(candidates.signs.size())];
  if (candidates.open) answer.u = answer.v = loosely(0, INFINITY, {&point, 1});
  return answer;
}

}  // namespace adjudge::reference::mesh
