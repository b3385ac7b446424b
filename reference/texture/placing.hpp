// Places samples across the texture's border, for the reports' heat map.
#pragma once

#include "core/model/case.hpp"
#include "reference/expected.hpp"

namespace adjudge::reference::texture {

/// A sample's value and coordinate gradient have its place. A texel's gradient has none.
Placing placing_of(const Case& c);

}  // namespace adjudge::reference::texture
