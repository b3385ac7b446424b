// Runs the blocks of a launch: in turn if it is small, and otherwise across the cores.
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <numeric>

#include "device/emulator/checks/checkers.hpp"
#include "device/emulator/execute/block.hpp"
#include "device/emulator/execute/speculation.hpp"

namespace adjudge::emulator {
namespace {

using Outcome = Speculation::Outcome;

/// Guessed work, in instructions of a warp, below which waking other cores costs more than it
/// saves.
constexpr double kWorthSharing = 2e5;
constexpr uint64_t kWorkPerTask = 20000;

/// The chosen blocks, in the order in which they take effect.
class BlockOrder {
 public:
  explicit BlockOrder(const Launch& launch) {
    const uint64_t all = uint64_t{launch.grid[0]} * launch.grid[1] * launch.grid[2];
    std::vector<Interval> chosen = launch.blocks;
    if (chosen.empty()) chosen.push_back({0, all});
    std::ranges::sort(chosen, {}, &Interval::begin);
    uint64_t done = 0;
    for (const Interval& range : chosen) {
      const uint64_t begin = std::max(range.begin, done);
      const uint64_t end = std::min(range.end, all);
      if (begin >= end) continue;
      runs_.emplace_back(size_, begin);
      size_ += end - begin;
      done = end;
    }
    if (launch.schedule == 0 || size_ < 2) return;
    Random random{launch.schedule};
    shift_ = random() % size_;
    do stride_ = random() % size_;
    while (std::gcd(stride_, size_) != 1);
  }

  uint64_t size() const { return size_; }
  uint64_t operator[](uint64_t turn) const {
    const auto rank = uint64_t((static_cast<__uint128_t>(turn) * stride_ + shift_) % size_);
    const auto& [first_rank, first_block] =
        std::ranges::upper_bound(runs_, rank, {}, &Run::first)[-1];
    return first_block + (rank - first_rank);
  }

 private:
  using Run = std::pair<uint64_t, uint64_t>;  ///< The rank of a range's first block, and its index.
  std::vector<Run> runs_;
  uint64_t size_ = 0;
  uint64_t stride_ = 1;
  uint64_t shift_ = 0;
};

void add(Counts& total, const Counts& part) {
  total.instructions += part.instructions;
  total.sectors += part.sectors;
  total.bank_conflicts += part.bank_conflicts;
  total.busiest_block = std::max(total.busiest_block, part.busiest_block);
}

/// Runs some turns on this thread. It never waits for a task, so nothing else can use its Block.
void run_turns(Grid& grid, const BlockOrder& order, Interval turns, Counts& counts,
               std::vector<Reduction>* reductions) {
  thread_local Block block;
  std::optional<Checkers> checkers;
  // Side by side, each turn has its own share of the race checker's clock.
  const uint64_t ticks = (Stamp::kInFlight - 1) / std::max<uint64_t>(order.size(), 1);
  if (grid.launch.checks) {
    checkers.emplace(grid.speculation ? Interval{turns.begin * ticks, turns.end * ticks}
                                      : Interval{0, Stamp::kInFlight});
  }
  block.grid = &grid;
  block.checkers = checkers ? &*checkers : nullptr;
  block.reductions = reductions;
  for (uint64_t turn = turns.begin; turn < turns.end; ++turn) {
    block.counts = {};
    run_block(block, order[turn]);
    block.counts.busiest_block = block.work;
    add(counts, block.counts);
  }
}

/// Runs waves of tasks, and after each wave lands its reductions in order.
Outcome run_side_by_side(Grid& grid, const BlockOrder& order, uint64_t blocks_per_task,
                         Counts& counts) {
  struct Task {
    Counts counts;
    std::vector<Reduction> reductions;
  };
  const size_t cores = tbb::this_task_arena::max_concurrency();
  std::vector<Task> tasks(16 * cores);
  std::atomic<bool> lost = false;
  // The first wave is small, because a bet that is lost is usually lost at once.
  for (uint64_t first = 0, wave = cores; first < order.size(); wave = tasks.size()) {
    wave = std::min(wave, (order.size() - first + blocks_per_task - 1) / blocks_per_task);
    const auto run_task = [&](uint64_t i) {
      const uint64_t begin = first + i * blocks_per_task;
      try {
        if (lost) return;
        run_turns(grid, order, {begin, std::min(begin + blocks_per_task, order.size())},
                  tasks[i].counts, &tasks[i].reductions);
      } catch (const OrderMatters&) {
        lost = true;
      } catch (const Fault&) {
        lost = true;
      }
    };
    tbb::this_task_arena::isolate([&] { tbb::parallel_for(uint64_t{0}, wave, run_task); });
    const Outcome outcome = lost ? Outcome::run_in_turn : grid.speculation->outcome();
    if (outcome != Outcome::sound) return outcome;
    for (Task& task : tasks) {
      for (const auto& [apply, target, value] : task.reductions) apply(target, value);
      task.reductions.clear();
    }
    first += wave * blocks_per_task;
  }
  for (const Task& task : tasks) add(counts, task.counts);
  return Outcome::sound;
}

bool has_paged_memory(const Grid& grid) {
  return std::ranges::any_of(grid.memory.buffers, &Buffer::paged) ||
         std::ranges::any_of(grid.variables, [](const auto& it) { return it && it->paged(); });
}

}  // namespace

Counts run_grid(Grid& grid) {
  const BlockOrder order(grid.launch);
  const bool repeats = grid.entry.loops || !grid.entry.functions_named.empty();
  const uint64_t block_work =
      uint64_t{grid.entry.size} * (repeats ? 8 : 1) * ((grid.threads + kLanes - 1) / kLanes);
  const bool shares = order.size() > 1 &&
                      double(block_work) * double(order.size()) > kWorthSharing &&
                      tbb::this_task_arena::max_concurrency() > 1 && !has_paged_memory(grid);
  Counts counts;
  for (Outcome outcome = Outcome::try_again; shares && outcome == Outcome::try_again;) {
    Speculation speculation(grid.launch.checks);
    grid.speculation = &speculation;
    outcome = run_side_by_side(grid, order, kWorkPerTask / block_work + 1, counts);
    grid.speculation = nullptr;
    if (outcome == Outcome::sound) return counts;
    speculation.roll_back();
    for (GlobalHistory::Part& part : grid.history.parts) part.pages.clear();
  }
  try {
    run_turns(grid, order, {0, order.size()}, counts, nullptr);
  } catch (const Fault& fault) {
    grid.findings.close(fault.message);
  }
  return counts;
}

}  // namespace adjudge::emulator
