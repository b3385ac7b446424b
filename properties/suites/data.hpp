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

  // These shape each row, which is a run of the last axis.
  one_hot,         ///< Zeros, but for one number of a size in [0.5, 1).
  balanced,        ///< Zeros, but for two such numbers that cancel, so that the mean is exact.
  one_sign,        ///< In (0, 1) or in (-1, 0).
  peaked,          ///< Up to three numbers lie 30 to 150 above the rest, whose exp is negligible.
  far_below_zero,  ///< Close to one number, from -200 down to near the least of the type.
  masked,          ///< At least one uniform number, with a run of -inf before it, after it or both.
  large_mean,      ///< A few steps from one number in [1, 100], on a grid where its sum is exact.
  near_epsilon,    ///< Uniform, times 2^-7 to 2^-10: the variance is near a norm's epsilon.
  faint,           ///< Uniform, times 2^-12 to 2^-20: it is far below.
};

/// Finite, and of moderate size.
inline constexpr std::array kOrdinaryStyles{Style::uniform, Style::positive, Style::sparse,
                                            Style::nearly_constant, Style::mixed_scales};

/// Its numbers for a given stream never change, since baselines hold the built-in suites' results.
Tensor make_tensor(Random& random, DType dtype, const Shape& shape, Style style);

/// The same, but some rows take a special form that the style also allows: `sparse` ones may be
/// one-hot or balanced, `scaled` and `mixed_scales` ones of one sign, `extremes` all huge and
/// negative, and `non_finite` ones masked. `nearly_constant` may be `large_mean`, and the scale of
/// `scaled` is more often near a norm's epsilon.
Tensor make_varied_tensor(Random& random, DType dtype, const Shape& shape, Style style);

/// The same elements, laid out as a view: padded, transposed, reversed or misaligned.
/// With `scattered`, no two elements are neighbours.
Tensor make_view(Random& random, const Tensor& tensor, bool scattered = false);

/// `value` rounded to the dtype, then moved by this many of its floats.
double nudge(DType dtype, double value, int steps);

}  // namespace adjudge::properties
