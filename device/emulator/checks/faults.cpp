// The faults that stop a kernel: bad addresses, runaway loops and deadlock.
#include <fmt/format.h>

#include "device/emulator/checks/async/deadlocks.hpp"
#include "device/emulator/checks/async/neighbours.hpp"
#include "device/emulator/execute/access.hpp"
#include "device/emulator/execute/block.hpp"
#include "device/emulator/host_memory.hpp"

namespace adjudge::emulator {
namespace {

/// Names a thread of the block that stands somewhere else than `here`, if there is one.
std::string other_wait(Block& block, const Instruction* here, bool held_only) {
  const Grid& grid = *block.grid;
  for (Mask left = block.live_warps; left != 0; left &= left - 1) {
    Warp& warp = block.warps[first_of(left)];
    for (const Path& path : warp.paths) {
      if (path.next == here || (held_only && path.state <= Path::State::yielded)) continue;
      return fmt::format(
          "; {} waits at {}, {}",
          thread_name(grid, block.linear_index, warp.index * kLanes + first_of(path.lanes)),
          place_of(grid.program, *path.next), wait_name(warp, path));
    }
  }
  return {};
}

/// A path that is in a loop, or else any; and its warp, made ready for a diagnostic.
std::pair<Warp*, const Path*> looping_path(Block& block) {
  Warp* warp = &block.warps[first_of(block.live_warps)];
  const Path* path = warp->paths.data();
  for (Mask left = block.live_warps; left != 0 && path->state != Path::State::yielded;
       left &= left - 1) {
    Warp& other = block.warps[first_of(left)];
    const auto found = std::ranges::find(other.paths, Path::State::yielded, &Path::state);
    if (found != other.paths.end()) std::tie(warp, path) = std::pair(&other, &*found);
  }
  warp->enter(path->frame);
  return {warp, path};
}

/// An access to global memory that is in no buffer, if there is more to say of it than that.
void fault_if_freed_or_pageable(const Warp& warp, const Access& access, int lane,
                                uint64_t address) {
  const Instruction& in = access.instruction;
  if (in.space == Space::shared || in.space == Space::local) return;
  Memory& memory = warp.block->grid->memory;
  if (const Window* window = memory.window(memory.number_of(address)); window && window->freed_by) {
    fault(warp, in, lane,
          fmt::format("use after free: {} at offset {} of '{}' ({} bytes)", action_name(access),
                      int64_t(address - window->address), *window->label, window->bytes),
          Defect::use_after_free, "; it was freed by " + *window->freed_by);
  }
  if (!is_mapped_by_the_host(address)) return;
  fault(warp, in, lane,
        fmt::format("out-of-bounds {} in the host's pageable memory", action_name(access)),
        Defect::bounds,
        "; a kernel can reach only what CUDA has allocated or registered, so copy the data to the "
        "device, and pass that address");
}

}  // namespace

std::string wait_name(Warp& warp, const Path& path) {
  warp.enter(path.frame);
  const Instruction& in = *path.next;
  if (path.state == Path::State::at_collective) {
    const Mask members = warp.as<Mask>(in.members())[first_of(path.lanes)];
    return fmt::format("for lanes {:#010x} of its member mask {:#010x}",
                       members & warp.live & ~path.lanes, members);
  }
  if (path.state == Path::State::at_warpgroup)
    return "at a wgmma instruction for " + absent_warps(warp) + " of its warpgroup";
  if (path.state == Path::State::asleep) return sleep_name(warp, path);
  if (path.state != Path::State::at_barrier) return "in a loop";
  const uint32_t id = warp.as<uint32_t>(in.source(0))[first_of(path.lanes)];
  if (!warp.arrived) return fmt::format("at barrier {} for the rest of its warp", id);
  const Block& block = *warp.block;
  const Barrier& barrier = block.barriers[id];
  return fmt::format("at barrier {}, which has {} of {} warps", id, barrier.arrivals,
                     barrier.expected != 0 ? barrier.expected / kLanes
                                           : uint32_t(std::popcount(block.live_warps)));
}

void fault(const Warp& warp, const Instruction& in, int lane, std::string_view what, Defect defect,
           std::string_view more) {
  throw Fault{make_finding(warp.block->grid->program, defect, in, in,
                           diagnostic(warp, in, lane, what, more))};
}

void fault_access(const Warp& warp, const Access& access, int lane, uint64_t address,
                  int64_t offset) {
  const Grid& grid = *warp.block->grid;
  const Instruction& in = access.instruction;
  lane = access.issuer(lane);
  if (access.space == Space::generic) {
    fault_if_in_another_block(warp, access, lane, address);
    fault_if_freed_or_pageable(warp, access, lane, address);
    fault(warp, in, lane,
          fmt::format("out-of-bounds {} at address {:#x}, where its state space holds nothing",
                      action_name(access), address),
          Defect::bounds);
  }
  const std::string what = action_name(access) + " at " + location_name(grid, access, offset);
  if (offset < 0 || uint64_t(offset) + access.size > access.object_bytes) {
    fault(warp, in, lane, "out-of-bounds " + what, Defect::bounds);
  }
  if (address % access.alignment == 0) {
    fault(warp, in, lane, "forbidden (the memory is read-only) " + what);
  }
  const uint64_t start = address - offset;
  fault(warp, in, lane, "misaligned " + what, Defect::alignment,
        offset % access.alignment != 0
            ? ""
            : fmt::format("; beside the kernel's other shared variables it is sure to be aligned "
                          "only to {} bytes, so declare it __align__({})",
                          start & -start, access.alignment));
}

void out_of_budget(const Warp& warp, const Instruction& in, int lane) {
  const Block& block = *warp.block;
  const std::string what =
      fmt::format("the block has used its budget of {} units of work", block.budget);
  if (block.grid->launch.budget_is_enough)
    fault(warp, in, lane, "runaway loop: " + what, Defect::runaway);
  throw Unfinished{
      diagnostic(warp, in, lane, what, "; the loop may yet end, and `--budget` gives it more")};
}

void out_of_budget(Block& block) {
  const auto [warp, path] = looping_path(block);
  out_of_budget(*warp, *path->next, first_of(path->lanes));
}

void fault_deadlock(Block& block) {
  fault_if_at_mbarrier(*block.cluster);
  Warp& warp = block.warps[first_of(block.live_warps)];
  const Path& stuck = warp.paths[0];
  const std::string other = other_wait(block, stuck.next, true);
  const std::string own = wait_name(warp, stuck);
  fault(warp, *stuck.next, first_of(stuck.lanes),
        "deadlock: a wait for threads that will never come", Defect::deadlock,
        "; it waits " + own + other);
}

void fault_endless_wait(Block& block, uint64_t others, uint64_t unstarted) {
  const std::optional<WaitDetector::Poll>& poll = block.waits.poll();
  if (!poll || (poll->access.instruction.mode & kStrong) == 0) fault_if_at_mbarrier(*block.cluster);
  if (!poll || (poll->access.instruction.mode & kStrong) == 0) {
    const auto [warp, path] = looping_path(block);
    fault(*warp, *path->next, first_of(path->lanes),
          "runaway loop: nothing that it depends on can change any more", Defect::runaway,
          "; if it waits for a flag, read that as volatile or with an atomic");
  }
  std::string more = other_wait(block, nullptr, true);
  if (others > 0) more += fmt::format("; other blocks that wait too: {}", others);
  if (unstarted > 0) {
    more += fmt::format("; blocks that cannot start, because the GPU holds at most {}: {}",
                        others + 1, unstarted);
  }
  Warp& warp = block.warps[poll->warp];
  warp.enter(warp.paths[0].frame);
  const int lane = first_of(poll->access.lanes);
  fault(warp, poll->access.instruction, lane,
        "deadlock: an endless wait for another value from the " +
            access_name(*block.grid, poll->access, lane),
        Defect::deadlock, "; no thread that could write it can run" + more);
}

}  // namespace adjudge::emulator
