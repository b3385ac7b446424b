// Reading one texel, from global memory or through the texture unit.
#pragma once

#include "../common/rows.cuh"
#include "address.cuh"

namespace adjudge::kernels::texture {

// Integer texels are blended as whole numbers, whose differences are exact, and scaled once.
__device__ inline float unscaled(unsigned char texel) { return texel; }
__device__ inline float unscaled(unsigned short texel) { return texel; }
__device__ inline float unscaled(signed char texel) { return fmaxf(texel, -127.0F); }
__device__ inline float unscaled(short texel) { return fmaxf(texel, -32767.0F); }
__device__ inline float unscaled(Half texel) { return to_float(texel); }
__device__ inline float unscaled(float texel) { return texel; }

/// What turns the result of `fetch` into the decoded value.
template <class Source>
inline constexpr float kDecodeScale = 1.0F;
template <class Offset>
inline constexpr float kDecodeScale<Image<const unsigned char, Offset>> = 1.0F / 255;
template <class Offset>
inline constexpr float kDecodeScale<Image<const unsigned short, Offset>> = 1.0F / 65535;
template <class Offset>
inline constexpr float kDecodeScale<Image<const signed char, Offset>> = 1.0F / 127;
template <class Offset>
inline constexpr float kDecodeScale<Image<const short, Offset>> = 1.0F / 32767;

template <int Dims>
__device__ inline bool is_inside(const Vector<int, Dims>& texel) {
  int signs = 0;
#pragma unroll
  for (int axis = 0; axis < Dims; ++axis) signs |= texel[axis];
  return signs >= 0;
}

template <int Dims, class T, class Offset>
__device__ inline Offset offset_of(const Image<T, Offset>& image, const Vector<int, Dims>& texel) {
  Offset offset = 0;
#pragma unroll
  for (int axis = 0; axis < Dims; ++axis) offset += texel[axis] * image.strides[axis];
  return offset;
}

using kernels::dense_if;

/// If `Dense`, restates what is known of a contiguous and aligned image of under 2^31 elements.
template <bool Dense, int Channels, class T>
__device__ inline auto dense_if(const Image<T>& image) {
  if constexpr (Dense) {
    return Image<T, int>{
        image.data,
        {Channels, static_cast<int>(image.strides[1]), static_cast<int>(image.strides[2])},
        1,
        true};
  } else {
    return image;
  }
}
template <bool Dense, int Channels>
__device__ inline TextureObject dense_if(TextureObject object) {
  return object;
}

/// One `tex` instruction: whatever filtering and addressing the object was created with.
template <int Channels, int Dims>
__device__ inline Vector<float, Channels> sample_unit(TextureObject object,
                                                      const Vector<float, Dims>& at) {
  float4 all;
  if constexpr (Dims == 1) all = tex2D<float4>(object.handle, at[0], 0.5F);
  if constexpr (Dims == 2) all = tex2D<float4>(object.handle, at[0], at[1]);
  if constexpr (Dims == 3) all = tex3D<float4>(object.handle, at[0], at[1], at[2]);
  Vector<float, Channels> value;
  memcpy(&value, &all, sizeof value);
  return value;
}

template <int Channels, int Dims, class T, class Offset>
__device__ inline Vector<float, Channels> fetch(const Image<const T, Offset>& image,
                                                const Vector<int, Dims>& texel) {
  Vector<float, Channels> value{};
  if (is_inside(texel)) {
    const Vector<T, Channels> stored = load_vector<Channels>(image.data + offset_of(image, texel),
                                                             image.channel_stride, image.packed);
#pragma unroll
    for (int channel = 0; channel < Channels; ++channel) value[channel] = unscaled(stored[channel]);
  }
  return value;
}

/// `object` must be unnormalized, with point filtering.
template <int Channels, int Dims>
__device__ inline Vector<float, Channels> fetch(TextureObject object,
                                                const Vector<int, Dims>& texel) {
  if (!is_inside(texel)) return {};
  Vector<float, Dims> centre;
#pragma unroll
  for (int axis = 0; axis < Dims; ++axis) centre[axis] = static_cast<float>(texel[axis]) + 0.5F;
  return sample_unit<Channels>(object, centre);
}

}  // namespace adjudge::kernels::texture
