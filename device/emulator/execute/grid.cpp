// Runs a launch: once for its results, and again wherever a verdict needs it.
#include "device/emulator/checks/checkers.hpp"
#include "device/emulator/checks/touches.hpp"
#include "device/emulator/execute/heap.hpp"
#include "device/emulator/execute/scheduler.hpp"

namespace adjudge::emulator {
namespace {

// In guessed work, which is instructions of a warp.
constexpr double kWorthParallel =
    2e5;  ///< Below this, waking other cores costs more than it saves.
constexpr double kWorthSpeculating = 2e3;
constexpr uint64_t kWorkPerTask = 20000;

/// After this many restarts for unchecked reads, all reads are checked.
constexpr int kMaxRestarts = 4;

class Runs {
 public:
  explicit Runs(Grid& grid) : grid_(grid), heap_(grid.memory) {
    grid.heap = &heap_;
    const bool repeats = grid.entry.loops || !grid.entry.functions_named.empty();
    block_work_ =
        uint64_t{grid.entry.size} * (repeats ? 8 : 1) * grid.warps() * grid.cluster_blocks;
    const uint64_t blocks = BlockOrder(grid, {}).size();
    const double work = double(block_work_) * double(blocks);
    parallel_ = blocks > 1 && work > kWorthParallel && grid.cores.count() > 1;
    restarts_ = work > kWorthSpeculating ? 0 : kMaxRestarts;
    // A wrong order of blocks is taken back, with checks on or off.
    may_restart_ = grid.launch.checks || grid.launch.schedule != 0 || !grid.launch.runs_alone;
  }

  Outcome all() && {
    Outcome outcome = grid_.launch.wait_until ? once() : as_often_as_needed();
    if (touches_) touches_->append_to(*grid_.launch.touches);
    return outcome;
  }

 private:
  Outcome once() {
    parallel_ = false;
    restarts_ = kMaxRestarts;
    std::optional<Outcome> outcome = run({grid_.launch.schedule});
    return outcome ? std::move(*outcome) : run({}).value();
  }

  Outcome as_often_as_needed() {
    Schedule asked{grid_.launch.schedule};
    std::optional<Outcome> first = judge(asked);
    if (!first) first = judge(asked = {.seed = 0});
    // Who gets a lock first decides what is ordered. With these two, each pair has had both turns.
    for (const Schedule other : {Schedule{}, Schedule{.reversed = true}}) {
      if (!first->contended || first->stopped() || other == asked) continue;
      keep_results();
      if (std::optional<Outcome> second = judge(other)) {
        first->findings.merge(std::move(second->findings),
                              other.reversed ? "; it shows when blocks and warps run last first"
                                             : "; it shows with schedule 0");
      }
    }
    if (results_) {
      journal_->roll_back();
      Journal::restore(*results_);
      journal_.reset();
      heap_.restore(heap_results_);
    }
    return std::move(*first);
  }

  /// A run, and then a second if all that raced were loads, to see whether their values are used.
  std::optional<Outcome> judge(Schedule schedule) {
    std::optional<Outcome> outcome = run(schedule);
    if (!outcome || outcome->stopped() || !outcome->findings.has(Weight::unless_dropped) ||
        overwrites_.is_full()) {
      return outcome;
    }
    keep_results();
    grid_.follows_racing_loads = true;
    if (runs_through(schedule)) outcome->findings.excuse_dropped_loads();
    grid_.follows_racing_loads = false;
    return outcome;
  }

  bool runs_through(Schedule schedule) {
    try {
      const std::optional<Outcome> outcome = run(schedule);
      return outcome && !outcome->stopped();
    } catch (const ValueIsUsed&) {
      return false;
    }
  }

  /// Nothing, if a GPU would not have started the blocks in this order.
  std::optional<Outcome> run(Schedule schedule) {
    grid_.schedule = schedule;
    const BlockOrder order(grid_, schedule);
    for (;;) {
      begin();
      Outcome outcome;
      try {
        if (parallel_) {
          run_in_parallel(grid_, order, kWorkPerTask / block_work_ + 1, outcome);
        } else {
          run_serially(grid_, order, outcome);
        }
        return outcome;
      } catch (const OrderMatters&) {
        parallel_ = false;
      } catch (const ReadsMatter&) {
        ++restarts_;
      } catch (const StartedOutOfOrder&) {
        return std::nullopt;
      } catch (const MustWait&) {
        begin();
        throw;
      } catch (Fault& fault) {
        outcome.findings.close(std::move(fault.finding));
        return outcome;
      } catch (Unfinished& stop) {
        outcome.unfinished = std::move(stop.why);
        return outcome;
      }
    }
  }

  /// Goes back to the memory with which the launch began.
  void begin() {
    if (journal_) journal_->roll_back();
    journal_.reset();
    heap_.roll_back();
    if (parallel_ || may_restart_) {
      journal_.emplace(Journal::Terms{grid_.launch.checks, parallel_, restarts_ >= kMaxRestarts});
    }
    grid_.journal = journal_ ? &*journal_ : nullptr;
    // Only the run whose results are kept leaves a footprint.
    grid_.touches = grid_.launch.touches && !results_ ? &touches_.emplace(grid_) : nullptr;
    grid_.may_wait = !grid_.launch.runs_alone && !results_;
    grid_.parallel = parallel_;
    grid_.overwrites = &overwrites_;
    if (!grid_.follows_racing_loads) overwrites_ = {};
  }

  void keep_results() {
    if (!results_) {
      results_ = journal_->written();
      heap_results_ = heap_.changes();
    }
    grid_.counts = false;
    grid_.coverage = nullptr;
  }

  Grid& grid_;
  Heap heap_;
  std::vector<Heap::Change> heap_results_;
  uint64_t block_work_ = 0;
  bool parallel_ = false;
  bool may_restart_ = false;
  int restarts_ = 0;
  std::optional<Journal> journal_;
  std::optional<Touches> touches_;
  Overwrites overwrites_;
  std::optional<std::vector<Journal::Copy>> results_;  ///< Of the run that was asked for.
};

}  // namespace

void Outcome::add(const Counts& part) {
  counts.instructions += part.instructions;
  counts.sectors += part.sectors;
  counts.bank_conflicts += part.bank_conflicts;
  counts.busiest_block = std::max(counts.busiest_block, part.busiest_block);
}

Outcome run_grid(Grid& grid) { return Runs(grid).all(); }

}  // namespace adjudge::emulator
