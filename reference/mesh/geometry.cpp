#include "reference/mesh/geometry.hpp"

#include <algorithm>

#include "core/ops/mesh/builtins.hpp"
#include "reference/mesh/algebra.hpp"

namespace adjudge::reference::mesh {

Mesh::Mesh(std::span<const double> points, std::span<const double> indices) {
  adjudge::mesh::check_mesh(points, indices);
  for (size_t i = 0; i + 2 < points.size(); i += 3)
    points_.push_back({points[i], points[i + 1], points[i + 2]});
  for (size_t i = 0; i + 2 < indices.size(); i += 3) {
    std::copy_n(&indices[i], 3, faces_.emplace_back().begin());
    const Triangle t = triangle(face_count() - 1);
    average_edge_length_ += (length(t[1] - t[0]) + length(t[2] - t[1]) + length(t[0] - t[2])) /
                            static_cast<double>(indices.size());
  }
}

Corners Mesh::corners(int face, const Vertices& vertices) const {
  const auto [a, b, c] = vertices_of(face);
  return {vertices(a), vertices(b), vertices(c)};
}

Point interpolate(const Corners& corners, Number u, Number v) {
  const Number w = 1 - u - v;
  Point result;
  for (int i = 0; i < 3; ++i) {
    const auto [a, b, c] = std::array{corners[0][i], corners[1][i], corners[2][i]};
    result[i] = either(a * u + b * v + c * w, c + (a - c) * u + (b - c) * v);
  }
  return result;
}

Point face_normal(const Corners& corners) {
  const Point a = difference(corners[1], corners[0]);
  const Point b = difference(corners[2], corners[0]);
  Point normal{a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
  const Number squared = dot(normal, normal);
  if (!is_clear_of_zero(squared)) {
    const bool is_zero = squared.value() == 0 && squared.error() == 0;
    for (Number& x : normal) x = loosely(0, is_zero ? 0 : INFINITY, corners);
    return normal;
  }
  const Number scale = 1 / sqrt(squared);
  for (Number& x : normal) x *= scale;
  return normal;
}

}  // namespace adjudge::reference::mesh
