// A mipmap in global memory.
#pragma once

#include "core/ops/texture/mipmap.hpp"
#include "device/launch/staging.hpp"

namespace adjudge::device {

/// The buffer has the first level's shape, and the others follow that in memory.
inline Buffer upload_levels(Staging& staging, const std::string& input, int levels) {
  const Tensor& texels = staging.the_case().input(input);
  Buffer buffer =
      staging.upload(adjudge::texture::joined(adjudge::texture::mip_chain(texels, levels)), input);
  buffer.shape = texels.shape();
  buffer.strides = row_major_strides(texels.shape());
  return buffer;
}

}  // namespace adjudge::device
