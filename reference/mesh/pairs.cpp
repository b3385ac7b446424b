#include "reference/mesh/pairs.hpp"

#include <algorithm>

#include "reference/bounds/rounding.hpp"
#include "reference/mesh/algebra.hpp"

namespace adjudge::reference::mesh {
namespace {

using Place = SegmentCandidates::Place;

/// Finds the pairs of places for one reading of which segments are points.
class Segments {
 public:
  explicit Segments(const Ends& ends)
      : first_(values_of(ends[1]) - values_of(ends[0])),
        second_(values_of(ends[3]) - values_of(ends[2])),
        starts_(values_of(ends[0]) - values_of(ends[2])),
        reach_(length(starts_) + length(first_) + length(second_)) {
    for (const Point& end : ends) carried_ += error_of(end);
    // Warp forms the points in the segments' own coordinates.
    noise_ = roundings(6) * (length(values_of(ends[0])) + reach_) + carried_ + kFaintDistance;
  }

  bool is_in_range() const { return reach_ + noise_ <= kLargestLength; }

  /// The answers that the test of a segment against `epsilon` may give, the exact one first.
  std::vector<bool> may_be_a_point(bool second, Number epsilon) const {
    const double size = length(second ? second_ : first_);
    const double error = size * roundings(4) + carried_ + (size > 0 ? kFaintDistance : 0);
    const bool exact = size * size <= epsilon.value();
    const bool surely = std::pow(size + error, 2) <= epsilon.value() - epsilon.error();
    const bool never = std::pow(std::max(size - error, 0.0), 2) > epsilon.value() + epsilon.error();
    return surely || never ? std::vector{exact} : std::vector{exact, !exact};
  }

  /// False if a segment is too short to divide by.
  bool add(SegmentCandidates& found, bool first_is_point, bool second_is_point) const {
    const double first_size = first_is_point ? INFINITY : length(first_);
    const double second_size = second_is_point ? INFINITY : length(second_);
    const double shortest = std::min(first_size, second_size);
    if (shortest < kLeastLength + 4 * carried_) return false;
    // How far a point may slide along its segment, if the other is held.
    const double slide = reach_ * (roundings(32) + 4 * carried_ / shortest);

    std::vector<SegmentCandidates::Pair> pairs;
    double best = INFINITY;
    const auto consider = [&](Place on_first, double s, double s_error, Place on_second, double t,
                              double t_error, double drift) {
      if (std::abs(s - 0.5) > 0.5 + s_error || std::abs(t - 0.5) > 0.5 + t_error) return;
      const double distance = length(starts_ + first_ * s - second_ * t);
      pairs.push_back(
          {on_first, on_second, distance, std::hypot(distance, drift) - distance + noise_});
      if (std::max(std::abs(s - 0.5), std::abs(t - 0.5)) > 0.5 || distance >= best) return;
      best = distance;
      std::swap(pairs.front(), pairs.back());
    };
    for (const Place end : {Place::start, Place::end}) {
      const double at = end == Place::start ? 0 : 1;
      const bool on_first = end == Place::start || !first_is_point;
      const bool on_second = end == Place::start || !second_is_point;
      if (on_first) consider(end, at, 0, Place::start, 0, 0, 0);
      if (on_first && !second_is_point) {
        consider(end, at, 0, Place::end, 1, 0, 0);
        consider(end, at, 0, Place::between, t_for(at), slide / second_size, slide);
      }
      if (on_second && !first_is_point)
        consider(Place::between, s_for(at), slide / first_size, end, at, 0, slide);
    }

    double drift = slide;
    double spread = 0;  // By how much the distance can vary along the first segment.
    bool anywhere = false;
    if (!first_is_point && !second_is_point) {
      const Vector normal = cross(first_, second_);
      const double sine = length(normal) / (first_size * second_size);
      const double along = slide / (sine * sine);
      // The lines' closest points may lie as far beyond an end as s can err.
      drift += std::sqrt(2 * slide * std::min(along, first_size));
      spread = first_size * sine;
      const double s = dot(normal, cross(second_, starts_)) / dot(normal, normal);
      anywhere = !(4 * along < first_size);
      if (!anywhere) {
        consider(Place::between, s, along / first_size, Place::between, t_for(s),
                 (along + slide) / second_size, drift);
      } else if (s >= 0 && s <= 1 && t_for(s) >= 0 && t_for(s) <= 1) {
        best = std::min(best, length(starts_ + first_ * s - second_ * t_for(s)));
      }
      const auto [low, high] = std::minmax({t_for(0), t_for(1)});
      anywhere = anywhere && high >= -slide / second_size && low <= 1 + slide / second_size;
    }
    const double ceiling = std::min(std::hypot(best, drift), best + slide + spread) + noise_;
    std::erase_if(pairs, [&](const auto& pair) { return pair.distance - noise_ > ceiling; });
    if (anywhere) pairs.push_back({Place::anywhere, Place::anywhere, best, ceiling - best});
    found.pairs.insert(found.pairs.end(), pairs.begin(), pairs.end());
    found.least_distance = std::min(found.least_distance, best - noise_);
    found.most_distance = std::max(found.most_distance, ceiling + noise_);
    return true;
  }

