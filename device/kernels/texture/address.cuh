// From a coordinate to the texels that it reads.
#pragma once

#include "arguments.hpp"

namespace adjudge::kernels::texture {

/// The index of a texel beyond a `border`. It reads as 0 and takes no gradient.
inline constexpr int kOutside = -1;

/// The texels on either side of a position on one axis, and the upper one's weight.
struct Taps {
  int lower;
  int upper;
  float fraction;
};

__device__ inline bool repeats(const Axis& axis) {
  return axis.address == Address::wrap || axis.address == Address::mirror;
}

__device__ inline int period_of(const Axis& axis) {
  return axis.address == Address::mirror ? 2 * axis.size : axis.size;
}

__device__ inline int modulo(int index, int period) {
  const int remainder = index % period;
  return remainder < 0 ? remainder + period : remainder;
}

/// floor(position) modulo `period`, exactly, for any finite float.
__device__ inline int floor_modulo(float position, int period) {
  // A float past the range of int is m * 2^k: reduce m, then double the remainder k times.
  constexpr int kLargestExponent = 127 + 30;
  const int bits = __float_as_int(position);
  int doublings = max((bits >> 23 & 255) - kLargestExponent, 0);
  int index = modulo(__float2int_rd(__int_as_float(bits - (doublings << 23))), period);
#pragma unroll 1
  for (; doublings > 0; --doublings) index = 2 * index >= period ? 2 * index - period : 2 * index;
  return index;
}

__device__ inline bool lies_in(int index, int size) {
  return static_cast<unsigned>(index) < static_cast<unsigned>(size);
}

/// On a repeating axis, `index` must lie within the first period.
__device__ inline int texel_of(int index, const Axis& axis) {
  if (repeats(axis)) return min(index, 2 * axis.size - 1 - index);
  if (axis.address == Address::clamp) return min(max(index, 0), axis.size - 1);
  return lies_in(index, axis.size) ? index : kOutside;
}

__device__ inline int closest_texel(float coordinate, const Axis& axis) {
  const float position = coordinate * axis.scale;
  const int index = __float2int_rd(position);
  if (lies_in(index, axis.size)) return index;
  return texel_of(repeats(axis) ? floor_modulo(position, period_of(axis)) : index, axis);
}

__device__ inline Taps linear_taps(float coordinate, const Axis& axis) {
  const float position = fmaf(coordinate, axis.scale, -0.5F);
  const float whole = floorf(position);
  // Saturating turns the NaN of an overflowed position into 0.
  const float fraction = __saturatef(position - whole);
  // Most samples fall between two texels of the texture, where the address mode has no say.
  const int index = __float2int_rz(whole);
  if (lies_in(index, axis.size - 1)) return {index, index + 1, fraction};
  // Past the range of int, `index` saturates. Rounding has by then moved the position by many
  // cells.
  const int lower = repeats(axis) ? modulo(index, period_of(axis)) : min(index, axis.size);
  const int upper = repeats(axis) && lower + 1 == period_of(axis) ? 0 : lower + 1;
  return {texel_of(lower, axis), texel_of(upper, axis), fraction};
}

}  // namespace adjudge::kernels::texture
