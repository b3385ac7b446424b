// A texture as generated kernels take it. Plain data, shared by host and device.
#pragma once

#include "../texture/arguments.hpp"

namespace adjudge::kernels::program {

enum class TexelFormat : unsigned char { u8, i8, u16, i16, f16, f32 };

struct Texture {
  texture::Image<const void> image;
  texture::Sampler sampler;
  int channels;
  TexelFormat format;
  bool linear;
  texture::Mipmap mipmap{};
};

}  // namespace adjudge::kernels::program
