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

/// An index that reads the same texel as the whole number `position`, which may be any float.
/// It lies in [0, period) on a repeating axis, and within 2^30 of 0 on another.
__device__ inline int reduce_index(float position, const Axis& axis) {
  constexpr float kFar = 1073741824.0F;
  if (!repeats(axis)) return static_cast<int>(fminf(fmaxf(position, -kFar), kFar));
  if (!isfinite(position)) return 0;

  // A float past the range of int is m * 2^k: reduce m, then double the remainder k times.
  int doublings = 0;
#pragma unroll 1
  for (; fabsf(position) > kFar; ++doublings) position *= 0.5F;
  const int period = period_of(axis);
  int index = static_cast<int>(position) % period;
  if (index < 0) index += period;
#pragma unroll 1
  for (; doublings > 0; --doublings) index = 2 * index >= period ? 2 * index - period : 2 * index;
  return index;
}

/// The texel for a reduced index, or for the one after it.
__device__ inline int texel_of(int index, const Axis& axis) {
  const int last = axis.size - 1;
  if (axis.address == Address::clamp) return min(max(index, 0), last);
  if (axis.address == Address::border) return index < 0 || index > last ? kOutside : index;
  const int period = period_of(axis);
  if (index == period) return 0;
  return index <= last ? index : period - 1 - index;
}

__device__ inline int closest_texel(float coordinate, const Axis& axis) {
  const float position = floorf(coordinate * axis.scale);
  const int index = __float2int_rz(position);
  if (index >= 0 && index < axis.size) return index;
  return texel_of(reduce_index(position, axis), axis);
}

__device__ inline Taps linear_taps(float coordinate, const Axis& axis) {
  const float position = fmaf(coordinate, axis.scale, -0.5F);
  const float whole = floorf(position);
  // Saturating turns the NaN of an overflowed position into 0.
  const float fraction = __saturatef(position - whole);
  // Most samples fall between two texels of the texture, where the address mode has no say.
  const int index = __float2int_rz(whole);
  if (index >= 0 && index < axis.size - 1) return {index, index + 1, fraction};
  const int reduced = reduce_index(whole, axis);
  return {texel_of(reduced, axis), texel_of(reduced + 1, axis), fraction};
}

}  // namespace adjudge::kernels::texture
