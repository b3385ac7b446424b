// How the results of threads, and of the paths that one thread may take, make one expectation.
#pragma once

#include "reference/bounds/arithmetic.hpp"

namespace adjudge::reference::program {

/// Allows whatever either does. Its value is the first's.
Expectation hull(const Expectation& first, const Expectation& second);
/// The least or the greatest of two results.
Expectation extreme(const Expectation& first, const Expectation& second, bool greatest);

/// Shares that atomics add to one scalar, in any order.
class Sum {
 public:
  void add(const Expectation& share);
  void add(const Sum& other);
  /// Also allows `other` in place of all the shares so far.
  void allow(const Sum& other);
  /// What a buffer that held `start` ends up holding.
  Expectation result(const Arithmetic& arithmetic, double start) const;

 private:
  Expectation total_{.additions = 0};
  /// If the bound is 0, every share is a multiple of 2^grain.
  int grain_ = kNoGrain;
};

}  // namespace adjudge::reference::program
