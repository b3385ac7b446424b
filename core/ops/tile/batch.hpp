// What the signatures of all tile ops share.
#pragma once

#include "core/ops/op.hpp"

namespace adjudge::tile {

inline TensorType type_of(const Tensor& tensor) { return {tensor.dtype(), tensor.shape()}; }
inline bool is_scalar(std::string_view name) { return name == "alpha" || name == "beta"; }

/// Throws InputError if too much would be judged. `shapes` are those with a batch axis.
void check_batch(const Case& c, const std::vector<Shape>& shapes);
/// One matrix, saved without a batch axis, is a batch of one. So is a scalar of rank 0.
void add_batch_axis(Case& c, int batched_rank);
/// The variant of an op that has one type throughout.
std::string dtype_name(const Case& c);

}  // namespace adjudge::tile
