// The findings of `adjudge launch` as records, so that reports and waivers apply to them.
#pragma once

#include "core/model/record.hpp"
#include "device/runtime/device.hpp"

namespace adjudge::cli {

/// launch/KERNEL/KIND/PLACE for each finding, and launch/KERNEL/run, which has the notes and
/// `gaps`. It applies the waivers that `run` has.
void add_launch_records(Run& run, const std::string& kernel, const device::LaunchResult& result,
                        std::vector<Gap> gaps);
/// Findings go to standard output, and all else to standard error.
void print_launch_records(const Run& run);

}  // namespace adjudge::cli
