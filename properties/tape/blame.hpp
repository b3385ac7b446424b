// Says where a tape's gradient first goes wrong, and why.
#pragma once

#include "core/model/record.hpp"
#include "properties/tape/deviations.hpp"

namespace adjudge::properties::tape {

/// `end` is the state after the backward pass, and `wrong` are the gradients that it has left
/// wrong. It sets the record's diagnostic, and marks the steps in its drawing.
void blame(const State& end, const Deviations& wrong, int jobs, Record& record);

/// More lines on why the reference may be unable to follow a launch, each after a newline.
std::string hint_for(const Recording& recording, const Step& step);

}  // namespace adjudge::properties::tape
