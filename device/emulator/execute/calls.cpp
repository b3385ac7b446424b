// Calls, returns and exits, and the frames that they open and close.
#include <cstring>

#include "device/emulator/addresses.hpp"
#include "device/emulator/checks/checkers.hpp"

namespace adjudge::emulator {
namespace {

bool same_sizes(const std::vector<Field>& a, const std::vector<Field>& b) {
  return std::ranges::equal(a, b, {}, &Field::bytes, &Field::bytes);
}

void copy_fields(Frame& to, const std::vector<Field>& to_fields, const Frame& from,
                 const std::vector<Field>& from_fields, Mask lanes) {
  const auto at = [](const Frame& frame, const Field& field, int lane) {
    return size_t{frame.function->frame_bytes} * lane + frame.function->param_offset + field.offset;
  };
  for (size_t i = 0; i < to_fields.size(); ++i) {
    for_each_bit(lanes, [&](int lane) {
      const size_t target = at(to, to_fields[i], lane);
      const size_t source = at(from, from_fields[i], lane);
      std::copy_n(from.memory.data() + source, to_fields[i].bytes, to.memory.data() + target);
      if (to.unwritten.empty()) return;
      std::copy_n(from.unwritten.data() + source, to_fields[i].bytes, to.unwritten.data() + target);
    });
  }
}

void enter_callee(Warp& warp, const Instruction& in, uint64_t callee, Mask lanes) {
  const Program& program = warp.block->grid->program;
  const Call& site = program.calls[in.immediate];
  if (callee >= program.functions.size() || program.functions[callee].entry ||
      program.functions[callee].size == 0) {
    fault(warp, in, first_of(lanes), "call through a pointer that is not a device function's");
  }
  const Function& function = program.functions[callee];
  if (!same_sizes(site.arguments, function.parameters) ||
      (!site.results.empty() && !same_sizes(site.results, function.results))) {
    fault(warp, in, first_of(lanes), "call that does not fit the parameters of " + function.name);
  }
  if (warp.frame->depth + 1 == kMaxCallDepth) {
    fault(warp, in, first_of(lanes), "stack overflow: calls nest 1024 deep");
  }
  Frame* frame = open_frame(*warp.block, function, lanes);
  frame->caller = warp.frame;
  frame->call = &in;
  frame->depth = warp.frame->depth + 1;
  copy_fields(*frame, function.parameters, *warp.frame, site.arguments, lanes);
  warp.paths.push_back({&program.code[function.first], frame, lanes});
}

void leave_frame(Block& block, Frame& frame, Mask lanes) {
  frame.lanes &= ~lanes;
  if (frame.lanes == 0) block.free_frames.push_back(&frame);
}

}  // namespace

Frame* open_frame(Block& block, const Function& function, Mask lanes) {
  if (block.free_frames.empty()) {
    block.free_frames.push_back(block.frames.emplace_back(std::make_unique<Frame>()).get());
  }
  Frame* frame = block.free_frames.back();
  block.free_frames.pop_back();
  frame->function = &function;
  frame->caller = nullptr;
  frame->depth = 0;
  frame->lanes = lanes;
  frame->tainted = false;
  frame->allocas.clear();
  frame->register_count = function.registers;
  const size_t lines = function.register_bytes / sizeof(CacheLine) + 1;
  if (frame->registers.size() < lines) frame->registers.resize(lines);
  const size_t bytes = size_t{function.frame_bytes} * kLanes;
  frame->memory.assign(bytes, std::byte{kUnwritten});
  frame->unwritten.assign(block.checkers ? bytes : 0, 0xFF);
  block.work += bytes / 64;
  return frame;
}

void call(Warp& warp, const Instruction& in, Mask lanes) {
  const Program& program = warp.block->grid->program;
  const int32_t callee = program.calls[in.immediate].callee;
  if (callee >= 0) return enter_callee(warp, in, callee, lanes);
  for_each_group(lanes, warp.as<const uint64_t>(in.source(0)), [&](Mask together, uint64_t target) {
    const auto found = program.function_at.find(target);
    enter_callee(warp, in, found == program.function_at.end() ? UINT64_MAX : found->second,
                 together);
  });
}

void return_from(Warp& warp, Mask lanes) {
  Frame& frame = *warp.frame;
  if (!frame.caller) return exit_threads(warp, lanes);
  const Call& site = warp.block->grid->program.calls[frame.call->immediate];
  copy_fields(*frame.caller, site.results, frame, frame.function->results, lanes);
  warp.paths.push_back({frame.call + 1, frame.caller, lanes});
  leave_frame(*warp.block, frame, lanes);
}

void exit_threads(Warp& warp, Mask lanes) {
  warp.live &= ~lanes;
  for (Frame* frame = warp.frame; frame; frame = frame->caller) {
    leave_frame(*warp.block, *frame, lanes);
  }
}

}  // namespace adjudge::emulator
