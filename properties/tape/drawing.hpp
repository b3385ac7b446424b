// A tape's steps and arrays, by the names that messages and the report give them.
#pragma once

#include "core/model/record.hpp"
#include "properties/tape/recording.hpp"

namespace adjudge::properties::tape {

/// One for each step of the tape, all idle.
std::vector<TapeStep> drawing_of(const Recording& recording);

/// Which of a view's scalars lies there, if any.
std::optional<int64_t> scalar_at(const View& view, Address address);
/// "x[3,0]", as the first of the step's views that holds it has it; empty if none does.
std::string element_in(const Step& step, Address address);

}  // namespace adjudge::properties::tape
