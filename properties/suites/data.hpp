// Tensors with structure, for generators. Uniform noise alone finds little.
#pragma once

#include <array>

#include "core/model/tensor.hpp"
#include "properties/suites/draw.hpp"

namespace adjudge::properties {

/// Integer dtypes follow these as far as they can, over their whole range.
enum class Style : uint8_t {
  small_integers,   ///< In [-8, 8], so that results can be exact.
  uniform,          ///< In (-1, 1).
  positive,         ///< In [0.5, 1): nothing cancels.
  sparse,           ///< Mostly zeros, so that one term makes a result and its bound is tight.
  nearly_constant,  ///< Differences cancel.
  scaled,           ///< Uniform, times one power of two from across the exponent range.
  mixed_scales,     ///< Each with its own power of two, across a quarter of the range.
  extremes,    ///< Zeros of both signs, subnormals and the largest numbers, among ordinary ones.
  non_finite,  ///< A few NaNs and infinities among ordinary numbers.
};

/// Finite, and of moderate size.
inline constexpr std::array kOrdinaryStyles{Style::uniform, Style::positive, Style::sparse,
                                            Style::nearly_constant, Style::mixed_scales};

Tensor make_tensor(Random& random, DType dtype, const Shape& shape, Style style);

/// The same elements, laid out as a view: padded, transposed, reversed or misaligned.
/// With `scattered`, no two elements are neighbours.
Tensor make_view(Random& random, const Tensor& tensor, bool scattered = false);

/// `value` rounded to the dtype, then moved by this many of its floats.
double nudge(DType dtype, double value, int steps);

}  // namespace adjudge::properties
