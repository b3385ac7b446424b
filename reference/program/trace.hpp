// Where in its source a launch went, and how near it came to going elsewhere.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/language/tree.hpp"

namespace adjudge::reference::program {

/// A statement or an expression, by the bytes that it spans. Sites sort as they stand in the file.
struct Site {
  syntax::FileName file;
  uint32_t begin = 0;
  uint32_t end = 0;
  auto operator<=>(const Site&) const = default;
};
inline Site site_of(const syntax::Span& span) { return {span.path, span.begin, span.end}; }

/// A condition with one of its two outcomes. That of a `for` loop is whether it makes a trip.
struct Turn {
  Site condition;
  bool outcome;
  auto operator<=>(const Turn&) const = default;
};

/// The branch distance: how far a truth value is from being the other one.
struct Margin {
  int level = 0;  ///< Grows with the operands of `and` and `or` that were not even evaluated.
  double distance = 1;
  auto operator<=>(const Margin&) const = default;
};
inline constexpr Margin kTaken{0, 0};

/// The nearest that any thread came to a turn.
struct Approach {
  Margin margin;
  Shape thread;
  size_t reads = 0;  ///< How many of Trace::reads came before.
};

/// What a launch decides of its kernel's typed tree.
struct Instance {
  std::vector<language::Type> parameters;
  int block_size = 0;
  bool operator==(const Instance&) const = default;
};

struct Trace {
  std::vector<Instance> instances;  ///< Those that ran, each once.
  /// Statements, the sides of conditional expressions, and the right sides of `and` and `or`.
  std::set<Site> reached;
  /// The same, on the paths where only rounding sends a thread.
  std::set<Site> reached_by_rounding;
  std::map<Turn, Approach> turns;
  std::set<Site> functions;  ///< The definitions that ran.
  /// By array, the lines that read it and that write it.
  std::map<std::string, std::set<syntax::Line>, std::less<>> readers, writers;
  std::set<syntax::Line> missed_rays;  ///< Where a wp.mesh_query_ray hit nothing.
  /// Only of a single thread: each array and scalar that it read, in order.
  std::vector<std::pair<std::string, int64_t>> reads;
  int64_t steps = 0;  ///< The interpreter's.

  bool took(const Turn& turn) const {
    const auto found = turns.find(turn);
    return found != turns.end() && found->second.margin == kTaken;
  }
  /// Adds where another launch went.
  void add(const Trace& other) {
    for (const Instance& instance : other.instances) {
      if (std::ranges::count(instances, instance) == 0) instances.push_back(instance);
    }
    reached.insert(other.reached.begin(), other.reached.end());
    reached_by_rounding.insert(other.reached_by_rounding.begin(), other.reached_by_rounding.end());
    functions.insert(other.functions.begin(), other.functions.end());
    for (const auto& [turn, approach] : other.turns) {
      if (approach.margin == kTaken) turns[turn] = approach;
    }
  }
};

}  // namespace adjudge::reference::program
