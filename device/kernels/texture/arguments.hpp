// What the texture kernels take. Plain data, shared by host and device. Axes are ordered u, v, w.
#pragma once

#include "../common/rows.hpp"

namespace adjudge::kernels::texture {

enum class Address : unsigned char { wrap, clamp, mirror, border };

struct Axis {
  int size;     ///< Texels, from 1 to 2^29.
  float scale;  ///< Texels per unit of coordinate: `size` if coordinates are normalized, else 1.
  Address address;
};

struct Sampler {
  Axis axes[3];
};

/// Texels, or their gradient, in global memory. Strides count elements.
template <class T, class Offset = long long>
struct Image {
  T* data;  ///< Null for a gradient that is not wanted.
  Offset strides[3];
  Offset channel_stride;
  bool packed;  ///< Each texel is contiguous and aligned to its whole size.
};

/// A CUDA texture object. Bind a 1D texture as 2D with one row and `clamp` on v: as 1D, the unit
/// would blend in half a border row.
struct TextureObject {
  unsigned long long handle;
};

/// The levels lie one after another, each contiguous and half as long as the one before.
/// Coordinates are normalized, unless there is only one.
struct Mipmap {
  int last_level;
  bool blends;  ///< Otherwise the closest level is read.
};

struct Samples {
  Sampler sampler;
  Rows<const float> coords;
  long long count;
};

struct Gradients {
  Rows<const float> seeds;
  Rows<float> coords;
  Image<float> texels;
};

/// The level of detail of each sample.
struct Details {
  Mipmap mipmap;
  Rows<const float> lod;
};

}  // namespace adjudge::kernels::texture
