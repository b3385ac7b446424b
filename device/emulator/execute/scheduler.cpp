#include "device/emulator/execute/scheduler.hpp"

#include <fmt/format.h>

#include <chrono>
#include <numeric>

#include "device/emulator/addresses.hpp"
#include "device/emulator/checks/checkers.hpp"
#include "device/emulator/checks/moments.hpp"
#include "device/emulator/checks/touches.hpp"
#include "device/emulator/execute/cluster.hpp"

namespace adjudge::emulator {
namespace {

/// The clusters that one thread of the host holds. It never waits for a task meanwhile, so nothing
/// else can use its spare one.
class Residents {
 public:
  Residents(Grid& grid, Interval times, Outcome& outcome)
      : grid_(grid), timeline_(times), outcome_(outcome) {}

  uint64_t idle_work() const { return idle_work_; }
  size_t size() const { return waiting_.size(); }
  const Timeline& timeline() const { return timeline_; }
  const std::vector<std::unique_ptr<Cluster>>& waiting() const { return waiting_; }

  void start(uint64_t linear_index, std::vector<Reduction>* reductions) {
    if (!spare_) spare_ = std::make_unique<Cluster>();
    spare_->blocks.resize(grid_.cluster_blocks);
    for (std::unique_ptr<Block>& block : spare_->blocks) {
      if (!block) block = std::make_unique<Block>();
      block->grid = &grid_;
      block->outcome = &outcome_;
      block->reductions = reductions;
    }
    start_cluster(*spare_, linear_index, timeline_);
    if (!run(*spare_)) waiting_.push_back(std::move(spare_));
    idle_work_ = 0;
  }

  bool may_go_on() const { return std::ranges::any_of(waiting_, &Cluster::can_run); }

  /// Gives a turn to each cluster that may get further, and says whether there was one.
  bool resume_all() {
    bool any = false;
    for (std::unique_ptr<Cluster>& cluster : waiting_) {
      if (!cluster->can_run()) continue;
      any = true;
      const uint64_t work = cluster->work();
      const bool ended = run(*cluster);
      // Blocks that poll, and cannot be proven stuck, share one budget.
      idle_work_ = ended || !cluster->can_run() ? 0 : idle_work_ + cluster->work() - work;
      if (idle_work_ > grid_.launch.budget) out_of_budget(cluster->first_live());
      if (ended) spare_ = std::move(cluster);
    }
    std::erase(waiting_, nullptr);
    return any;
  }

 private:
  bool run(Cluster& cluster) {
    if (!run_cluster(cluster, timeline_)) return false;
    for (const std::unique_ptr<Block>& block : cluster.blocks) {
      block->counts.busiest_block = block->work;
      outcome_.add(block->counts);
    }
    return true;
  }

