// Brings together the lanes of a *.sync instruction that reach it by different paths.
#include <cstring>

#include "device/emulator/checks/checkers.hpp"

namespace adjudge::emulator {
namespace {

/// Lanes may meet at different instructions, if those are of one kind.
bool meets(const Path& path, const Instruction& in) {
  const Instruction& own = *path.next;
  return path.state == Path::State::at_collective && own.run == in.run && own.mode == in.mode &&
         own.dests == in.dests && own.sources == in.sources;
}

/// Gives the lanes whose results are undefined.
Mask carry_out(Warp& warp, const Instruction& in, Mask lanes) {
  Checkers* checkers = warp.block->checkers;
  if (checkers) checkers->on_collective(warp, in, lanes);
  if (warp.frame->tainted) checkers->uninitialised.propagate(warp, in, lanes);
  warp.undefined = 0;
  in.run(warp, in, lanes);
  return checkers ? warp.undefined : 0;
}

/// Runs the instructions of several paths as one, on a frame that holds each lane's own operands.
void run_joined(Warp& warp, std::span<const Path> parts, Mask lanes) {
  constexpr uint32_t kStride = bytes_of(Width::wide);
  Instruction joined = *parts[0].next;
  std::vector<Operand> operands(joined.dests + joined.sources);
  for (uint32_t i = 0; i < operands.size(); ++i) {
    operands[i] = {.offset = i * kStride, .index = uint16_t(i), .width = joined.operands[i].width};
  }
  joined.operands = operands.data();
  Frame common;
  common.register_count = operands.size();
  common.registers.resize(operands.size() * kStride / sizeof(CacheLine));
  for (const Path& part : parts) {
    warp.enter(part.frame);
    for (size_t i = joined.dests; i < operands.size(); ++i) {
      blend(common.data(operands[i]), warp.data(part.next->operands[i]), operands[i].width,
            part.lanes);
      copy_marks(common, operands[i], *part.frame, part.next->operands[i], part.lanes);
    }
  }
  warp.enter(&common);
  const Mask undefined = carry_out(warp, joined, lanes);
  for (const Path& part : parts) {
    warp.enter(part.frame);
    for (int i = 0; i < joined.dests; ++i) {
      warp.set(part.next->dest(i), common.data(operands[i]), part.lanes);
      copy_marks(*part.frame, part.next->dest(i), common, operands[i], part.lanes);
    }
    if ((undefined & part.lanes) != 0) mark_undefined(warp, *part.next, undefined & part.lanes);
  }
}

bool complete(Warp& warp, const Instruction& in) {
  Mask present = 0;
  Mask wanted[kLanes] = {};
  for (const Path& path : warp.paths) {
    if (!meets(path, in)) continue;
    present |= path.lanes;
    const Mask* members = warp.source_of(path, path.next->sources - 1);
    for_each_bit(path.lanes, [&](int lane) { wanted[lane] = members[lane] & warp.live; });
  }
  // A lane that gives another mask belongs to another meeting.
  Mask ready = 0;
  for_each_group(present, wanted,
                 [&](Mask alike, Mask mask) { ready |= alike == mask ? alike : 0; });
  if (ready == 0) return false;

  std::vector<Path> parts;
  for (Path& path : warp.paths) {
    if ((path.lanes & ready) == 0) continue;
    if (parts.empty() || parts.back().next != path.next || parts.back().frame != path.frame) {
      parts.push_back({path.next, path.frame});
    }
    parts.back().lanes |= path.lanes & ready;
    path.lanes &= ~ready;
  }
  std::erase_if(warp.paths, [](const Path& path) { return path.lanes == 0; });
  if (parts.size() == 1) {
    warp.enter(parts[0].frame);
    run_collective(warp, *parts[0].next, ready);
  } else {
    run_joined(warp, parts, ready);
  }
  for (const Path& part : parts) warp.paths.push_back({part.next + 1, part.frame, part.lanes});
  return true;
}

}  // namespace

Mask members_of(const Warp& warp, const Instruction& in, Mask lanes) {
  const Operand& operand = in.members();
  const Mask* members = warp.as<Mask>(operand);
  if (operand.constant && members[0] == kAllLanes) return warp.live;
  Mask all = 0;
  for_each_bit(lanes, [&](int lane) {
    if (!has(members[lane], lane)) {
      fault(warp, in, lane, "a *.sync instruction has a member mask that leaves out its own lane",
            Defect::mask);
    }
    all |= members[lane];
  });
  return all & warp.live;
}

void run_collective(Warp& warp, const Instruction& in, Mask lanes) {
  if (warp.block->checkers) check_member_masks(warp, in, lanes);
  if (const Mask undefined = carry_out(warp, in, lanes)) mark_undefined(warp, in, undefined);
}

void complete_collectives(Warp& warp) {
  for (size_t i = 0; i < warp.paths.size();) {
    const Path& path = warp.paths[i];
    i = path.state == Path::State::at_collective && complete(warp, *path.next) ? 0 : i + 1;
  }
}

}  // namespace adjudge::emulator
