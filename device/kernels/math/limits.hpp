// Where the kernels leave f32 for f64. The host reads this too, to declare their precision.
#pragma once

namespace adjudge::kernels::math {

/// A product of f32 operands is ordinary while it stays within this power of two of 1, but for a
/// factor of 4 in each large one.
inline constexpr int kOrdinaryExponent = 96;
/// The degree of a sum of products of two operands. No formula has a lower one.
inline constexpr int kBilinear = 2;

}  // namespace adjudge::kernels::math
