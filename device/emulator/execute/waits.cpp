#include "device/emulator/execute/waits.hpp"

#include <cstring>
#include <string_view>

#include "device/emulator/execute/cluster.hpp"

namespace adjudge::emulator {
namespace {

void mix(uint64_t& hash, uint64_t value) { hash = Random{hash ^ value}(); }

void mix(uint64_t& hash, const std::byte* bytes, size_t size) {
  mix(hash, std::hash<std::string_view>{}({reinterpret_cast<const char*>(bytes), size}));
}

}  // namespace

void WaitDetector::reset() {
  span_ = 0;
  watching_ = false;
  registers_.clear();
}

/// In a loop, those that reach a decision or memory there: a count of the tries does not.
const std::vector<Operand>& WaitDetector::registers_that_matter(const Program& program,
                                                                const Frame& frame,
                                                                const Instruction* at) {
  const auto [found, is_new] = registers_.try_emplace(at);
  std::vector<Operand>& all = found->second;
  if (!is_new) return all;
  const auto code = program.code_of(*frame.function);
  const std::span<const Instruction> loop = loop_around(code, at);
  std::vector<bool> matters(frame.function->registers);
  const auto add = [&](const Operand& operand) {
    if (operand.constant || matters[operand.index]) return;
    matters[operand.index] = true;
    all.push_back(operand);
  };
  for (size_t before = SIZE_MAX; std::exchange(before, all.size()) != all.size();) {
    for (const Instruction& in : loop.empty() ? code : loop) {
      const bool feeds = std::any_of(in.operands, in.operands + in.dests,
                                     [&](const Operand& dest) { return matters[dest.index]; });
      if (!loop.empty() && !feeds && in.flow < Flow::memory && in.control == Control::none)
        continue;
      if (in.guarded) add(in.guard);
      for (int s = 0; s < in.sources; ++s) add(in.source(s));
    }
  }
  return all;
}

uint64_t WaitDetector::fingerprint(const Warp& warp) {
  const Program& program = warp.block->grid->program;
  uint64_t sum = warp.block->copies[warp.index].in_flight.size();
  for (const Path& path : warp.paths) {
    uint64_t hash = uint64_t{path.lanes} << 8 | uint8_t(path.state);
    const Instruction* at = path.next;
    for (Frame* frame = path.frame; frame; at = frame->call, frame = frame->caller) {
      mix(hash, at - program.code.data());
      mix(hash, frame->memory.data(), frame->memory.size());
      for (const Operand& operand : registers_that_matter(program, *frame, at)) {
        mix(hash, frame->data(operand), bytes_of(operand.width));
      }
    }
    sum += hash;
  }
  return sum;
}

bool WaitDetector::sample(Block& block) {
  // Most warps stand still, so each is compared with what it was at the first sample.
  const Mask moved = std::exchange(block.moved_warps, 0);
  if (span_ == 0) {
    fingerprints_ = {};
    kept_ = samples_ = 0;
    span_ = 1;
    ruled_out_ = false;
    return false;
  }
  for_each_bit(moved, [&](int warp) { fingerprints_[warp] = fingerprint(block.warps[warp]); });
  uint64_t state = block.live_warps;
  mix(state, block.cluster->signals);
  for (const uint64_t part : fingerprints_) mix(state, part);
  for (const Barrier& barrier : block.barriers) {
    mix(state, uint64_t{barrier.waiting} << 32 | barrier.arrivals << 16 | barrier.votes);
  }

  if (state == kept_ && !ruled_out_) {
    if (watching_ && !read_clock_ && !memory_changed()) return true;
    // The registers repeat. Go round once more, and watch memory.
    ruled_out_ = watching_;
    watching_ = !watching_;
    read_clock_ = false;
    samples_ = 0;
    seen_.clear();
    poll_.reset();
  } else if (++samples_ >= span_) {
    kept_ = state;
    samples_ = 0;
    span_ *= 2;
    watching_ = ruled_out_ = false;
  }
  return false;
}

void WaitDetector::note(const Warp& warp, const Access& access) {
  if (access.space != Space::global && access.space != Space::shared) return;
  for_each_bit(access.lanes, [&](int lane) {
    const uint64_t place =
        access.buffer ? access.offset_of(lane) : reinterpret_cast<uintptr_t>(access.at(lane));
    const auto [found, is_new] = seen_.try_emplace({access.buffer, place, access.size});
    if (!is_new) return;
    if (!access.buffer) found->second.shared = access.at(lane);
    std::memcpy(found->second.bytes.data(), access.at(lane), access.size);
  });
  const auto rank = [](const Instruction& in) { return in.mode & (kStrong | kPoll); };
  if (access.instruction.dests > 0 &&
      (!poll_ || rank(access.instruction) > rank(poll_->access.instruction))) {
    poll_.emplace(access, warp.index);
  }
}

bool WaitDetector::memory_changed() const {
  return std::ranges::any_of(seen_, [](const auto& entry) {
    const auto& [buffer, offset, size] = entry.first;
    const std::byte* now = entry.second.shared;
    if (buffer) {
      const Region region = buffer->region(offset, false);
      now = region.data + (offset - region.origin);
    }
    return std::memcmp(now, entry.second.bytes.data(), size) != 0;
  });
}

}  // namespace adjudge::emulator
