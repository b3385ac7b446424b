#include "reference/mesh/rays.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>

#include "reference/bounds/formulas.hpp"
#include "reference/mesh/algebra.hpp"

namespace adjudge::reference::mesh {
namespace {

using Edge = std::pair<Vector, Vector>;

/// A face that the ray meets or comes near.
struct Crossing {
  int face = 0;
  bool exact = false;  ///< The exact ray meets it, edges included.
  /// The same, where an edge belongs to just one of two faces that lie on either side of it.
  bool odd = false;
  std::vector<Edge> grazed;  ///< The edges that rounding may put on either side of the ray.
  double t = 0, least_t = 0, most_t = 0;
};

/// Looks along a ray, which is then the origin of x and y. z is the distance along it.
class View {
 public:
  explicit View(const PlainRay& ray)
      : ray_(ray), speed_(length(ray.dir)), rounding_(roundings(1)), z_(ray.dir * (1 / speed_)) {
    x_ = cross(z_, std::abs(z_.x) < 0.5 ? Vector{1, 0, 0} : Vector{0, 1, 0});
    x_ = x_ * (1 / length(x_));
    y_ = cross(z_, x_);
  }

  std::optional<Crossing> crossing(const Triangle& world) const {
    const Triangle t{seen(world[0]), seen(world[1]), seen(world[2])};
    const double widest = std::max({blur(t[0]), blur(t[1]), blur(t[2])});
    for (const auto axis : {&Vector::x, &Vector::y}) {
      const auto [low, high] = std::minmax({t[0].*axis, t[1].*axis, t[2].*axis});
      if (low > widest || high < -widest) return std::nullopt;
    }
    Crossing found;
    for (int k = 0; k < 3; ++k) {
      // In one order for both its faces, so that they get the same answers.
      const Edge edge = std::minmax(world[k], world[(k + 1) % 3]);
      const Vector a = seen(edge.first);
      const Vector b = seen(edge.second);
      if (flat_distance(a, b) <= std::max(blur(a), blur(b))) found.grazed.push_back(edge);
      if ((a.y > 0) != (b.y > 0) && (cross(a, b).z > 0) == (b.y > a.y)) found.odd = !found.odd;
    }
    if (!found.odd && found.grazed.empty()) return std::nullopt;

    const auto side = [&](int k) {
      return dot(ray_.dir, cross(world[k] - ray_.start, world[(k + 1) % 3] - ray_.start));
    };
    const auto [least, most] = std::minmax({side(0), side(1), side(2)});
    found.exact = found.grazed.empty() || (least < 0) != (most > 0);
    set_range(found, world, t, widest);
    return found;
  }

 private:
  Vector seen(Vector p) const {
    return {dot(x_, p - ray_.start), dot(y_, p - ray_.start), dot(z_, p - ray_.start)};
  }

  /// How far rounding may move a vertex: 5 roundings in each of two sheared coordinates.
  double blur(Vector p) const {
    return (8 * rounding_ + 2 * ray_.dir_error / speed_) * length(p) + ray_.start_error;
  }

  static double flat_distance(Vector a, Vector b) {
    a.z = b.z = 0;
    const double squared = dot(b - a, b - a);
    return length(squared == 0 ? a : a + (b - a) * std::clamp(dot(a, a - b) / squared, 0.0, 1.0));
  }

  /// t is that of the plane, and also a mean of the corners', which bounds it if the ray grazes.
  void set_range(Crossing& found, const Triangle& world, const Triangle& t, double widest) const {
    const auto [low, high] = std::minmax({t[0].z, t[1].z, t[2].z});
    const Vector normal = normal_of(world);
    const double slope = dot(normal, z_);
    const double plane = slope == 0 ? low : dot(normal, world[0] - ray_.start) / slope;
    const double size = longest_edge(world);
    const double margin = 2 * widest;
    const double error = slope == 0 ? INFINITY : margin * (1 + size * size / std::abs(slope));
    const double at = std::clamp(plane, low, high);
    found.t = at / speed_;
    found.least_t = std::max(at - error, low - margin) / speed_;
    found.most_t = std::min(at + error, high + margin) / speed_;
  }

