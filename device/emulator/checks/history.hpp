// Shadow memory: the accesses to each byte that a later one could race with.
#pragma once

#include <mutex>

#include "device/emulator/checks/conflicts.hpp"
#include "device/emulator/checks/happens_before.hpp"

namespace adjudge::emulator {

/// The history of 1 KiB, in cells as large as the smallest access. A cell holds one Stamp, or leads
/// to a list of any number, latest first.
class HistoryPage {
 public:
  static constexpr int kBits = 10;
  static constexpr uint32_t kBytes = 1 << kBits;
  static constexpr uint32_t kList = UINT32_MAX;  ///< As a cell's time: its source is a link.

  struct Layer {
    AccessKind kind;
    std::vector<Stamp> cells;
  };
  /// A warp's load, kept whole while nothing writes the page.
  struct Load {
    Stamp stamp;
    Mask lanes = 0;
    uint32_t bytes = 0;
    std::array<uint16_t, kLanes> offsets;
  };
  /// A set of the page's bytes.
  struct Bytes {
    std::array<uint64_t, kBytes / 64> words{};

    /// Those of an access, which is aligned.
    static uint64_t bits(uint32_t at, uint32_t size) {
      return ~uint64_t{0} >> (64 - size) << at % 64;
    }
    void add(uint32_t at, uint32_t size) { words[at / 64] |= bits(at, size); }
    bool has_any(uint32_t at, uint32_t size) const {
      return (words[at / 64] & bits(at, size)) != 0;
    }
    bool empty() const { return words == Bytes{}.words; }
    void add(const Bytes& other) {
      for (size_t i = 0; i < words.size(); ++i) words[i] |= other.words[i];
    }
    void remove(const Bytes& other) {
      for (size_t i = 0; i < words.size(); ++i) words[i] &= ~other.words[i];
    }
    bool meets(const Bytes& other) const {
      uint64_t common = 0;
      for (size_t i = 0; i < words.size(); ++i) common |= words[i] & other.words[i];
      return common != 0;
    }
  };
  /// An asynchronous operation, whose bytes are its own for all who do not know that it is done.
  struct Owner {
    AccessKind kind;
    Stamp stamp;
    Event done;
    Bytes bytes;
  };
  /// What decides which accesses may be forgotten.
  struct Context {
    Timeline& timeline;
    const HappensBefore& order;
    bool shared = false;        ///< Only one block can reach the page.
    bool mixes_scopes = false;  ///< The kernel has accesses of block scope.

    bool is_own(uint32_t time) const {
      return shared ? time < Stamp::kInFlight : timeline.is_recent(time);
    }
  };

  /// Forgets all but its owners, and keeps its storage. Only the first `bytes` will be used.
  void clear(uint32_t bytes);
  bool is_new() const { return bytes_ == 0; }
  std::span<Layer> layers() { return {layers_.data(), used_}; }
  /// Makes the cells small enough for an access of this size.
  void fit(uint32_t bytes, const Context& context) {
    if (std::countr_zero(bytes) < cell_bits) split(std::countr_zero(bytes), context);
  }
  /// A kind's cells, which stay where they are until the next `fit`.
  Stamp* cells(AccessKind kind);
  Stamp* find(AccessKind kind);

  /// Calls `visit(stamp, lanes)`, where the lanes are of the stamp's warp, until it gives true.
  template <class Visit>
  bool any_of(Stamp cell, Visit visit) const {
    if (cell.time != kList) return cell.time != 0 && visit(cell, kLaneBit[cell.lane()]);
    for (uint32_t at = cell.source; at != kEnd; at = links_[at].next) {
      if (visit(links_[at].stamp, links_[at].lanes)) return true;
    }
    return false;
  }
  void add(Stamp& cell, Stamp stamp, AccessKind kind, const Context& context) {
    if (cell.time == 0) {
      cell = stamp;
    } else if (context.shared || !context.timeline.is_sealed(cell.time)) {
      add_another(cell, stamp, kind, context);
    } else {
      add_to_sealed(cell, stamp, kind, context);
    }
  }
  /// Gives a thread's copy the time of its wait. With a time of 0 it is forgotten.
  void land(Stamp& cell, Stamp landed);
  /// Moves the loads that were kept whole into the cells.
  void file_loads(const Context& context);
  void tidy(const Context& context) {
    if (links_.size() > tidy_at_) compact(context);
  }

  int cell_bits = 4;
  bool written = false;
  uint32_t latest = 0;     ///< In shared memory, the time of the last access,
  uint32_t in_flight = 0;  ///< and the lanes' copies that have not landed.
  std::vector<Load> loads;
  std::vector<Owner> owners;
  std::map<uint32_t, Released> releases;  ///< By offset.
  std::mutex mutex;                       ///< For blocks that run in parallel.

 private:
  static constexpr uint32_t kEnd = UINT32_MAX;
  struct Link {
    Stamp stamp;
    Mask lanes = 0;
    uint32_t next = kEnd;
  };

  void split(int bits, const Context& context);
  void add_another(Stamp& cell, Stamp stamp, AccessKind kind, const Context& context);
  /// Whatever conflicts with a sealed access races with it, so one of those is enough.
  void add_to_sealed(Stamp& cell, Stamp stamp, AccessKind kind, const Context& context) {
    if (kind.observes() && kind.writes() && !context.mixes_scopes) {
      cell = stamp;  // What follows this atomic follows the sealed one, and all else races with it.
    } else if (kind.role > AccessKind::swap_seed) {
      links_.push_back({cell, kLaneBit[cell.lane()]});
      links_.push_back({stamp, kLaneBit[stamp.lane()], uint32_t(links_.size() - 1)});
      cell = {kList, uint32_t(links_.size() - 1)};
    }
  }
  void compact(const Context& context);

  uint32_t bytes_ = 0;
  size_t used_ = 0;
  size_t tidy_at_ = 0;
  std::vector<Layer> layers_;
  std::vector<Link> links_;
};

}  // namespace adjudge::emulator
