// A warp: its calls, and the paths that its lanes have taken through them.
#pragma once

#include <memory>

#include "device/emulator/execute/lanes.hpp"

namespace adjudge::emulator {

struct Block;

/// What some lanes have taken with one alloca.
struct Alloca {
  uint32_t slot = 0;
  Mask lanes = 0;
  uint32_t bytes = 0;
  std::vector<std::byte> memory;  ///< `bytes` for each lane in turn.
  std::vector<uint8_t> unwritten;
};

/// One call of a function by some lanes of a warp.
struct Frame {
  const Function* function = nullptr;
  Frame* caller = nullptr;
  const Instruction* call = nullptr;  ///< In the caller.
  uint32_t depth = 0;
  Mask lanes = 0;  ///< Those that have not yet returned.
  std::vector<CacheLine> registers;
  std::vector<std::byte> memory;  ///< Function::frame_bytes for each lane in turn.
  std::vector<Alloca> allocas;

  // For the checker of undefined values.
  std::vector<uint8_t> unwritten;  ///< The bits of `memory` that hold no value.
  uint32_t register_count = 0;
  bool tainted = false;           ///< A register may have such bits. If so:
  uint32_t marked = 0;            ///< how many do,
  std::vector<uint32_t> origins;  ///< for each the instruction to blame, or 0 if it has none,
  std::vector<CacheLine> shadow;  ///< and for those that have one, the bits.

  std::byte* data(const Operand& operand) {
    return reinterpret_cast<std::byte*>(registers.data()) + operand.offset;
  }
};

/// Lanes that stand at the same instruction of the same call.
struct Path {
  enum class State : uint8_t { ready, yielded, asleep, at_collective, at_barrier, at_warpgroup };

  const Instruction* next = nullptr;
  Frame* frame = nullptr;
  Mask lanes = 0;
  State state = State::ready;
};

struct Warp {
  std::byte* banks[2] = {};           ///< The running frame's registers, and the constants.
  const Instruction* stop = nullptr;  ///< The running path goes back to the scheduler here.
  Frame* frame = nullptr;
  Block* block = nullptr;
  uint32_t index = 0;
  Mask live = 0;       ///< The threads that exist and have not exited.
  Mask undefined = 0;  ///< The lanes to which the last shuffle gave no value.
  /// The block's work at which a loop gives way to other lanes and warps. Between turns, it is the
  /// work that is left.
  int64_t turn_ends = 0;
  std::array<std::pair<uint64_t, uint64_t>, 4> last_polls;  ///< Their addresses and values.
  Mask in_cluster_round = 0;  ///< The lanes that the cluster's barrier has counted in this round,
  Mask owe_cluster_wait = 0;  ///< and those that have arrived there and not yet waited.
  Path tired;  ///< The lanes that the running instruction puts to sleep, and where they wake.
  bool started = false;
  bool arrived = false;  ///< It waits at a barrier, which has counted it.
  std::vector<Path> paths;
  alignas(64) std::byte scratch[bytes_of(Width::wide)];

  std::byte* data(const Operand& operand) const { return banks[operand.constant] + operand.offset; }
  template <class T>
  T* as(const Operand& operand) const {
    return reinterpret_cast<T*>(data(operand));
  }
  void enter(Frame* running) {
    frame = running;
    banks[0] = running->data({});
  }

  /// A source of the instruction at which a path stands. It enters the path's frame.
  const uint32_t* source_of(const Path& path, int i) {
    enter(path.frame);
    return as<uint32_t>(path.next->source(i));
  }

  /// Where to put all 32 results before `finish`, which keeps those of `lanes`.
  template <class T>
  T* start(const Operand& dest, Mask lanes) {
    return reinterpret_cast<T*>(lanes == kAllLanes ? data(dest) : scratch);
  }
  void finish(const Operand& dest, Mask lanes) {
    if (lanes != kAllLanes) blend(data(dest), scratch, dest.width, lanes);
  }
  template <class T>
  void fill(const Operand& dest, T value, Mask lanes) {
    std::fill_n(start<T>(dest, lanes), kLanes, value);
    finish(dest, lanes);
  }
  void set(const Operand& dest, const void* values, Mask lanes) const {
    blend(data(dest), static_cast<const std::byte*>(values), dest.width, lanes);
  }
};

/// A warp's turn, in work. A loop that polls memory or sleeps uses it up sooner.
constexpr int64_t kTurn = 1 << 20;
void note_poll(Warp& warp, uint64_t address, const std::byte* value, uint32_t bytes, bool global);
void note_sleep(Warp& warp);

/// For a handler: once it returns, `lanes` sleep until their block is woken. They go on at `next`.
inline void fall_asleep(Warp& warp, const Instruction& in, Mask lanes, const Instruction& next) {
  warp.tired = {&next, warp.frame, warp.tired.lanes | lanes, Path::State::asleep};
  warp.stop = &in + 1;
}

/// Runs a warp until each lane has exited, waits at a barrier or for other lanes, or has given way.
void run_warp(Warp& warp);

// Calls.

Frame* open_frame(Block& block, const Function& function, Mask lanes);
/// Adds the paths on which `lanes` enter the callee.
void call(Warp& warp, const Instruction& in, Mask lanes);
/// Adds the path on which `lanes` go on in the caller; from a kernel they exit.
void return_from(Warp& warp, Mask lanes);
void exit_threads(Warp& warp, Mask lanes);

// Instructions that wait for other lanes.

/// The live lanes that the member masks of `lanes` name. Faults if one leaves its own lane out.
Mask members_of(const Warp& warp, const Instruction& in, Mask lanes);
/// Carries one out for lanes of one path, whose members are all there.
void run_collective(Warp& warp, const Instruction& in, Mask lanes);
/// Carries out those whose members have all arrived, on whichever paths.
void complete_collectives(Warp& warp);

}  // namespace adjudge::emulator
