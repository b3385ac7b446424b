// How mbarriers, and waits that never end at them or at a cluster's barrier, are worded.
#pragma once

#include "device/emulator/execute/cluster.hpp"

namespace adjudge::emulator {

/// "the mbarrier at offset 8 of shared 'full'", and its block if that is not the `user`.
std::string mbarrier_name(const Block& holder, const Mbarrier& barrier, const Block& user);
/// "at k.cu:3, by thread (0,0,0) of block (0,0,0)"
std::string deed_name(const Deed& deed);
/// What a path that is asleep waits for.
std::string sleep_name(const Warp& warp, const Path& path);
/// For a cluster that can get no further: faults if any of its threads waits at an mbarrier.
void fault_if_at_mbarrier(const Cluster& cluster);

}  // namespace adjudge::emulator
