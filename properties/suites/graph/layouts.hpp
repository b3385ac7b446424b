// The views that PyTorch makes of a tensor. None has a negative stride.
#pragma once

#include <string_view>

#include "core/model/tensor.hpp"
#include "properties/suites/draw.hpp"

namespace adjudge::properties {

enum class Layout : uint8_t {
  padded,      ///< x[..., :n] of a wider tensor. Its rows stay dense, and it starts aligned.
  transposed,  ///< Two axes have changed places.
  stepped,     ///< x[..., 1::2]
  broadcast,   ///< An axis, or all, have a stride of 0. This alone changes its elements.
};
inline constexpr int kLayouts = 4;
std::string_view name_of(Layout layout);

Tensor laid_out(const Tensor& tensor, Layout layout, Random& random);

}  // namespace adjudge::properties
