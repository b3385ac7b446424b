// The warps meet at each wgmma instruction. That is only a schedule: it orders no access.
#include "device/emulator/execute/warpgroup.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "device/emulator/execute/block.hpp"

namespace adjudge::emulator {
namespace {

bool is_at_warpgroup(const Path& path) { return path.state == Path::State::at_warpgroup; }

[[noreturn]] void fault_disagreement(Warp& warp, const Path& path, const std::string& how) {
  warp.enter(path.frame);
  fault(warp, *path.next, first_of(path.lanes),
        "divergent wgmma: all 128 threads of a warpgroup must run it", Defect::barrier, "; " + how);
}

}  // namespace

Warpgroup& warpgroup_of(const Warp& warp) {
  std::vector<Warpgroup>& all = warp.block->warpgroups;
  if (all.empty()) all.resize((warp.block->grid->warps() + kGroupWarps - 1) / kGroupWarps);
  return all[warp.index / kGroupWarps];
}

std::span<Warp> warps_with(const Warp& warp) {
  const uint32_t first = warp.index / kGroupWarps * kGroupWarps;
  return {&warp.block->warps[first], std::min(kGroupWarps, warp.block->grid->warps() - first)};
}

std::string absent_warps(const Warp& warp) {
  std::vector<uint32_t> absent;
  for (const Warp& other : warps_with(warp)) {
    if (!std::ranges::all_of(other.paths, is_at_warpgroup)) absent.push_back(other.index);
  }
  return fmt::format("warp{} {}", absent.size() > 1 ? "s" : "", fmt::join(absent, ", "));
}

bool meet_in_warpgroup(Warp& warp) {
  Block& block = *warp.block;
  const Grid& grid = *block.grid;
  const std::span<Warp> warps = warps_with(warp);
  const Mask members = Mask{0xF} << warps[0].index;
  if ((block.at_warpgroup & members) == 0) return false;
  Warp& first = block.warps[first_of(block.at_warpgroup & members)];
  const Path meeting = *std::ranges::find_if(first.paths, is_at_warpgroup);
  if (grid.threads < (warps[0].index + kGroupWarps) * kLanes) {
    fault_disagreement(first, meeting, fmt::format("the block has {} threads", grid.threads));
  }
  const auto name = [&](const Warp& other, Mask lanes) {
    return thread_name(grid, block.linear_index, other.index * kLanes + first_of(lanes));
  };
  bool gathered = true;
  for (const Warp& other : warps) {
    if (other.live != kAllLanes)
      fault_disagreement(first, meeting, name(other, ~other.live) + " has exited");
    gathered &= other.started;
    for (const Path& path : other.paths) {
      gathered &= is_at_warpgroup(path);
      if (is_at_warpgroup(path) &&
          (path.next != meeting.next ||
           path.frame != std::ranges::find_if(other.paths, is_at_warpgroup)->frame)) {
        fault_disagreement(first, meeting,
                           fmt::format("{} is at another, at {}", name(other, path.lanes),
                                       place_of(grid.program, *path.next)));
      }
    }
  }
  if (!gathered) return false;
  block.at_warpgroup &= ~members;
  for (Warp& other : warps) {
    other.enter(other.paths[0].frame);
    other.paths.assign(1, {meeting.next + 1, other.frame, kAllLanes});
  }
  meeting.next->run(warps[0], *meeting.next, kAllLanes);
  return true;
}

}  // namespace adjudge::emulator
