// The formats that a kernel for a graph may round in.
#pragma once

#include <optional>

#include "core/model/profile.hpp"
#include "core/ops/graph/graph.hpp"

namespace adjudge::reference::graph {

struct Precision {
  Precision(const adjudge::graph::Graph& graph, const Profile& declared);

  /// What was declared, and what tensor cores do to operands of 16 bits and less.
  Profile profile;
  /// That of the arithmetic, unless the profile names an accumulator: f32, or f64 for f64.
  DType type = DType::f32;
  /// The 16-bit format of its inputs and outputs, if they have one. Operands of matrix products and
  /// saved tensors may be rounded to it.
  std::optional<FloatFormat> narrow;
  /// The greatest of the least normal numbers of the formats that tensor cores may be given.
  double operand_min_normal = 0;
};

}  // namespace adjudge::reference::graph
