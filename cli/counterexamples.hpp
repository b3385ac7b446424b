// A counterexample's path is relative to its report, so it has to move with it.
#pragma once

#include <filesystem>

#include "core/model/record.hpp"

namespace adjudge::cli {

/// Copies the run's saved cases from `folder` to `out`. Throws InputError for one outside `folder`.
void gather_counterexamples(Run& run, const std::filesystem::path& folder,
                            const std::filesystem::path& out);

}  // namespace adjudge::cli
