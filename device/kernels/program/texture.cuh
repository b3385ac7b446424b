// texture_sample, for a texture whose format and modes are known only at run time.
#pragma once

#ifndef __CUDACC__
#include "host_cuda.hpp"
#endif

#include "../texture/mipmap.cuh"
#include "texture.hpp"
#include "values.cuh"

namespace adjudge::kernels::program {

template <class T>
ADJUDGE_TASK float decoded(const void* texels, long long at) {
  return texture::unscaled(static_cast<const T*>(texels)[at]) *
         texture::kDecodeScale<texture::Image<const T>>;
}

ADJUDGE_TASK float decoded(const Texture& from, long long at) {
  switch (from.format) {
    case TexelFormat::u8:
      return decoded<unsigned char>(from.image.data, at);
    case TexelFormat::i8:
      return decoded<signed char>(from.image.data, at);
    case TexelFormat::u16:
      return decoded<unsigned short>(from.image.data, at);
    case TexelFormat::i16:
      return decoded<short>(from.image.data, at);
    case TexelFormat::f16:
      return static_cast<float>(static_cast<const Float16*>(from.image.data)[at]);
    default:
      return static_cast<const float*>(from.image.data)[at];
  }
}

/// Makes a Texture a source for the texture functions. A channel that it lacks reads as 0.
template <int Channels, int Dims>
ADJUDGE_TASK Vector<float, Channels> fetch(const Texture& from, const Vector<int, Dims>& texel) {
  Vector<float, Channels> value{};
  if (!texture::is_inside(texel)) return value;
  long long first = 0;
  ADJUDGE_UNROLL
  for (int axis = 0; axis < Dims; ++axis) first += texel[axis] * from.image.strides[axis];
  ADJUDGE_UNROLL
  for (int channel = 0; channel < Channels; ++channel) {
    if (channel < from.channels)
      value[channel] = decoded(from, first + channel * from.image.channel_stride);
  }
  return value;
}

template <class Value, class Point>
ADJUDGE_TASK Value texture_sample(const Texture& from, const Point& point) {
  constexpr int kChannels = kComponents<Value>;
  const auto coords = same_bits<Vector<float, kComponents<Point>>>(point);
  return same_bits<Value>(from.linear
                              ? texture::sample<kChannels, true>(from, from.sampler, coords)
                              : texture::sample<kChannels, false>(from, from.sampler, coords));
}

template <class Value, class Point>
ADJUDGE_TASK void adj_texture_sample(const Texture& from, const Point& point, Point& adj_point,
                                     const Value& seed) {
  if (!from.linear) return;
  constexpr int kDims = kComponents<Point>;
  const texture::Cell<kDims, true> cell(from.sampler, same_bits<Vector<float, kDims>>(point));
  adj_point += same_bits<Point>(texture::coordinate_gradient(
      from, from.sampler, cell, same_bits<Vector<float, kComponents<Value>>>(seed)));
}

template <int Dims>
ADJUDGE_TASK void to_next_level(Texture& from, texture::Sampler& sampler) {
  const int size = from.format == TexelFormat::f32 ? 4 : from.format >= TexelFormat::u16 ? 2 : 1;
  from.image.data = static_cast<const char*>(from.image.data) +
                    size * texture::halve<Dims>(sampler, from.image.strides);
}

template <class Value, class Point>
ADJUDGE_TASK Value texture_sample_lod(const Texture& from, const Point& point, float lod) {
  constexpr int kChannels = kComponents<Value>;
  const auto coords = same_bits<Vector<float, kComponents<Point>>>(point);
  return same_bits<Value>(
      from.linear
          ? texture::sample_lod<kChannels, true>(from, from.sampler, from.mipmap, coords, lod)
          : texture::sample_lod<kChannels, false>(from, from.sampler, from.mipmap, coords, lod));
}

template <class Value, class Point>
ADJUDGE_TASK void adj_texture_sample_lod(const Texture& from, const Point& point, float lod,
                                         Point& adj_point, float& adj_lod, const Value& seed) {
  const auto coords = same_bits<Vector<float, kComponents<Point>>>(point);
  const auto g = same_bits<Vector<float, kComponents<Value>>>(seed);
  const auto gradient =
      from.linear ? texture::lod_gradient<true>(from, from.sampler, from.mipmap, coords, lod, g)
                  : texture::lod_gradient<false>(from, from.sampler, from.mipmap, coords, lod, g);
  adj_point += same_bits<Point>(gradient.coords);
  adj_lod += gradient.lod;
}

}  // namespace adjudge::kernels::program