  static inline thread_local std::unique_ptr<Cluster> spare_;
  Grid& grid_;
  Timeline timeline_;
  Outcome& outcome_;
  std::vector<std::unique_ptr<Cluster>> waiting_;
  uint64_t idle_work_ = 0;
};

/// As many as threads and shared memory allow. Registers may allow fewer, but PTX does not say.
uint64_t most_resident(const Grid& grid) {
  const Architecture& gpu = architecture_of(grid.launch.architecture);
  const uint64_t by_threads = 64 / grid.warps();
  const uint64_t by_memory = (gpu.shared_bytes + kReservedSharedBytes) /
                             (grid.declared_shared_bytes + kReservedSharedBytes);
  return gpu.processors * std::min({uint64_t{32}, by_threads, by_memory});
}

/// False if nothing outside the launch will change what it polls.
bool wait_for_others(Grid& grid, const std::function<bool()>& has_changed) {
  if (!grid.may_wait || !grid.entry.has_strong_read) return false;
  if (!grid.launch.wait_until) throw MustWait{};
  const Journal::Pause pause(*grid.journal);
  return grid.launch.wait_until(has_changed);
}

/// A loop that polls the host, and also counts or reads a clock, is never proven stuck. So now and
/// then it lets the host run, and its clocks show the time that really passed.
constexpr uint64_t kWorkBetweenPauses = 1 << 16;

void pause_for_host(Grid& grid) {
  constexpr std::chrono::nanoseconds kPause = std::chrono::milliseconds(5);
  if (!grid.touches || !grid.touches->polls_host()) return;
  const auto end = std::chrono::steady_clock::now() + kPause;
  if (wait_for_others(grid, [&] { return std::chrono::steady_clock::now() >= end; }))
    grid.paused += kPause.count();
}

}  // namespace

BlockOrder::BlockOrder(const Grid& grid, Schedule schedule)
    : grid_size_(uint64_t{grid.launch.grid[0]} * grid.launch.grid[1] * grid.launch.grid[2] /
                 grid.cluster_blocks) {
  std::vector<Interval> chosen = grid.launch.blocks;
  if (chosen.empty()) chosen.push_back({0, grid_size_});
  std::ranges::sort(chosen, {}, &Interval::begin);
  uint64_t done = 0;
  for (const Interval& range : chosen) {
    const uint64_t begin = std::max(range.begin, done);
    const uint64_t end = std::min(range.end, grid_size_);
    if (begin >= end) continue;
    runs_.emplace_back(size_, begin);
    size_ += end - begin;
    done = end;
  }
  if (size_ < 2) return;
  if (schedule.reversed) stride_ = shift_ = size_ - 1;
  if (schedule.seed == 0) return;
  Random random{schedule.seed};
  shift_ = random() % size_;
  do stride_ = random() % size_;
  while (std::gcd(stride_, size_) != 1);
}

uint64_t BlockOrder::operator[](uint64_t turn) const {
  const auto rank = uint64_t((static_cast<__uint128_t>(turn) * stride_ + shift_) % size_);
  const auto& [first_rank, first_block] =
      std::ranges::upper_bound(runs_, rank, {}, &Run::first)[-1];
  return first_block + (rank - first_rank);
}

void run_serially(Grid& grid, const BlockOrder& order, Outcome& outcome) {
  Residents residents(grid, {0, Stamp::kInFlight}, outcome);
  const uint64_t room = most_resident(grid) / grid.cluster_blocks;
  for (uint64_t turn = 0; turn < order.size() || residents.size() > 0;) {
    if (turn < order.size() && residents.size() < room) {
      if (grid.launch.progress) grid.launch.progress(turn * grid.cluster_blocks);
      residents.start(order[turn++], nullptr);
      continue;
    }
    if (const uint64_t idle = residents.idle_work(); residents.resume_all()) {
      if (residents.idle_work() / kWorkBetweenPauses > idle / kWorkBetweenPauses)
        pause_for_host(grid);
      continue;
    }
    if (turn < order.size() && !order.is_natural()) throw StartedOutOfOrder{};
    if (!order.is_whole_grid()) {
      throw Unfinished{"the chosen blocks wait, perhaps for others; run the whole grid"};
    }
    if (wait_for_others(grid, [&] { return residents.may_go_on(); })) continue;
    const auto& first = *std::ranges::min_element(residents.waiting(), {}, &Cluster::linear_index);
    fault_endless_wait(first->first_live(), residents.size() * grid.cluster_blocks - 1,
                       (order.size() - turn) * grid.cluster_blocks);
  }
  if (!outcome.past) return;
  outcome.past->timeline = residents.timeline();
  grid.journal->move_histories_to(*outcome.past);
}

void run_in_parallel(Grid& grid, const BlockOrder& order, uint64_t blocks_per_task,
                     Outcome& outcome) {
  struct Task {
    Outcome outcome;
    std::vector<Reduction> reductions;
  };
  const size_t cores = grid.cores.count();
  // Each turn has its own share of the race checker's time.
  const uint64_t ticks = (Stamp::kInFlight - 1) / order.size();
  std::vector<Task> tasks(16 * cores);
  std::atomic<bool> lost = false;
  // The first wave is small, because a speculation that fails usually does so at once.
  for (uint64_t first = 0, wave = cores; first < order.size(); wave = tasks.size()) {
    wave = std::min(wave, (order.size() - first + blocks_per_task - 1) / blocks_per_task);
    const auto run_task = [&](uint64_t i) {
      const uint64_t begin = first + i * blocks_per_task;
      const uint64_t end = std::min(begin + blocks_per_task, order.size());
      try {
        Residents residents(grid, {begin * ticks, end * ticks}, tasks[i].outcome);
        for (uint64_t turn = begin; turn < end && !lost; ++turn) {
          residents.start(order[turn], &tasks[i].reductions);
          if (residents.size() > 0) lost = true;
        }
      } catch (const OrderMatters&) {
        lost = true;
      } catch (const Fault&) {
        lost = true;
      } catch (const Unfinished&) {
        lost = true;
      }
    };
    if (grid.launch.progress) grid.launch.progress(first * grid.cluster_blocks);
    grid.cores.for_each(wave, run_task);
    if (lost) throw OrderMatters{};
    grid.journal->settle();
    for (Task& task : tasks) {
      for (const auto& [apply, target, value] : task.reductions) apply(target, value);
      task.reductions.clear();
      outcome.add(task.outcome.counts);
      outcome.findings.merge(std::exchange(task.outcome, {}).findings);
    }
    first += wave * blocks_per_task;
  }
}

}  // namespace adjudge::emulator
