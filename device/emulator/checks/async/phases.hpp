// Finds uses of an mbarrier that work in this run, but would not under another schedule.
#pragma once

#include "device/emulator/execute/mbarrier.hpp"

namespace adjudge::emulator {

void check_init_is_visible(const MbarrierUse& use);
/// Before the current phase counts `what`: the last phase must be sure to have completed.
void check_phase_is_certain(const MbarrierUse& use, std::string_view what);
/// For a wait that passes: it would also have passed two phases earlier.
void check_wait_is_certain(const MbarrierUse& use);
/// Before the barrier is given up.
void check_is_unused(const MbarrierUse& use, std::string_view what);

}  // namespace adjudge::emulator
