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
  void on_landing(Warp& warp, const Access& access, Mask lanes);

  HappensBefore order;

 private:
  struct Visit;

  template <class Action>
  void for_each_page(Visit& visit, Mask lanes, Action action);
  void visit_page(Visit& visit, Mask lanes);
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
