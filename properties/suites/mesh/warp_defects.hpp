// Says in a failure of Warp's which of its known defects the case meets, so that a waiver can name
// that one and no other.
#pragma once

#include "core/model/implementation.hpp"
#include "core/model/record.hpp"

namespace adjudge::properties::mesh {

void name_warps_defects(const Case& c, const Description& implementation, Diagnostic& diagnostic);

}  // namespace adjudge::properties::mesh
