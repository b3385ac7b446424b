// Meshes as the reference sees them, and what is evaluated at a place on one.
#pragma once

#include <array>
#include <cmath>
#include <functional>
#include <span>
#include <vector>

#include "reference/bounds/number.hpp"

namespace adjudge::reference::mesh {

using traced::Number;
using Point = std::array<Number, 3>;
using Corners = std::array<Point, 3>;
/// Gives a vertex's position or velocity on the current tape.
using Vertices = std::function<Point(int vertex)>;

template <class T>
struct VectorOf {
  T x = 0, y = 0, z = 0;

  friend VectorOf operator+(VectorOf a, VectorOf b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
  friend VectorOf operator-(VectorOf a, VectorOf b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
  friend VectorOf operator*(VectorOf a, T s) { return {a.x * s, a.y * s, a.z * s}; }
  friend T dot(VectorOf a, VectorOf b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
  friend VectorOf cross(VectorOf a, VectorOf b) {
    return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
  }
  friend T length(VectorOf a) { return std::sqrt(dot(a, a)); }
  auto operator<=>(const VectorOf&) const = default;
};
/// For finding the candidates. An f64 has 29 bits more than any margin there needs.
using Vector = VectorOf<double>;
using Triangle = std::array<Vector, 3>;

/// It holds no Number, so it outlives tapes. Make it once for all queries.
class Mesh {
 public:
  /// Three coordinates a vertex, and three indices a face. Throws InputError if a coordinate is
  /// not finite or an index is out of range.
  Mesh(std::span<const double> points, std::span<const double> indices);

  int face_count() const { return static_cast<int>(faces_.size()); }
  const std::array<int, 3>& vertices_of(int face) const { return faces_.at(face); }
  Triangle triangle(int face) const {
    return {points_[faces_[face][0]], points_[faces_[face][1]], points_[faces_[face][2]]};
  }
  Corners corners(int face, const Vertices& vertices) const;
  double average_edge_length() const { return average_edge_length_; }

 private:
  std::vector<Vector> points_;
  std::vector<std::array<int, 3>> faces_;
  double average_edge_length_ = 0;
};

/// mesh_eval_position and mesh_eval_velocity: u a + v b + (1 - u - v) c.
Point interpolate(const Corners& corners, Number u, Number v);
/// mesh_eval_face_normal. It is zero if the first corner is also another, and else open without
/// area.
Point face_normal(const Corners& corners);

}  // namespace adjudge::reference::mesh
