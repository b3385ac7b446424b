// The interpreter's inner loop, and the choice of which lanes of a warp run next.
#include "device/emulator/execute/warp.hpp"

#include <algorithm>

#include "device/emulator/checks/checkers.hpp"
#include "device/emulator/execute/block.hpp"

namespace adjudge::emulator {
namespace {

/// A loop that has polled memory this often may be waiting for lanes or warps that stand still.
constexpr uint32_t kPollsBeforeYield = 256;

template <class T>
void blend_lanes(T* __restrict to, const T* __restrict from, Mask lanes) {
  for (int lane = 0; lane < kLanes; ++lane) {
    const T taken = -T(has(lanes, lane));
    to[lane] = (from[lane] & taken) | (to[lane] & ~taken);
  }
}

/// Takes the ready path that is furthest behind: the deepest call, then the earliest instruction.
/// Others that stand there join it, and Warp::stop is set where it would catch up with more.
bool take_path(Warp& warp, Path& taken) {
  const Path* best = nullptr;
  for (const Path& path : warp.paths) {
    if (path.state != Path::State::ready) continue;
    if (!best || path.frame->depth > best->frame->depth ||
        (path.frame->depth == best->frame->depth && path.next < best->next)) {
      best = &path;
    }
  }
  if (!best) return false;
  taken = *best;
  const std::vector<Instruction>& code = warp.block->grid->program.code;
  warp.stop = code.data() + code.size();
  std::erase_if(warp.paths, [&](const Path& path) {
    if (path.state != Path::State::ready || path.frame != taken.frame) return false;
    if (path.next == taken.next) {
      taken.lanes |= path.lanes;
      return true;
    }
    warp.stop = std::min(warp.stop, path.next);
    return false;
  });
  warp.enter(taken.frame);
  return true;
}

/// Ends the running path at an instruction that some of its lanes cannot simply pass.
void leave_path(Warp& warp, const Instruction& in, Mask lanes, Mask active) {
  if (lanes != active) warp.paths.push_back({&in + 1, warp.frame, lanes & ~active});
  switch (in.control) {
    case Control::branch: {
      const bool yields = in.immediate <= 0 && warp.polls >= kPollsBeforeYield;
      if (yields) warp.polls = 0;
      return warp.paths.push_back({&in + in.immediate, warp.frame, active,
                                   yields ? Path::State::yielded : Path::State::ready});
    }
    case Control::call:
      return call(warp, in, active);
    case Control::ret:
      return return_from(warp, active);
    case Control::exit:
      return exit_threads(warp, active);
    case Control::collective:
      return warp.paths.push_back({&in, warp.frame, active, Path::State::at_collective});
    default:
      return warp.paths.push_back({&in, warp.frame, active, Path::State::at_barrier});
  }
}

/// The loop without `kObserved` has nothing in it that plain execution does not need.
template <bool kObserved>
void run_path(Warp& warp, const Instruction* in, const Mask lanes) {
  Block& block = *warp.block;
  while (in < warp.stop) {
    block.work += in->work;
    if constexpr (kObserved) {
      block.counts.instructions += in->counted;
      if (Grid& grid = *block.grid; grid.launch.count) {
        grid.reached[in - grid.program.code.data()].store(true, std::memory_order_relaxed);
      }
      if (warp.frame->tainted) block.checkers->uninitialised.before(warp, *in, lanes);
    }
    const Mask active = in->guarded ? lanes & (*warp.as<Mask>(in->guard) ^ in->guard_flip) : lanes;
    if (active == 0) {
      ++in;
    } else if (in->control == Control::none) {
      if constexpr (kObserved) {
        step(warp, *in, active);
      } else {
        in->run(warp, *in, active);
      }
      ++in;
    } else if (in->control == Control::collective &&
               (members_of(warp, *in, active) & ~active) == 0) {
      if (block.checkers) block.checkers->races.on_collective(warp, active);
      step(warp, *in++, active);
    } else {
      if (block.work > block.budget) fault_runaway(warp, *in, first_of(active));
      if (in->control != Control::branch || active != lanes ||
          (in->immediate <= 0 && warp.polls >= kPollsBeforeYield)) {
        return leave_path(warp, *in, lanes, active);
      }
      in += in->immediate;
    }
  }
  warp.paths.push_back({in, warp.frame, lanes});
}

}  // namespace

void blend(std::byte* to, const std::byte* from, Width width, Mask lanes) {
  if (width == Width::word) {
    blend_lanes(reinterpret_cast<uint32_t*>(to), reinterpret_cast<const uint32_t*>(from), lanes);
  } else if (width == Width::wide) {
    blend_lanes(reinterpret_cast<uint64_t*>(to), reinterpret_cast<const uint64_t*>(from), lanes);
  } else {
    Mask& bits = *reinterpret_cast<Mask*>(to);
    bits = (bits & ~lanes) | (*reinterpret_cast<const Mask*>(from) & lanes);
  }
}

void step(Warp& warp, const Instruction& in, Mask lanes) {
  if (warp.frame->tainted) warp.block->checkers->uninitialised.propagate(warp, in, lanes);
  in.run(warp, in, lanes);
}

void run_warp(Warp& warp) {
  for (Path& path : warp.paths) {
    if (path.state == Path::State::yielded) path.state = Path::State::ready;
  }
  const auto waits = [](const Path& path) { return path.state == Path::State::at_collective; };
  for (Path path; take_path(warp, path);) {
    if (path.frame->tainted || warp.block->grid->launch.count) {
      run_path<true>(warp, path.next, path.lanes);
    } else {
      run_path<false>(warp, path.next, path.lanes);
    }
    if (std::ranges::any_of(warp.paths, waits)) complete_collectives(warp);
  }
}

}  // namespace adjudge::emulator
