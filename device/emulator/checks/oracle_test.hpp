// The rules of docs/emulator.md, written as plainly as possible: every event is a node, and
// happens-before is reachability. It shares nothing with the race checker.
#pragma once

#include <bitset>
#include <cstdint>
#include <set>
#include <vector>

namespace adjudge::emulator::oracle {

constexpr int kLanesEach = 3;  ///< The threads that act: this many lanes, of three warps a block.
constexpr int kThreadsEach = 3 * kLanesEach;

struct Event {
  enum class What : uint8_t { access, fence, arrive, depart };

  What what = What::access;
  int thread = 0;
  int line = 0;  ///< The arrivals and departures of one barrier have the same.
  bool reads = false;
  bool writes = false;
  bool strong = false;
  bool volatile_data = false;
  bool polls = false;
  bool updates = false;  ///< atom or red
  bool swaps = false;
  bool acquires = false;
  bool releases = false;
  bool sequential = false;
  bool block_scope = false;
  bool shared = false;
  int begin = 0;  ///< Its bytes.
  int end = 0;

  int block() const { return thread / kThreadsEach; }
};

/// The events are listed in an order in which they can run.
class Execution {
 public:
  explicit Execution(std::vector<Event> events) : events_(std::move(events)) {
    for (size_t y = 0; y < events_.size(); ++y) {
      by_barriers_.emplace_back();
      before_.emplace_back();
      for (size_t x = 0; x < y; ++x) {
        const Event &a = events_[x], &b = events_[y];
        const bool direct =
            a.thread == b.thread ||
            (a.what == Event::What::arrive && b.what == Event::What::depart && a.line == b.line);
        if (direct) by_barriers_[y] |= by_barriers_[x] | only(x);
        if (direct) before_[y] |= before_[x] | only(x);
      }
      for (size_t x = 0; x < y; ++x) {
        if (synchronises(x, y)) before_[y] |= before_[x];
      }
    }
  }

  const std::vector<Event>& events() const { return events_; }

  std::set<std::pair<size_t, size_t>> races() const {
    std::set<std::pair<size_t, size_t>> all;
    for (size_t y = 0; y < events_.size(); ++y) {
      for (size_t x = 0; x < y; ++x) {
        if (conflict(events_[x], events_[y]) && !precedes(x, y)) all.emplace(x, y);
      }
    }
    return all;
  }

  static bool overlap(const Event& a, const Event& b) {
    return a.shared == b.shared && (!a.shared || a.block() == b.block()) && a.begin < b.end &&
           b.begin < a.end;
  }

 private:
  using Set = std::bitset<512>;

  static Set only(size_t x) { return Set().set(x); }
  static bool in_scope(const Event& a, const Event& b) {
    return a.block() == b.block() || (!a.block_scope && !b.block_scope);
  }

  static bool conflict(const Event& a, const Event& b) {
    if (!overlap(a, b) || (!a.writes && !b.writes)) return false;
    if (!a.strong || !b.strong || !in_scope(a, b)) return true;
    return (a.volatile_data && !(a.writes && b.polls)) ||
           (b.volatile_data && !(b.writes && a.polls));
  }

  /// Whether a read sees a write, directly or through a chain of atomics.
  bool observes(size_t read, size_t write) const {
    const Event* reader = &events_[read];
    if (!reader->strong || !reader->reads) return false;
    for (size_t x = read; x-- > write;) {
      const Event& source = events_[x];
      if (!source.writes || !overlap(source, *reader)) continue;
      if (!source.strong || !in_scope(source, *reader)) return false;
      if (x == write) return true;
      if (!source.updates) return false;
      reader = &source;
    }
    return false;
  }

  /// Whether a fence, or the access itself, makes a pattern with an access.
  bool pairs(size_t fence, size_t access) const {
    const Event& event = events_[fence];
    if (event.what != Event::What::fence) return fence == access;
    return event.thread == events_[access].thread ||
           (event.sequential && by_barriers_[std::max(fence, access)][std::min(fence, access)]);
  }

  bool is_released_to(size_t release, size_t read) const {
    for (size_t write = release; write < read && events_[release].releases; ++write) {
      if (events_[write].writes && pairs(release, write) && observes(read, write)) return true;
    }
    return false;
  }

  bool synchronises(size_t release, size_t acquire) const {
    if (!events_[acquire].acquires || !in_scope(events_[release], events_[acquire])) return false;
    for (size_t read = release + 1; read <= acquire; ++read) {
      if (events_[read].reads && pairs(acquire, read) && is_released_to(release, read)) return true;
    }
    return false;
  }

  /// Happens-before, and for a strong access also what a flag has published to it.
  bool follows(size_t y, size_t x) const {
    if (before_[y][x]) return true;
    for (size_t read = x; read < y && events_[y].strong; ++read) {
      const Event& poll = events_[read];
      if (!poll.reads || poll.swaps || !by_barriers_[y][read]) continue;
      for (size_t release = x; release < read; ++release) {
        const bool reaches =
            !events_[release].block_scope || events_[release].block() == poll.block();
        if (before_[release][x] && reaches && is_released_to(release, read)) return true;
      }
    }
    return false;
  }

  bool precedes(size_t x, size_t y) const {
    for (size_t read = x + 1; read < y && events_[x].strong && events_[x].writes; ++read) {
      const Event& seen = events_[read];
      if (seen.strong && seen.reads && overlap(seen, events_[x]) && follows(y, read)) return true;
    }
    return follows(y, x);
  }

  std::vector<Event> events_;
  std::vector<Set> by_barriers_;  ///< What program order and barriers put before each event.
  std::vector<Set> before_;
};

}  // namespace adjudge::emulator::oracle
