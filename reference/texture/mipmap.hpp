// A texture with levels of detail, on a tape. docs/texture.md has its bounds.
#pragma once

#include "core/ops/texture/mipmap.hpp"
#include "reference/texture/texture.hpp"

namespace adjudge::reference::texture {

class Mipmap {
 public:
  Mipmap(const Options& options, const adjudge::texture::Mipmap& mipmap, const Tensor& texels,
         const Profile& profile);

  int channels() const { return levels_.front().field.channels; }
  std::vector<traced::Number> sample(const std::vector<traced::Number>& coordinates,
                                     traced::Number lod) const;
  std::vector<traced::Number> at_level(size_t level,
                                       const std::vector<traced::Number>& coordinates) const;

 private:
  traced::Number as_held(traced::Number lod) const;
  double unit_error(size_t level, int channel) const;

  std::vector<Texture> levels_;
  bool blends_;
  int weight_bits_;
};

Expected expect_mipmap(const Case& c, const Profile& profile);

}  // namespace adjudge::reference::texture
