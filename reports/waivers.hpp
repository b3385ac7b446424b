// Failures that a team has chosen to live with, each for a stated reason.
#pragma once

#include <filesystem>
#include <vector>

#include "core/record.hpp"

namespace adjudge::reports {

/// The kind of objection that `apply_waivers` makes.
inline constexpr const char* kStaleWaiver = "stale-waiver";

/// The file's waivers for this implementation and device. Throws InputError.
std::vector<Waiver> load_waivers(const std::filesystem::path& path,
                                 const Description& implementation);

/// Turns the failures that `run.waivers` match into `waived`, and objects to each waiver whose
/// results ran and no longer fail. One shard cannot tell that, so there it waits for the merge.
void apply_waivers(Run& run);

}  // namespace adjudge::reports
