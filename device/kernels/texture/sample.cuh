// texture.sample and its adjoint, as device functions that any kernel can call.
// A `Source` is an Image, or a point-filtered TextureObject.
#pragma once

#include "cell.cuh"
#include "fetch.cuh"
#include "scatter.cuh"

namespace adjudge::kernels::texture {

/// Samples with f32 weights.
template <int Channels, bool Linear, int Dims, class Source>
__device__ inline Vector<float, Channels> sample(const Source& source, const Sampler& sampler,
                                                 const Vector<float, Dims>& coords) {
  const Cell<Dims, Linear> cell(sampler, coords);
  Vector<float, Channels> corners[cell.kCorners];
#pragma unroll
  for (int corner = 0; corner < cell.kCorners; ++corner)
    corners[corner] = fetch<Channels>(source, cell.texel(corner));
  Vector<float, Channels> value;
#pragma unroll
  for (int channel = 0; channel < Channels; ++channel)
    value[channel] = cell.blend(corners, channel) * kDecodeScale<Source>;
  return value;
}

/// Nothing is documented about huge coordinates in the texture unit, so this brings them in to just
/// beyond the edge.
template <int Dims>
__device__ inline Vector<float, Dims> within_reach(const Sampler& sampler,
                                                   Vector<float, Dims> coords) {
#pragma unroll
  for (int axis = 0; axis < Dims; ++axis) {
    const Axis& along = sampler.axes[axis];
    const float limit = along.scale == 1.0F ? 2.0F * along.size : 2.0F;
    if (!repeats(along)) coords[axis] = fminf(fmaxf(coords[axis], -limit), limit);
  }
  return coords;
}

/// Samples with the texture unit's filter, whose weights have 8 fraction bits. `object` must have
/// been created with the sampler's modes. Store -127 for a texel of -128: the unit would blend that
/// as -128/127.
template <int Channels, int Dims>
__device__ inline Vector<float, Channels> sample_filtered(TextureObject object,
                                                          const Sampler& sampler,
                                                          const Vector<float, Dims>& coords) {
  return sample_unit<Channels>(object, within_reach(sampler, coords));
}

/// The gradient of seed · sample with respect to the coordinates. `closest` is flat, so it is 0.
/// `linear` also sets `value`, if that is not null, from the same texels.
template <int Channels, int Dims, bool Linear, class Source>
__device__ inline Vector<float, Dims> coordinate_gradient(
    const Source& source, const Sampler& sampler, const Cell<Dims, Linear>& cell,
    const Vector<float, Channels>& seed, Vector<float, Channels>* value = nullptr) {
  Vector<float, Dims> gradient{};
  if constexpr (Linear) {
    constexpr int kCorners = 1 << Dims;
    // A texel beyond the border comes back as 0, which gives the slope of the border half-texel.
    Vector<float, Channels> corners[kCorners];
#pragma unroll
    for (int corner = 0; corner < kCorners; ++corner)
      corners[corner] = fetch<Channels>(source, cell.texel(corner));
#pragma unroll
    for (int channel = 0; value != nullptr && channel < Channels; ++channel)
      (*value)[channel] = cell.blend(corners, channel) * kDecodeScale<Source>;
#pragma unroll
    for (int axis = 0; axis < Dims; ++axis) {
      // Differences come first: those of a smooth texture are exact.
      Vector<float, Channels> rises[kCorners];
      float slope = 0.0F;
#pragma unroll
      for (int channel = 0; channel < Channels; ++channel) {
#pragma unroll
        for (int corner = 0; corner < kCorners; ++corner) {
          rises[corner][channel] = corners[corner | 1 << axis][channel] - corners[corner][channel];
        }
        // Decoding comes before the seed, or a large seed would overflow with a raw integer.
        slope = fmaf(seed[channel], cell.blend(rises, channel, axis) * kDecodeScale<Source>, slope);
      }
      gradient[axis] = slope * sampler.axes[axis].scale;
    }
  }
  return gradient;
}

}  // namespace adjudge::kernels::texture
