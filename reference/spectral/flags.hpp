// What the reference says of `status`.
#pragma once

#include <vector>

#include "reference/expected.hpp"

namespace adjudge::reference::spectral {

/// Three sets of flags, each inside the next.
struct Flags {
  int must = 0;
  int stated = 0;  ///< Those of the exact results, rounded once. `eval` prints these.
  int may = 0;

  void allow(int flags) { may |= flags; }
  void state(int flags) {
    stated |= flags;
    allow(flags);
  }
  void require(int flags) {
    must |= flags;
    state(flags);
  }
  void merge(const Flags& other) {
    require(other.must);
    state(other.stated);
    allow(other.may);
  }
};

/// Adds `status` to what is expected. `at_risk` are the elements that are open if the flag for lost
/// range is set, and that keep their bounds if it is not.
void expect_status(const Flags& flags, const std::vector<Element>& at_risk, Expected& expected);

/// Where rounding decides whether a result is finite, holds the flag against the results
/// themselves. Call it after `expect_status`, and only if they are judged in full.
void tie_status_to_results(const Flags& flags, Expected& expected);

}  // namespace adjudge::reference::spectral
