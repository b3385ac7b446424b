// The geometry builtins. Each is an op that answers one query for each row of its columns.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/ops/op.hpp"

namespace adjudge::mesh {

inline constexpr std::string_view kPrefix = "mesh.";

struct Column {
  std::string name;
  int width = 1;  ///< [n] or [n,3]
  DType dtype = DType::f32;
  bool differentiable = false;

  Shape shape(int64_t rows) const { return width == 1 ? Shape{rows} : Shape{rows, width}; }
};

/// Builtins of one kind share their columns, and the generators that aim at them.
enum class Kind : uint8_t { evaluation, point, ray, segments, triangles };

struct Builtin {
  std::string name;
  std::string summary;
  Kind kind;
  std::vector<Column> inputs;  ///< Beside the mesh's own tensors.
  std::vector<Column> outputs;
  std::vector<ParamSpec> params;
  /// The tensor of the mesh that has a gradient, if any.
  std::string vertices;

  std::string op() const { return std::string(kPrefix) + name; }
  bool searches() const { return kind == Kind::point || kind == Kind::ray; }
  bool seeks_furthest() const { return inputs.back().name == "min_dist"; }
  bool has_mesh() const { return kind != Kind::segments && kind != Kind::triangles; }
};

const std::vector<Builtin>& builtins();
const Builtin& builtin_of(const Case& c);
/// Of the queries.
int64_t count_of(const Case& c);
/// A param, which may be written as an integer.
double number_of(const Case& c, std::string_view param);

/// Throws InputError unless the coordinates are finite, and the indices in range.
void check_mesh(std::span<const double> points, std::span<const double> indices);

}  // namespace adjudge::mesh
