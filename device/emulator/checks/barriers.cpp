// Finds barriers that the threads of a block do not reach together.
#include "device/emulator/checks/barriers.hpp"

#include <fmt/format.h>

namespace adjudge::emulator {
namespace {

/// The instruction's index in the kernel, or that of the kernel's call that led to it.
uint32_t kernel_step(const Grid& grid, const Instruction* in, const Frame* frame) {
  for (; frame->caller; frame = frame->caller) in = frame->call;
  return in - &grid.program.code[grid.entry.first];
}

bool is_aligned(const Path& path) { return (path.next->mode & kAligned) != 0; }

void report_divergence(Warp& warp, const Path& path, uint32_t other_thread, std::string_view does,
                       const Instruction& other) {
  Grid& grid = *warp.block->grid;
  warp.enter(path.frame);
  report(grid, Defect::barrier, *path.next, other, [&] {
    return diagnostic(
        warp, *path.next, first_of(path.lanes), "divergent barrier",
        fmt::format("; {} {} at {}", thread_name(grid, warp.block->linear_index, other_thread),
                    does, place_of(grid.program, other)));
  });
}

}  // namespace

void BarrierChecker::begin_block(const Block& block) {
  last_stores_.assign(std::popcount(block.live_warps), {});
}

void BarrierChecker::on_store(const Warp& warp, const Access& access) {
  const uint32_t step = kernel_step(*warp.block->grid, &access.instruction, warp.frame);
  std::array<uint32_t, kLanes>& stores = last_stores_[warp.index];
  const Mask lanes = access.lanes;
  for (int lane = 0; lane < kLanes; ++lane) stores[lane] = has(lanes, lane) ? step : stores[lane];
}

void BarrierChecker::on_arrive(Warp& warp, int id) {
  const Block& block = *warp.block;
  const Barrier& barrier = block.barriers[id];
  // Whole warps may meet at a named barrier from different places, but not at __syncthreads.
  const bool whole_block = id == 0 && barrier.expected == 0 && barrier.waiting != 0;
  const Warp& first = whole_block ? block.warps[first_of(barrier.waiting)] : warp;
  const Path& model = first.paths[0];
  for (const Path& path : warp.paths) {
    if (path.next == model.next || !is_aligned(path) || !is_aligned(model)) continue;
    report_divergence(warp, path, first.index * kLanes + first_of(model.lanes),
                      "waits instead at the barrier", *model.next);
  }
  for_each_bit(warp.live, [&](int lane) { last_stores_[warp.index][lane] = 0; });
}

void BarrierChecker::on_release(Block& block, int id) {
  const Barrier& barrier = block.barriers[id];
  const Grid& grid = *block.grid;
  if (barrier.expected != 0 || barrier.voters == grid.threads) return;
  Warp& warp = block.warps[first_of(barrier.waiting)];
  const Path& path = warp.paths[0];
  const uint32_t here = kernel_step(grid, path.next, path.frame);
  for (uint32_t thread = 0; thread < grid.threads && is_aligned(path); ++thread) {
    const uint32_t store = last_stores_[thread / kLanes][thread % kLanes];
    if (store <= here || !leads_to(grid, here, store)) continue;
    return report_divergence(warp, path, thread, "goes on without it, to the store",
                             grid.program.code[grid.entry.first + store]);
  }
}

bool BarrierChecker::leads_to(const Grid& grid, uint32_t from, uint32_t to) {
  const auto [found, is_new] = reachable_.try_emplace(from, grid.entry.size);
  std::vector<bool>& reached = found->second;
  for (std::vector<uint32_t> pending(is_new ? 1 : 0, from); !pending.empty();) {
    const uint32_t step = pending.back();
    pending.pop_back();
    if (reached[step]) continue;
    reached[step] = true;
    const Instruction& in = grid.program.code[grid.entry.first + step];
    if (in.control == Control::branch) pending.push_back(step + in.immediate);
    if (falls_through(in)) pending.push_back(step + 1);
  }
  return reached[to];
}

}  // namespace adjudge::emulator