 private:
  double t_for(double s) const {
    return dot(starts_ + first_ * s, second_) / dot(second_, second_);
  }
  double s_for(double t) const { return dot(second_ * t - starts_, first_) / dot(first_, first_); }

  Vector first_, second_, starts_;
  double reach_;
  double carried_ = 0;
  double noise_ = 0;
};

/// With 11 bits more than f64.
using Long = VectorOf<Size>;
using LongTriangle = std::array<Long, 3>;

/// The widest gap between two triangles along any of the axes that can separate them. It is
/// negative if they overlap along all. `in_plane` leaves out those that leave their common plane.
Size separation(const LongTriangle& first, const LongTriangle& second, bool in_plane) {
  Size widest = -INFINITY;
  const auto along = [&](Long axis) {
    if (axis == Long{}) return;
    const auto ends = [&](const LongTriangle& t) {
      return std::minmax({dot(axis, t[0]), dot(axis, t[1]), dot(axis, t[2])});
    };
    const auto [low, high] = ends(first);
    const auto [other_low, other_high] = ends(second);
    widest = std::max(widest, std::max(low - other_high, other_low - high) / length(axis));
  };
  const auto edge = [](const LongTriangle& t, int k) { return t[(k + 1) % 3] - t[k]; };
  for (const LongTriangle& t : {first, second}) {
    const Long normal = cross(edge(t, 0), edge(t, 1));
    if (!in_plane) along(normal);
    for (int k = 0; k < 3; ++k) along(cross(normal, edge(t, k)));
  }
  for (int k = 0; k < 9 && !in_plane; ++k) along(cross(edge(first, k / 3), edge(second, k % 3)));
  return widest;
}

}  // namespace

SegmentCandidates segment_candidates(const Ends& ends, Number epsilon) {
  const Segments segments(ends);
  if (!segments.is_in_range() || std::isnan(epsilon.value())) return {};
  SegmentCandidates found;
  for (const bool first_is_point : segments.may_be_a_point(false, epsilon)) {
    for (const bool second_is_point : segments.may_be_a_point(true, epsilon)) {
      if (!segments.add(found, first_is_point, second_is_point)) return {};
    }
  }
  return found;
}

Point closest_point_edge_edge(const Point& p1, const Point& q1, const Point& p2, const Point& q2,
                              Number epsilon) {
  const Ends ends{p1, q1, p2, q2};
  const SegmentCandidates candidates = segment_candidates(ends, epsilon);
  if (candidates.pairs.empty()) {
    const Number open = loosely(NAN, INFINITY, ends);
    return {open, open, open};
  }
  const auto [on_first, on_second, distance, error] =
      candidates.pairs[any_of(candidates.pairs.size())];

  // Ericson, Real-Time Collision Detection, 5.1.9.
  const Point first = difference(q1, p1);
  const Point second = difference(q2, p2);
  const Point starts = difference(p1, p2);
  const Number a = dot(first, first);
  const Number b = dot(first, second);
  const Number c = dot(first, starts);
  const Number e = dot(second, second);
  const Number f = dot(second, starts);
  Number s = traced::constant(on_first == Place::end ? 1 : 0, DType::f32);
  Number t = traced::constant(on_second == Place::end ? 1 : 0, DType::f32);
  const Number determinant = a * e - b * b;
  const bool both_slide = on_first == Place::between && on_second == Place::between;
  if (on_first == Place::anywhere || (both_slide && !is_clear_of_zero(determinant)))
    return {loosely(0.5, 0.5, ends), loosely(0.5, 0.5, ends), loosely(distance, error, ends)};
  if (on_first == Place::between) s = both_slide ? (b * f - c * e) / determinant : (b * t - c) / a;
  if (on_second == Place::between) t = (b * s + f) / e;

  Point gap;
  for (int i = 0; i < 3; ++i) gap[i] = (p1[i] + first[i] * s) - (p2[i] + second[i] * t);
  const Number squared = dot(gap, gap);
  // The errors of s and t reach the distance only in the second order.
  return {
      s, t,
      is_clear_of_zero(squared) ? within(sqrt(squared), error) : loosely(distance, error, ends)};
}

bool intersect_tri_tri(const Corners& first, const Corners& second) {
  std::array<LongTriangle, 2> both;
  Size carried = 0;
  Size reach = 0;
  Size thinness = 0;
  Size least_size = INFINITY;
  int finest_bit = kNoBit;
  DType dtype = DType::f32;
  for (int side = 0; side < 2; ++side) {
    LongTriangle& t = both[side];
    for (int k = 0; k < 3; ++k) {
      const Point& p = (side == 0 ? first : second)[k];
      t[k] = {p[0].value(), p[1].value(), p[2].value()};
      for (const Number x : p) {
        carried = std::max<Size>(carried, 2 * x.error());
        finest_bit =
            std::min(finest_bit, std::isfinite(x.value()) ? lowest_bit(x.value()) : -kNoBit);
        if (!x.is_literal()) dtype = x.dtype();
      }
      reach = std::max(reach, length(t[k]));
    }
    const Size size = std::max({length(t[1] - t[0]), length(t[2] - t[1]), length(t[0] - t[2])});
    thinness += size * size / length(cross(t[1] - t[0], t[2] - t[0]));
    least_size = std::min(least_size, size);
  }
  // Rounding cannot take triangles out of a plane across an axis.
  const bool in_plane =
      carried == 0 && std::ranges::any_of(std::array{&Long::x, &Long::y, &Long::z}, [&](auto axis) {
        const auto is_level = [&](const Long& p) { return p.*axis == both[0][0].*axis; };
        return std::ranges::all_of(both[0], is_level) && std::ranges::all_of(both[1], is_level);
      });
  const Size gap = separation(both[0], both[1], in_plane);
  const Size rounding = traced::constant(0, dtype).unit_roundoff();
  // On a coarse lattice in that plane nothing rounds, and triangles that touch intersect.
  const bool is_exact =
      in_plane && reach < std::ldexp(Size{1}, finest_bit + 5) && std::isfinite(thinness);
  const bool is_sure =
      (is_exact || std::abs(gap) > 8 * rounding * reach * thinness + 2 * carried) &&
      reach <= kLargestLength && least_size >= kLeastLength;
  return (gap <= 0) != (any_of(is_sure ? 1 : 2) == 1);
}

}  // namespace adjudge::reference::mesh
