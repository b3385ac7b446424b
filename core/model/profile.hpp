// How precisely an implementation claims to compute. The reference turns this into bounds.
#pragma once

#include <optional>

#include "core/model/dtype.hpp"

namespace adjudge {

/// The default is IEEE arithmetic in the inputs' type.
struct Profile {
  /// The type of products and sums, where it is not the op's own.
  std::optional<DType> accumulator;
  /// The type that results are stored in, where it is not the op's own.
  std::optional<DType> results;
  /// Long sums carry a compensation term.
  bool compensated_sums = false;
  /// No term of a sum passes through more than this many rounded additions; 0 for any number.
  int summation_depth = 0;
  /// Subnormal operands and results may become zero.
  bool flush_to_zero = false;
  /// Sums and results may pass through f32 atomic additions, which flush subnormals. The library
  /// finds this in a kernel's PTX.
  bool flushing_atomics = false;
  /// The largest error of a library function such as exp, in ULP.
  double library_ulp = 1;
  /// No intermediate overflows or underflows: a result that can be stored is within its bound.
  bool whole_range = false;

  /// The type of coordinates and interpolation weights, where it is not the op's own.
  std::optional<DType> weights;
  /// Roundings between a coordinate and its position in a cell.
  int coordinate_roundings = 2;
  /// Coordinates pass through another scale, such as [0,1] or [-1,1]. Their error then follows the
  /// size of the axis, and only power-of-two sizes are exact.
  bool rescales_coordinates = false;
  /// Weights are fixed-point numbers with this many fraction bits; 0 for floating point.
  int weight_bits = 0;
  /// A blend of 8- or 16-bit texels keeps only 16 bits, as a texture unit's does.
  bool filters_in_16_bits = false;

  /// Operands of products are cut to this many significand bits (11 for TF32); 0 for all.
  int operand_bits = 0;
  /// Tensor cores align addends, cut them to this many fraction bits, and truncate the sum; 0 for
  /// none.
  int truncation_bits = 0;
  /// They hand their sum to the accumulator after this many products, as for fp8; 0 for never.
  int promotion_interval = 0;

  /// Builtins that may be approximate, such as `div_approx`, are as accurate as their exact forms.
  bool exact_approximations = false;

  /// Sums are taken in the accumulator, but any op's result may be rounded to this type, as in
  /// eager PyTorch.
  std::optional<DType> intermediates;
  /// The type of what the forward pass saves for the backward pass, where it is not the inputs'.
  std::optional<DType> saved;
  /// An operand of a matrix product may be multiplied by a scale first, and rounded again.
  bool scaled_operands = false;
  /// Functions may be the hardware's approximations, or formulas such as exp(x) - 1, whose error
  /// near a zero is absolute.
  bool fast_math = false;
  /// In a kernel program, `//` of integers truncates, as in older releases of Warp.
  bool truncating_floordiv = false;

  bool operator==(const Profile&) const = default;
};

}  // namespace adjudge