  PlainRay ray_;
  double speed_;
  double rounding_;
  Vector z_, x_, y_;
};

/// For each group of faces of which a watertight test must hit one, the greatest t of that hit.
///
/// Grazed edges join faces into groups. Where each such edge has an even number of faces, moving
/// vertices a little cannot change whether the group is hit an odd number of times.
std::vector<double> sure_hits(std::span<const Crossing> crossings) {
  std::vector<size_t> leaders(crossings.size());
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto leader = [&](size_t i) {
    while (leaders[i] != i) i = leaders[i] = leaders[leaders[i]];
    return i;
  };
  std::map<Edge, std::vector<size_t>> faces_of;
  for (size_t i = 0; i < crossings.size(); ++i) {
    for (const Edge& edge : crossings[i].grazed) {
      if (edge.first == edge.second) continue;
      faces_of[edge].push_back(i);
      leaders[leader(i)] = leader(faces_of[edge].front());
    }
  }
  struct Group {
    bool odd = false;
    bool leaks = false;
    double most_t = 0;
  };
  std::map<size_t, Group> groups;
  for (const auto& [edge, faces] : faces_of) {
    if (faces.size() % 2 == 1) groups[leader(faces.front())].leaks = true;
  }
  for (size_t i = 0; i < crossings.size(); ++i) {
    Group& group = groups[leader(i)];
    group.odd = group.odd != crossings[i].odd;
    group.leaks = group.leaks || crossings[i].least_t < 0;
    group.most_t = std::max(group.most_t, crossings[i].most_t);
  }
  std::vector<double> sure;
  for (const auto& [first, group] : groups) {
    if (group.odd && !group.leaks) sure.push_back(group.most_t);
  }
  return sure;
}

bool is_in_range(double size) { return size >= kLeastLength && size <= kLargestLength; }

}  // namespace

RayCandidates ray_candidates(const Mesh& mesh, const PlainRay& ray, const FaceFilter& filter) {
  RayCandidates found{.faces = {-1}};
  const double speed = length(ray.dir);
  if (std::isnan(length(ray.start) + speed) || std::isnan(ray.limit)) return found;
  if (speed + ray.dir_error == 0) return found;
  found.open = !is_in_range(speed) || !(4 * ray.dir_error < speed) ||
               !std::isfinite(length(ray.start) + ray.start_error);
  if (found.open) return found;

  const View view(ray);
  std::vector<Crossing> crossings;
  for (int face = 0; face < mesh.face_count(); ++face) {
    if (filter && !filter(face)) continue;
    const Triangle t = mesh.triangle(face);
    std::optional<Crossing> crossing = view.crossing(t);
    if (!crossing) continue;
    found.open = found.open || (longest_edge(t) > 0 && !is_in_range(reach_of(t, ray.start)));
    crossing->face = face;
    crossings.push_back(*std::move(crossing));
  }
  double ceiling = INFINITY;
  for (const double t : sure_hits(crossings)) {
    ceiling = std::min(ceiling, t);
    found.least_count += t < ray.least_limit ? 1 : 0;
  }

  std::erase_if(crossings, [&](const Crossing& each) {
    return each.most_t < 0 || std::max(each.least_t, 0.0) >= ray.most_limit;
  });
  const auto is_hit = [&](const Crossing& each) {
    return each.exact && each.t >= 0 && each.t < ray.limit;
  };
  std::ranges::stable_sort(crossings, {},
                           [&](const Crossing& each) { return std::pair(!is_hit(each), each.t); });
  found.most_count = static_cast<int>(crossings.size());
  found.count =
      std::max(static_cast<int>(std::ranges::count_if(crossings, is_hit)), found.least_count);
  found.faces.clear();
  for (const Crossing& each : crossings) {
    if (each.least_t <= ceiling) found.faces.push_back(each.face);
  }
  if (found.least_count == 0)
    found.faces.insert(found.count == 0 ? found.faces.begin() : found.faces.end(), -1);
  return found;
}

RayCandidates ray_candidates(const Mesh& mesh, const Ray& ray, Number max_t,
                             const FaceFilter& filter) {
  const double limit = max_t.value();
  if (std::isinf(max_t.error())) return {.faces = {-1}, .open = true};
  return ray_candidates(
      mesh,
      PlainRay{values_of(ray.start), values_of(ray.dir), error_of(ray.start), error_of(ray.dir),
               limit, limit - max_t.error(), limit + max_t.error()},
      filter);
}

RayAnswer answer_on(const Mesh& mesh, const Vertices& positions, const Ray& ray, int face) {
  const Number zero = traced::constant(0, DType::f32);
  if (face < 0) return {false, 0, zero, zero, zero, zero, {zero, zero, zero}};

  // Woop, Benthin and Wald, Watertight Ray/Triangle Intersection.
  const Corners corners = mesh.corners(face, positions);
  const auto z =
      std::ranges::max_element(ray.dir, {}, [](Number x) { return std::abs(x.value()); }) -
      ray.dir.begin();
  const auto x = (z + (ray.dir[z].value() < 0 ? 2 : 1)) % 3;
  const auto y = 3 - x - z;
  const Number scale = 1 / ray.dir[z];
  Corners sheared;
  for (int k = 0; k < 3; ++k) {
    const Point p = difference(corners[k], ray.start, mesh.triangle(face));
    const Number along = p[z] * scale;
    sheared[k] = {p[x] - ray.dir[x] * along, p[y] - ray.dir[y] * along, along};
  }
  const auto weight = [&](int k) {
    const Point& a = sheared[(k + 2) % 3];
    const Point& b = sheared[(k + 1) % 3];
    return a[0] * b[1] - a[1] * b[0];
  };
  const Point weights{weight(0), weight(1), weight(2)};
  const Point heights{sheared[0][2], sheared[1][2], sheared[2][2]};
  const Number total = weights[0] + weights[1] + weights[2];
  RayAnswer answer{
      .result = true, .face = face, .sign = frozen(total), .normal = face_normal(corners)};
  if (is_clear_of_zero(total)) {
    const Number share = 1 / total;
    answer.t = dot(weights, heights) * share;
    answer.u = weights[0] * share;
    answer.v = weights[1] * share;
    return answer;
  }
  // The ray lies in the plane, and any point of the face will do.
  const std::array operands{ray.start, ray.dir, corners[0], corners[1], corners[2]};
  const auto [low, high] =
      std::minmax({heights[0].value(), heights[1].value(), heights[2].value()});
  answer.t = loosely((low + high) / 2, (high - low) / 2 + 4 * error_of(heights), operands);
  answer.u = loosely(0.5, 0.5 + roundings(8), operands);
  answer.v = loosely(0.5, 0.5 + roundings(8), operands);
  return answer;
}

RayAnswer any_answer(const Mesh& mesh, const Vertices& positions, const Ray& ray,
                     const RayCandidates& candidates) {
  RayAnswer answer =
      answer_on(mesh, positions, ray, candidates.faces[any_of(candidates.faces.size())]);
  if (candidates.open)
    answer.t = answer.u = answer.v = loosely(0, INFINITY, std::array{ray.start, ray.dir});
  return answer;
}

bool any_anyhit(const RayCandidates& candidates) {
  const bool either = candidates.open || (candidates.least_count == 0 && candidates.most_count > 0);
  return (candidates.count > 0) != (any_of(either ? 2 : 1) == 1);
}

int any_count(const RayCandidates& candidates) {
  const int choices = candidates.most_count - candidates.least_count + 1;
  const auto step = static_cast<int>(any_of(choices));
  return candidates.least_count + (candidates.count - candidates.least_count + step) % choices;
}

}  // namespace adjudge::reference::mesh
