// The references of the volume family. docs/volume.md derives their bounds.
#pragma once

#include "reference/bounds/rounding.hpp"
#include "reference/volume/voxel_map.hpp"

namespace adjudge::reference::volume {

Expected expect_samples(const Case& c, const Profile& profile);
Expected expect_transform(const Case& c, const Profile& profile);

/// Structural zeros for a result with a row for each work item. Only the case's windows are judged.
ExpectedTensor per_item(const Case& c, const TensorType& type);

/// A value of this dtype that is only moved, though a profile may still round or flush it.
Expectation copied(const Expectation& value, DType dtype, const Profile& profile);

}  // namespace adjudge::reference::volume
