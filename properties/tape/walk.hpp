// Judges a whole tape. docs/tapes.md explains the method.
#pragma once

#include "core/model/record.hpp"
#include "properties/tape/recording.hpp"

namespace adjudge::properties::tape {

/// The `what` of a gap for a backward pass that shows nothing.
inline constexpr std::string_view kBlankTape = "the gradients";

/// The caller gives the record its id, and saves its case. `jobs` is 0 for one a core.
Record judge_tape(const Recording& recording, int jobs);

}  // namespace adjudge::properties::tape
