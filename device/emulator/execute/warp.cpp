// The interpreter's inner loop, and the choice of which lanes of a warp run next.
#include "device/emulator/execute/warp.hpp"

#include <algorithm>
#include <cstring>

#include "device/emulator/checks/checkers.hpp"

namespace adjudge::emulator {
namespace {

bool must_yield(const Warp& warp, const Instruction& branch) {
  return branch.immediate <= 0 && int64_t(warp.block->work) >= warp.turn_ends;
}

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
      const bool yields = must_yield(warp, in);
      if (yields) {
        warp.turn_ends = int64_t(warp.block->work) + kTurn;
        warp.block->yielded = true;
      }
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
    case Control::warpgroup:
      warp.block->at_warpgroup |= kLaneBit[warp.index];
      return warp.paths.push_back({&in, warp.frame, active, Path::State::at_warpgroup});
    default:
      return warp.paths.push_back({&in, warp.frame, active, Path::State::at_barrier});
  }
}

/// The loop without `kObserved` has nothing in it that plain execution does not need.
template <bool kObserved>
void run_path(Warp& warp, const Instruction* in, const Mask lanes) {
  Block& block = *warp.block;
  Coverage* const coverage = block.grid->coverage;
  const Instruction* const code = block.grid->program.code.data();
  while (in < warp.stop) {
    block.work += in->work;
    bool marked = false;
    if constexpr (kObserved) {
      block.counts.instructions += in->counted;
      if (coverage && !coverage->reached[in - code].load(std::memory_order_relaxed)) {
        coverage->reached[in - code] = true;
        coverage->has_grown = true;
      }
      marked = warp.frame->tainted && meets_marks(*warp.frame, *in);
      if (marked && block.checkers->uninitialised.passes_choice(warp, *in, lanes)) return;
      if (marked) block.checkers->uninitialised.before(warp, *in, lanes);
    }
    const Mask active = in->guarded ? lanes & (*warp.as<Mask>(in->guard) ^ in->guard_flip) : lanes;
    if (active == 0) {
      ++in;
    } else if (in->control == Control::none) {
      if (marked) block.checkers->uninitialised.propagate(warp, *in, active);
      in->run(warp, *in, active);
      ++in;
    } else if (in->control == Control::collective &&
               (members_of(warp, *in, active) & ~active) == 0) {
      run_collective(warp, *in++, active);
    } else {
      if (block.work > block.budget) out_of_budget(warp, *in, first_of(active));
      if (in->control != Control::branch || active != lanes || must_yield(warp, *in)) {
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

void note_poll(Warp& warp, uint64_t address, const std::byte* value, uint32_t bytes, bool global) {
  std::pair<uint64_t, uint64_t> poll{address, 0};
  std::memcpy(&poll.second, value, std::min<size_t>(bytes, sizeof poll.second));
  const bool in_vain = std::ranges::find(warp.last_polls, poll) != warp.last_polls.end();
  warp.turn_ends -= in_vain ? kTurn / 4 : kTurn / 256;
  warp.block->polls_global |= global && in_vain;
  std::shift_right(warp.last_polls.begin(), warp.last_polls.end(), 1);
  warp.last_polls[0] = poll;
}

void note_sleep(Warp& warp) { warp.turn_ends -= kTurn / 256; }

void run_warp(Warp& warp) {
  for (Path& path : warp.paths) {
    if (path.state == Path::State::yielded) path.state = Path::State::ready;
  }
  warp.turn_ends += int64_t(warp.block->work);
  const auto waits = [](const Path& path) { return path.state == Path::State::at_collective; };
  for (Path path; take_path(warp, path);) {
    if (path.frame->marked == 0) path.frame->tainted = false;
    if (path.frame->tainted || warp.block->grid->coverage) {
      run_path<true>(warp, path.next, path.lanes);
    } else {
      run_path<false>(warp, path.next, path.lanes);
    }
    if (warp.tired.lanes != 0) {
      warp.paths.back().lanes &= ~warp.tired.lanes;
      if (warp.paths.back().lanes == 0) warp.paths.pop_back();
      warp.paths.push_back(std::exchange(warp.tired, {}));
      warp.block->sleeping_warps |= kLaneBit[warp.index];
    }
    if (std::ranges::any_of(warp.paths, waits)) complete_collectives(warp);
  }
  warp.turn_ends -= int64_t(warp.block->work);
}

}  // namespace adjudge::emulator
