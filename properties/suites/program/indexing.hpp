// Which of a kernel's integer arguments decide where it reads and writes.
#pragma once

#include <map>
#include <set>
#include <string>

#include "reference/program/program.hpp"

namespace adjudge::properties::program {

struct Indexing {
  /// By array, the integer leaves that its indices are computed from. Of `x[a[b[i]] + n]` those are
  /// `a` and `n`.
  std::map<std::string, std::set<std::string>> sources;
  /// Arrays that a `while` loop follows from one element to the next, as from a body to its parent.
  std::set<std::string> links;
};

/// It goes by the flow of values alone, on any path.
Indexing indexing_of(const reference::program::Program& program);

}  // namespace adjudge::properties::program
