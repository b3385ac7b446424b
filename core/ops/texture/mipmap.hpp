// A texture's levels of detail.
#pragma once

#include "core/ops/texture/options.hpp"

namespace adjudge::texture {

inline constexpr std::string_view kSampleLod = "texture.sample_lod";

struct Mipmap {
  int levels = 1;       ///< 0 for as many as there can be.
  bool blends = false;  ///< Otherwise the closest level is read.
};

/// From the params of texture.sample_lod.
Mipmap mipmap_of(const Case& c);
/// Throws InputError if the texels have no such number of levels.
int count_levels(const Tensor& texels, int asked);
/// The texels, and then each level after them: the means of pairs along each axis of the one
/// before, rounded to the texels' type. An odd last texel is left out.
std::vector<Tensor> mip_chain(const Tensor& texels, int asked);
/// The scalars of all levels, one after another.
Tensor joined(const std::vector<Tensor>& chain);

}  // namespace adjudge::texture
