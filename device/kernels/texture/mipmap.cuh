// texture.sample_lod and its adjoint, as device functions that any kernel can call. A `Source` is
// an Image, or anything else that has `fetch` and `to_next_level`.
#pragma once

#include "sample.cuh"

namespace adjudge::kernels::texture {

/// Makes a level's sampler and strides those of the next. Returns how many elements further that
/// is.
template <int Dims, class Offset>
__device__ inline Offset halve(Sampler& sampler, Offset (&strides)[3]) {
  const Offset elements = strides[Dims - 1] * sampler.axes[Dims - 1].size;
#pragma unroll
  for (int axis = 0; axis < Dims; ++axis) {
    Axis& along = sampler.axes[axis];
    along.size = max(along.size >> 1, 1);
    along.scale = static_cast<float>(along.size);
    if (axis + 1 < Dims) strides[axis + 1] = strides[axis] * along.size;
  }
  return elements;
}

template <int Dims, class T, class Offset>
__device__ inline void to_next_level(Image<const T, Offset>& image, Sampler& sampler) {
  image.data += halve<Dims>(sampler, image.strides);
}

/// Calls visit(source, sampler, weight, slope) for the one or two levels that are read. `slope` is
/// that of the weight along `lod`, and at a whole number the one toward the next.
template <int Dims, class Source, class Visit>
__device__ inline void for_each_level(Source source, Sampler sampler, Mipmap mipmap, float lod,
                                      Visit visit) {
  const float clamped = fminf(fmaxf(lod, 0.0F), static_cast<float>(mipmap.last_level));
  const int first = __float2int_rd(mipmap.blends ? clamped : clamped + 0.5F);
  const bool between = mipmap.blends && lod >= 0 && first < mipmap.last_level;
  const float fraction = between ? clamped - static_cast<float>(first) : 0.0F;
#pragma unroll 1
  for (int level = 0; level < first; ++level) to_next_level<Dims>(source, sampler);
  float weight = 1 - fraction;
#pragma unroll 1
  for (float slope = between ? -1.0F : 0.0F;; slope = 1) {
    visit(source, sampler, weight, slope);
    if (slope >= 0) return;
    to_next_level<Dims>(source, sampler);
    weight = fraction;
  }
}

template <int Channels, bool Linear, int Dims, class Source>
__device__ inline Vector<float, Channels> sample_lod(const Source& source, const Sampler& sampler,
                                                     Mipmap mipmap,
                                                     const Vector<float, Dims>& coords, float lod) {
  Vector<float, Channels> sum{};
  for_each_level<Dims>(source, sampler, mipmap, lod,
                       [&](const Source& level, const Sampler& own, float weight, float) {
                         const auto value = sample<Channels, Linear>(level, own, coords);
#pragma unroll
                         for (int c = 0; c < Channels; ++c) sum[c] = fmaf(weight, value[c], sum[c]);
                       });
  return sum;
}

template <int Dims>
struct LodGradient {
  Vector<float, Dims> coords;
  float lod;
};

/// The gradient of seed · sample_lod.
template <bool Linear, int Channels, int Dims, class Source>
__device__ inline LodGradient<Dims> lod_gradient(const Source& source, const Sampler& sampler,
                                                 Mipmap mipmap, const Vector<float, Dims>& coords,
                                                 float lod, const Vector<float, Channels>& seed) {
  LodGradient<Dims> gradient{};
  Vector<float, Channels> rise{};
  const auto add_level = [&](const Source& level, const Sampler& own, float weight, float slope) {
    Vector<float, Channels> value;
    if constexpr (!Linear) value = sample<Channels, false>(level, own, coords);
    const auto by_coords =
        coordinate_gradient(level, own, Cell<Dims, Linear>(own, coords), seed, &value);
#pragma unroll
    for (int axis = 0; Linear && axis < Dims; ++axis)
      gradient.coords[axis] = fmaf(weight, by_coords[axis], gradient.coords[axis]);
#pragma unroll
    for (int c = 0; c < Channels; ++c) rise[c] += slope == 0 ? 0 : slope * value[c];
  };
  for_each_level<Dims>(source, sampler, mipmap, lod, add_level);
#pragma unroll
  for (int c = 0; c < Channels; ++c) gradient.lod += rise[c] == 0 ? 0 : seed[c] * rise[c];
  return gradient;
}

}  // namespace adjudge::kernels::texture
