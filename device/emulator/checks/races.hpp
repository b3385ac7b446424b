// Finds data races in shared and global memory.
//
// Two accesses to a byte race if one writes, they are not atomic to each other, and neither happens
// before the other. happens_before.hpp says what is ordered, and history.hpp remembers accesses.
#pragma once

#include "device/emulator/checks/conflicts.hpp"
#include "device/emulator/checks/history.hpp"

namespace adjudge::emulator {

/// The writes that raced with earlier loads. A second run uses them to tell, at each load, whether
/// it is going to race.
struct Overwrites {
  struct Write {
    Interval bytes;
    uint32_t time = 0;
    Viewpoint view;
  };
  /// By the block, for shared memory, and the address over 16.
  std::map<std::pair<uint32_t, uint64_t>, std::vector<Write>> writes;
  size_t count = 0;

  bool is_full() const { return count >= size_t{1} << 18; }
};

class RaceChecker {
 public:
  void begin_block(const Block& block, Timeline& timeline);
  /// Gives the lanes whose loads race, in a run that follows such values.
  Mask on_access(Warp& warp, const Access& access);
  /// The wait for a copy, on either of its sides.
  /// With `done` it is no wait: the copy keeps its bytes until that event is known.
  void on_landing(Warp& warp, const Access& access, Mask lanes, const Event* done);

  /// A wgmma, of the warpgroup that starts with `warp`, reads these offsets of shared memory. It
  /// will be committed after `group` others.
  void on_warpgroup_read(Warp& warp, const Instruction& in, std::span<const Interval> footprint,
                         uint32_t group);
  /// The warpgroup has waited for so many groups.
  void on_warpgroup_wait(Warp& warp, uint32_t groups);
  /// The operations that have owned parts of the block's shared memory, and were the last to.
  std::vector<const HistoryPage::Owner*> owners(const Block& block) const;
  Timeline& timeline() const { return *timeline_; }

  /// A time after all accesses so far, and before none that follow.
  uint32_t tick() { return timeline_->tick(); }

  HappensBefore order;

 private:
  struct Visit;

  template <class Action>
  void for_each_page(Visit& visit, Mask lanes, Action action);
  void visit_page(Visit& visit, Mask lanes);
  void visit_async(Visit& visit, Mask lanes);
  void check_owners(Visit& visit, Mask lanes);
  void check_before_async(Visit& visit, AccessKind kind, Stamp earlier, Mask lanes);
  void take(Visit& visit, Mask lanes, const Event& done, Stamp stamp);
  void check_layer(Visit& visit, const HistoryPage::Layer& layer, Mask lanes);
  void check_cell(Visit& visit, AccessKind kind, uint32_t cell);
  void store(Visit& visit, Mask lanes);
  bool may_differ(const Visit& visit, Stamp rival) const;
  void store_again(Visit& visit, Stamp* stores, uint32_t cell);
  void synchronise(Visit& visit, Mask lanes);
  Mask unordered(Visit& visit, AccessKind kind, uint32_t cell, Stamp earlier, Mask lanes);
  uint32_t observed_until(Visit& visit, uint32_t cell);
  const Viewpoint& viewpoint(Visit& visit) const;
  uint32_t block_of(const Visit& visit, Stamp stamp) const;
  Mask overwritten_later(const Visit& visit) const;
  void race(Visit& visit, AccessKind kind, uint32_t cell, Stamp earlier, Mask lanes);
  void report(Visit& visit, Conflict::Verdict verdict, AccessKind kind, Stamp earlier, Mask lanes);

  Timeline* timeline_ = nullptr;
  bool follows_ = true;  ///< This block.
  std::vector<std::unique_ptr<HistoryPage>> shared_;
};

}  // namespace adjudge::emulator
