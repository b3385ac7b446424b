#include "properties/suites/mesh/shapes.hpp"

#include <algorithm>
#include <map>
#include <numbers>
#include <utility>

namespace adjudge::properties::mesh {
namespace {

Vector unit(Vector v) { return v * (1 / length(v)); }

int add_point(Surface& s, Vector p) {
  s.points.push_back(p);
  return static_cast<int>(s.points.size()) - 1;
}

void add_triangle(Surface& s, const Triangle& t) {
  s.faces.push_back({add_point(s, t[0]), add_point(s, t[1]), add_point(s, t[2])});
}

Surface sheet(Random& random, int cells, double bumps) {
  Surface s;
  for (int row = 0; row <= cells; ++row) {
    for (int column = 0; column <= cells; ++column) {
      const int at = add_point(
          s, {2.0 * column / cells - 1, 2.0 * row / cells - 1, bumps * random.real(-1, 1)});
      if (row == 0 || column == 0) continue;
      s.faces.push_back({at, at - 1, at - cells - 2});
      s.faces.push_back({at, at - cells - 2, at - cells - 1});
    }
  }
  return s;
}

/// Normals that are not weighted by angle give the wrong sign around its tip.
Surface spike(Random& random) {
  Surface s{.points = {{0, 0, 1}, {0, 0, -0.7}}};
  const double width = random.real(0.15, 0.8);
  const auto corner = [&](int k) {
    const double angle = 2 * std::numbers::pi * k / 3;
    return Vector{width * std::cos(angle), width * std::sin(angle), -0.5};
  };
  const auto cuts = static_cast<int>(random.integer(2, 5));
  for (int i = 0; i < cuts; ++i)
    add_point(s, corner(0) + (corner(1) - corner(0)) * (1.0 * i / cuts));
  add_point(s, corner(1));
  add_point(s, corner(2));
  const bool closed = random.one_in(2);
  for (int i = 0, rim = cuts + 2; i < rim; ++i) {
    s.faces.push_back({0, 2 + i, 2 + (i + 1) % rim});
    if (closed) s.faces.push_back({1, 2 + (i + 1) % rim, 2 + i});
  }
  return s;
}

Surface torn(Random& random) {
  const Surface whole = blob(random, 1, 0.3);
  Surface s{whole.points};
  for (size_t face = 0; face < whole.faces.size(); ++face) {
    if (random.one_in(3)) continue;
    if (random.one_in(3)) {
      add_triangle(s, whole.triangle(static_cast<int64_t>(face)));
    } else {
      s.faces.push_back(whole.faces[face]);
    }
    if (random.one_in(10)) std::swap(s.faces.back()[0], s.faces.back()[1]);
  }
  if (s.faces.empty()) s.faces = whole.faces;
  return s;
}

Surface soup(Random& random) {
  Surface s;
  for (int i = 0; i < 12; ++i) add_point(s, any_direction(random) * random.real(0.2, 1));
  const auto any = [&] { return static_cast<int>(random.integer(0, 11)); };
  for (int64_t i = random.integer(1, 14); i > 0; --i) s.faces.push_back({any(), any(), any()});
  s.faces.push_back({0, 1, 2});
  return s;
}

Surface slivers(Random& random) {
  Surface s;
  for (int i = 0; i < 12; ++i) {
    const Vector a = any_direction(random);
    const Vector along = any_direction(random);
    const Vector across = unit(cross(along, any_direction(random)));
    const double width = random.pick({0.1, 0.02, 1e-3, 1e-4, 1e-5, 3.6e-6, 1e-6, 1e-8});
    add_triangle(
        s, {a, a + along, a + along * random.pick({0.0, 0.5, random.real(0, 1)}) + across * width});
  }
  return s;
}

Surface unplaced(Random& random, Form form) {
  switch (form) {
    case Form::blob:
      return blob(random, random.pick({1, 1, 2}), 0.4);
    case Form::cube:
      return unit_cube();
    case Form::sheet:
      return sheet(random, random.pick({1, 2, 3, 5}), 0.5);
    case Form::floor:
      return sheet(random, random.pick({2, 4}), 0);
    case Form::spike:
      return spike(random);
    case Form::torn:
      return torn(random);
    case Form::soup:
      return soup(random);
    default:
      return slivers(random);
  }
}

}  // namespace

Triangle Surface::triangle(int64_t face) const {
  return {points[faces[face][0]], points[faces[face][1]], points[faces[face][2]]};
}

void Surface::add_to(Case& c) const {
  std::vector<double> coordinates;
  std::vector<double> indices;
  for (const Vector& p : points) coordinates.insert(coordinates.end(), {p.x, p.y, p.z});
  for (const auto& face : faces) indices.insert(indices.end(), face.begin(), face.end());
  c.inputs["points"] = Tensor::of(DType::f32, {std::ssize(points), 3}, coordinates);
  c.inputs["indices"] = Tensor::of(DType::i32, {std::ssize(faces), 3}, indices);
}

Surface unit_cube() {
  Surface s;
  for (int i = 0; i < 8; ++i) add_point(s, {i % 2 * 2 - 1.0, (i & 2) - 1.0, (i >> 1 & 2) - 1.0});
  s.faces = {{0, 2, 3}, {0, 3, 1}, {4, 5, 7}, {4, 7, 6}, {0, 1, 5}, {0, 5, 4},
             {2, 6, 7}, {2, 7, 3}, {0, 4, 6}, {0, 6, 2}, {1, 3, 7}, {1, 7, 5}};
  return s;
}

Surface blob(Random& random, int level, double roughness) {
  Surface s{
      {{1, 0, 0}, {-1, 0, 0}, {0, 1, 0}, {0, -1, 0}, {0, 0, 1}, {0, 0, -1}},
      {{0, 2, 4}, {2, 1, 4}, {1, 3, 4}, {3, 0, 4}, {2, 0, 5}, {1, 2, 5}, {3, 1, 5}, {0, 3, 5}}};
  for (; level > 0; --level) {
    std::map<std::pair<int, int>, int> middles;
    const auto middle = [&](int a, int b) {
      const auto [known, is_new] = middles.try_emplace(std::minmax(a, b));
      if (is_new) known->second = add_point(s, unit(s.points[a] + s.points[b]));
      return known->second;
    };
    for (const auto& [a, b, c] : std::exchange(s.faces, {})) {
      const std::array m{middle(a, b), middle(b, c), middle(c, a)};
      s.faces.insert(s.faces.end(), {{a, m[0], m[2]}, {b, m[1], m[0]}, {c, m[2], m[1]}, m});
    }
  }
  for (Vector& p : s.points) p = p * (1 - random.real(0, roughness));
  return s;
}

Surface make_surface(Random& random, Form form) {
  Surface s = unplaced(random, form);
  Triangle axes{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  std::ranges::rotate(axes, axes.begin() + random.integer(0, 2));
  if (form != Form::cube && form != Form::floor) {
    axes[0] = any_direction(random);
    axes[1] = unit(cross(axes[0], any_direction(random)));
    axes[2] = cross(axes[0], axes[1]);
  }
  s.size = std::ldexp(1, random.pick({0, 0, 3, -3, 14, -14}));
  const auto step = [&] { return static_cast<double>(random.integer(-2, 2)); };
  s.centre =
      Vector{step(), step(), step()} * (s.size * random.pick({0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 16.0}));
  const FloatFormat format = format_of(DType::f32);
  for (Vector& p : s.points) {
    p = s.centre + (axes[0] * p.x + axes[1] * p.y + axes[2] * p.z) * s.size;
    p = {format.round(p.x), format.round(p.y), format.round(p.z)};
  }
  for (int64_t i = 0; i < std::ssize(s.faces); ++i) {
    std::ranges::rotate(s.faces[i], s.faces[i].begin() + random.integer(0, 2));
    std::swap(s.faces[i], s.faces[random.integer(0, i)]);
  }
  return s;
}

Vector any_direction(Random& random) {
  return unit({random.real(-1, 1), random.real(-1, 1), random.real(-1, 1)});
}

double faint(Random& random, double most) { return std::exp2(-random.real(0, most)); }

Vector inside_of(Random& random, const Triangle& t) {
  const Vector w{random.real(0.05, 1), random.real(0.05, 1), random.real(0.05, 1)};
  return (t[0] * w.x + t[1] * w.y + t[2] * w.z) * (1 / (w.x + w.y + w.z));
}

Vector seam_of(Random& random, const Triangle& t) {
  const int64_t k = random.integer(0, 2);
  const double along =
      random.pick({0.0, 0.0, 0.5, random.real(0, 1), random.real(0, 1), faint(random, 24)});
  const double across = random.one_in(4) ? random.sign() * faint(random, 24) : 0;
  return t[k] + (t[(k + 1) % 3] - t[k]) * along + (t[(k + 2) % 3] - t[k]) * across;
}

}  // namespace adjudge::properties::mesh
