// The faults that stop a kernel: bad addresses, runaway loops and deadlock.
#include <fmt/format.h>

#include "device/emulator/execute/access.hpp"
#include "device/emulator/execute/block.hpp"

namespace adjudge::emulator {

void fault(const Warp& warp, const Instruction& in, int lane, std::string_view what) {
  throw Fault{diagnostic(warp, in, lane, what)};
}

void fault_access(const Warp& warp, const Access& access, int lane, uint64_t address,
                  int64_t offset) {
  const std::string action = action_name(access);
  if (access.space == Space::generic) {
    fault(warp, access.instruction, lane,
          fmt::format("out-of-bounds {} at address {:#x}, where its state space holds nothing",
                      action, address));
  }
  const bool outside = offset < 0 || uint64_t(offset) + access.size > access.object_bytes;
  const char* problem = outside                          ? "out-of-bounds"
                        : offset % access.alignment != 0 ? "misaligned"
                                                         : "forbidden (the memory is read-only)";
  fault(warp, access.instruction, lane,
        fmt::format("{} {} at offset {} of {}", problem, action, offset,
                    object_name(*warp.block->grid, access)));
}

void fault_runaway(const Warp& warp, const Instruction& in, int lane) {
  fault(warp, in, lane,
        fmt::format("runaway loop: the block has used its budget of {} units of work",
                    warp.block->budget));
}

void fault_deadlock(Block& block) {
  Warp& warp = block.warps[first_of(block.live_warps)];
  const Path& stuck = warp.paths[0];
  const Grid& grid = *block.grid;
  std::string other;
  for_each_bit(block.live_warps, [&](int index) {
    for (const Path& path : block.warps[index].paths) {
      if (!other.empty() || path.next == stuck.next) continue;
      other =
          fmt::format("; {} waits at {}",
                      thread_name(grid, block.linear_index, index * kLanes + first_of(path.lanes)),
                      place_of(grid.program, *path.next));
    }
  });
  warp.enter(stuck.frame);
  throw Fault{diagnostic(warp, *stuck.next, first_of(stuck.lanes),
                         "deadlock: a wait for threads that will never come", other)};
}

}  // namespace adjudge::emulator
