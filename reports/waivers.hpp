// Failures and gaps that a team has chosen to live with, each for a stated reason.
#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include "core/model/record.hpp"

namespace adjudge::reports {

/// The kind of objection that `apply_waivers` makes.
inline constexpr const char* kStaleWaiver = "stale-waiver";

/// The file's waivers for this implementation and device. Throws InputError.
std::vector<Waiver> load_waivers(const std::filesystem::path& path,
                                 const Description& implementation);

/// Turns the failures that `run.waivers` match into `waived`, and excuses the gaps. It objects to
/// each waiver that is no longer needed, if all of its results ran: one shard cannot tell that, so
/// there it waits for the merge.
void apply_waivers(Run& run, const std::function<bool(const Waiver&)>& ran_in_full);

/// Makes a run what it was before any waiver or baseline excused a part of it.
void forget_excuses(Run& run);

/// Whether the record has the waiver's pattern and direction, whatever it says.
bool covers(const Waiver& waiver, const Record& record);

}  // namespace adjudge::reports
