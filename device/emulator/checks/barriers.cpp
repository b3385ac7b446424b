// Finds barriers and *.sync instructions on which the threads of a block do not agree.
#include <fmt/format.h>

#include "device/emulator/checks/checkers.hpp"

namespace adjudge::emulator {
namespace {

bool is_aligned(const Instruction& in) { return (in.mode & kAligned) != 0; }

bool is_same_line(const Program& program, const Instruction& a, const Instruction& b) {
  const auto& locations = program.sources.locations;
  uint32_t ours = a.location;
  uint32_t theirs = b.location;
  if (ours == 0) return false;
  for (; ours != 0 && theirs != 0;
       ours = locations[ours].inlined_at, theirs = locations[theirs].inlined_at) {
    const auto& x = locations[ours];
    const auto& y = locations[theirs];
    if (x.file != y.file || x.line != y.line) return false;
  }
  return ours == theirs;
}

bool leads_forward_to(const Instruction* from, const Instruction* to) {
  std::vector<bool> reached(to - from + 1);
  reached[0] = true;
  for (const Instruction* in = from; in < to; ++in) {
    if (!reached[in - from]) continue;
    if (falls_through(*in)) reached[in + 1 - from] = true;
    if (in->control == Control::branch && in->immediate > 0 && in->immediate <= to - in) {
      reached[in + in->immediate - from] = true;
    }
  }
  return reached.back();
}

/// Unrolling a loop copies its barriers, and threads may meet at different copies of one. Those
/// follow each other, as the two sides of an `if` on one line do not.
bool is_same_barrier(const Program& program, const Function& function, const Instruction& a,
                     const Instruction& b) {
  if (&a == &b) return true;
  const auto code = program.code_of(function);
  return is_same_line(program, a, b) &&
         (!loop_around(code, &a).empty() || !loop_around(code, &b).empty()) &&
         leads_forward_to(std::min(&a, &b), std::max(&a, &b));
}

/// The threads that a barrier waits for, in whole warps.
uint32_t count_of(Warp& warp, const Path& path, int lane) {
  const uint32_t count = warp.source_of(path, 1)[lane];
  return count != 0 ? count : warp.block->grid->warps() * kLanes;
}

}  // namespace

void check_arrival(Warp& warp, int id) {
  Block& block = *warp.block;
  const Grid& grid = *block.grid;
  Barrier& barrier = block.barriers[id];
  const Path& own = warp.paths[0];
  const Barrier::Arrival first{own.next, warp.index * kLanes + first_of(own.lanes),
                               count_of(warp, own, first_of(own.lanes))};
  if (barrier.arrivals == 0) barrier.first = first;
  const auto disagree = [&](const Path& path, int lane, const Barrier::Arrival& other,
                            const auto& what) {
    warp.enter(path.frame);
    report(block, Defect::barrier, Weight::failure, *path.next, *other.at, [&] {
      const auto [title, does] = what();
      return diagnostic(
          warp, *path.next, lane, title,
          fmt::format("; {} {} at {}{}", thread_name(grid, block.linear_index, other.thread), does,
                      place_of(grid.program, *other.at), inlined_from(grid.program, *other.at)));
    });
  };
  for (const Path& path : warp.paths) {
    // Whole warps may meet at a named barrier from different places, but not at __syncthreads.
    const uint32_t* counts = warp.source_of(path, 1);
    const bool whole_block = id == 0 && barrier.expected == 0 && counts[first_of(path.lanes)] == 0;
    const Barrier::Arrival& model = whole_block ? barrier.first : first;
    if (is_aligned(*path.next) && is_aligned(*model.at) &&
        !is_same_barrier(grid.program, *path.frame->function, *path.next, *model.at)) {
      disagree(path, first_of(path.lanes), model,
               [] { return std::pair("divergent barrier", "waits instead at the barrier"); });
    }
    const Mask lanes = path.next->source(1).constant ? path.lanes & -path.lanes : path.lanes;
    for_each_bit(lanes, [&](int lane) {
      const uint32_t count = count_of(warp, path, lane);
      if (count == barrier.first.count) return;
      disagree(path, lane, barrier.first, [&] {
        return std::pair(
            fmt::format("barrier counts disagree: barrier {} for {} threads", id, count),
            fmt::format("gives it {}", barrier.first.count));
      });
    });
  }
}

void report_overtaking(Warp& warp, int id, int other) {
  Block& block = *warp.block;
  const Path& path = warp.paths[0];
  warp.enter(path.frame);
  report(block, Defect::barrier, Weight::failure, *path.next, *path.next, [&] {
    return diagnostic(
        warp, *path.next, first_of(path.lanes),
        fmt::format("barrier {} counts {} threads, but more can reach it at once", id,
                    count_of(warp, path, first_of(path.lanes))),
        fmt::format(
            "; it may be counted in place of {}; give each group of warps a barrier of its own",
            thread_name(*block.grid, block.linear_index, other * kLanes)));
  });
}

void check_release(Block& block, int id) {
  const Barrier& barrier = block.barriers[id];
  const Grid& grid = *block.grid;
  if (barrier.expected != 0 || barrier.voters == grid.threads) return;
  Warp& warp = block.warps[first_of(barrier.waiting)];
  const Path& path = warp.paths[0];
  warp.enter(path.frame);
  report(block, Defect::barrier, Weight::note, *path.next, *path.next, [&] {
    return diagnostic(
        warp, *path.next, first_of(path.lanes),
        fmt::format("barrier that only {} of {} threads reach", barrier.voters, grid.threads),
        "; the others have exited, so it does not wait for them");
  });
}

void check_member_masks(const Warp& warp, const Instruction& in, Mask lanes) {
  const Operand& operand = in.members();
  if (operand.constant) return;
  const Mask* members = warp.as<Mask>(operand);
  for (Mask left = lanes; left != 0;) {
    const int lane = first_of(left);
    const Mask alike = lanes & lanes_where([&](int other) {
                         return ((members[other] ^ members[lane]) & warp.live) == 0;
                       });
    left &= ~alike;
    const Mask differing = members[lane] & lanes & ~alike;
    if (differing == 0) continue;
    report(*warp.block, Defect::mask, Weight::failure, in, in, [&] {
      return diagnostic(
          warp, in, lane,
          fmt::format("member masks disagree: a *.sync instruction with {:#010x}", members[lane]),
          fmt::format("; lane {}, which it names, gives {:#010x}", first_of(differing),
                      members[first_of(differing)]));
    });
  }
}

}  // namespace adjudge::emulator
