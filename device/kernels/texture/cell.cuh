// The texels that one sample reads. Bit k of a corner's number is its side on axis k.
#pragma once

#include "../common/numbers.cuh"
#include "address.cuh"

namespace adjudge::kernels::texture {

/// With `closest` a cell is one corner of weight 1.
template <int Dims, bool Linear>
struct Cell {
  static constexpr int kCorners = Linear ? 1 << Dims : 1;
  Taps taps[Dims];

  __device__ Cell(const Sampler& sampler, const Vector<float, Dims>& coords) {
#pragma unroll
    for (int axis = 0; axis < Dims; ++axis) {
      if constexpr (Linear) {
        taps[axis] = linear_taps(coords[axis], sampler.axes[axis]);
      } else {
        taps[axis] = {closest_texel(coords[axis], sampler.axes[axis]), 0, 0.0F};
      }
    }
  }

  __device__ Vector<int, Dims> texel(int corner) const {
    Vector<int, Dims> index;
#pragma unroll
    for (int axis = 0; axis < Dims; ++axis)
      index[axis] = (corner >> axis) & 1 ? taps[axis].upper : taps[axis].lower;
    return index;
  }

  __device__ float weight(int corner) const {
    float product = 1.0F;
#pragma unroll
    for (int axis = 0; Linear && axis < Dims; ++axis) {
      product *= (corner >> axis) & 1 ? taps[axis].fraction : 1.0F - taps[axis].fraction;
    }
    return product;
  }

  /// Blends one channel of the corners along every axis but `skipped`. Along that axis only the
  /// lower corners count.
  template <int Channels>
  __device__ float blend(const Vector<float, Channels> (&corners)[kCorners], int channel,
                         int skipped = -1) const {
    float values[kCorners];
#pragma unroll
    for (int corner = 0; corner < kCorners; ++corner) values[corner] = corners[corner][channel];
#pragma unroll
    for (int axis = 0; Linear && axis < Dims; ++axis) {
#pragma unroll
      for (int corner = 0; axis != skipped && corner < kCorners; corner += 2 << axis) {
        values[corner] = fmaf(taps[axis].fraction, values[corner + (1 << axis)] - values[corner],
                              values[corner]);
      }
    }
    return values[0];
  }

  /// The lanes of `lanes` whose cells have the same texels in the same corners.
  __device__ unsigned peers(unsigned lanes) const {
    unsigned same = lanes;
#pragma unroll
    for (int axis = 0; axis < Dims; ++axis) {
      const auto lower = static_cast<unsigned>(taps[axis].lower);
      same &=
          __match_any_sync(lanes, static_cast<unsigned long long>(taps[axis].upper) << 32 | lower);
    }
    return same;
  }
};

}  // namespace adjudge::kernels::texture
