// The formats that a kernel for a graph may round in.
#pragma once

#include <optional>

#include "core/model/profile.hpp"
#include "core/ops/graph/graph.hpp"

namespace adjudge::reference::graph {

struct Precision {
  Precision(const adjudge::graph::Graph& graph, const Profile& declared);

  /// Whether saving may round even an input, or an operand of a product.
  bool saves_narrower() const {
    return profile.saved && saved &&
           (!narrow || saved->precision < narrow->precision ||
            saved->min_exponent > narrow->min_exponent);
  }

  /// What was declared, and what tensor cores do to operands of 16 bits and less.
  Profile profile;
  /// That of the arithmetic, unless the profile names an accumulator: f32, or f64 for f64.
  DType type = DType::f32;
  /// The 16-bit format of its inputs and outputs, if they have one. Operands of matrix products may
  /// be rounded to it.
  std::optional<FloatFormat> narrow;
  /// What is kept in memory for later may be rounded to this: tensors for the backward pass, and
  /// parts of gradients. It is `narrow` unless it is declared, and empty if nothing is lost.
  std::optional<FloatFormat> saved;
  /// The greatest of the least normal numbers of the formats that tensor cores may be given.
  double operand_min_normal = 0;
};

}  // namespace adjudge::reference::graph
