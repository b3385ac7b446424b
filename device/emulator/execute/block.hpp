// A launch as its blocks see it, and the state of a block.
#pragma once

#include <atomic>

#include "device/emulator/addresses.hpp"
#include "device/emulator/checks/findings.hpp"
#include "device/emulator/execute/async_copy.hpp"
#include "device/emulator/execute/journal.hpp"
#include "device/emulator/execute/mbarrier.hpp"
#include "device/emulator/execute/memory.hpp"
#include "device/emulator/execute/waits.hpp"
#include "device/emulator/execute/warp.hpp"
#include "device/emulator/execute/warpgroup.hpp"

namespace adjudge::emulator {

class Checkers;
class Heap;
class Timeline;
class Touches;
struct Cluster;
struct Overwrites;

/// A seeded stream of numbers (SplitMix64), the same with every standard library.
struct Random {
  uint64_t state = 0;

  uint64_t operator()() {
    uint64_t z = state += 0x9E3779B97F4A7C15;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
    return z ^ (z >> 31);
  }
};

/// The order of blocks, of warps between barriers, and of lanes in an atomic.
struct Schedule {
  uint64_t seed = 0;  ///< 0 for the natural order, or its reverse.
  bool reversed = false;
  bool operator==(const Schedule&) const = default;
};

struct Grid {
  const Program& program;
  const Function& entry;
  const Launch& launch;
  Memory& memory;
  Memory::Variables& variables;
  Cores cores;
  uint32_t threads = 0;  ///< In a block.
  Extent cluster{1, 1, 1};
  uint32_t cluster_blocks = 1;
  bool has_clusters = false;  ///< The launch or the kernel gives them a shape.
  std::vector<std::byte> parameters;
  std::vector<Field> shared_fields;  ///< By slot.
  uint32_t shared_bytes = 0;         ///< With the gaps between the fields.
  uint32_t declared_shared_bytes = 0;
  Coverage* coverage = nullptr;

  // Of the current run.
  Schedule schedule;
  bool counts = false;
  bool parallel = false;
  bool may_wait = false;              ///< For the host, or another launch.
  uint64_t paused = 0;                ///< Nanoseconds in which it has let the host run.
  bool follows_racing_loads = false;  ///< It takes their values for undefined.
  Journal* journal = nullptr;
  Touches* touches = nullptr;
  Heap* heap = nullptr;
  Overwrites* overwrites = nullptr;

  uint32_t warps() const { return (threads + kLanes - 1) / kLanes; }
};

/// What a run, or one core's share of it, comes to.
struct Outcome {
  Counts counts;
  Findings findings;
  std::string printed;
  std::string assertions;
  std::string unfinished;
  std::shared_ptr<DeviceRuntime> runtime;
  std::shared_ptr<Past> past;  ///< If the runtime asked for a Moment.
  bool contended = false;      ///< An atomic took over a release, as when a lock changes hands.

  void add(const Counts& part);
  bool stopped() const { return findings.has_fault() || !unfinished.empty(); }
};

/// Runs the chosen blocks of a launch.
Outcome run_grid(Grid& grid);

/// An atomic whose result nobody reads, deferred so that it lands in the order of the blocks.
struct Reduction {
  void (*apply)(std::byte* target, uint64_t value) = nullptr;
  std::byte* target = nullptr;
  uint64_t value = 0;
};

// Instruction::mode of a barrier, whose sources are its number, its count or 0, and a predicate.
enum class BarrierKind : uint8_t { sync, arrive, count, all, any };
constexpr uint32_t kAligned = 1 << 8;  ///< All threads of a warp must use the same instruction.
constexpr int kBarriers = 16;

struct Barrier {
  struct Arrival {
    const Instruction* at = nullptr;
    uint32_t thread = 0;
    uint32_t count = 0;
  };

  Arrival first;          ///< With checks on.
  Mask waiting = 0;       ///< A bit for each warp.
  uint32_t arrivals = 0;  ///< Of warps, with those that did not wait.
  uint32_t expected = 0;  ///< Threads; 0 for all that have not exited.
  uint32_t voters = 0;
  uint32_t votes = 0;  ///< Those that were true.
};

/// Its storage is kept from block to block and from launch to launch.
struct Block {
  Block();
  ~Block();

  Grid* grid = nullptr;
  Outcome* outcome = nullptr;
  Checkers* checkers = nullptr;                  ///< Null with checks off.
  std::vector<Reduction>* reductions = nullptr;  ///< Null if atomics land at once.
  Extent index{};
  uint64_t linear_index = 0;
  Cluster* cluster = nullptr;
  uint32_t rank = 0;        ///< In the cluster.
  uint32_t first_slot = 0;  ///< Of its shared addresses.
  uint64_t work = 0;
  uint64_t slept = 0;  ///< What its clocks have advanced by while it could do nothing.
  uint64_t budget = 0;
  Counts counts;
  Random random;

  WaitDetector waits;
  Mask moved_warps = 0;       ///< Since the detector's last sample.
  bool yielded = false;       ///< A loop did so in this round of the warps,
  bool polls_global = false;  ///< and perhaps for another block.
  bool stuck = false;         ///< It can go on only if memory changes.
  bool idle = false;          ///< No warp can move, until one is woken.
  Mask sleeping_warps = 0;

  std::vector<Warp> warps;
  std::array<AsyncCopies, kLanes> copies;  ///< Of each warp.
  Mask live_warps = 0;
  Mask at_warpgroup = 0;              ///< The warps with lanes at a wgmma instruction.
  std::vector<Warpgroup> warpgroups;  ///< Empty until one is needed.
  std::array<Barrier, kBarriers> barriers;
  std::map<uint32_t, Mbarrier> mbarriers;  ///< By offset.
  std::vector<FailedWait> failed_waits;    ///< Of the lanes that sleep.
  std::vector<std::byte> shared;
  std::vector<uint8_t> shared_unwritten;
  std::vector<std::unique_ptr<Frame>> frames;
  std::vector<Frame*> free_frames;
  std::unique_ptr<Checkers> own_checkers;
};

void start_block(Block& block, uint64_t linear_index, Timeline& timeline);
/// True if it has ended, and false if it waits for other blocks. Throws Fault and Unfinished.
bool run_block(Block& block);
/// Lets the lanes that sleep try again.
void wake(Block& block);

/// The address at which a block's copy of a shared variable starts.
inline uint64_t shared_address(const Block& block, uint64_t slot) {
  const uint32_t offset = block.grid->shared_fields[slot].offset;
  return slot_base(block.first_slot + slot) +
         (block.grid->program.knows_clusters ? offset : offset % kMaxAccessBytes);
}
/// The shared variable that holds an offset of Block::shared.
std::optional<uint32_t> shared_slot_at(const Grid& grid, uint32_t offset);

/// The x, y and z of the `linear`th element of a block or grid.
inline Extent coordinates(uint64_t linear, const Extent& shape) {
  return {uint32_t(linear % shape[0]), uint32_t(linear / shape[0] % shape[1]),
          uint32_t(linear / shape[0] / shape[1])};
}

}  // namespace adjudge::emulator
