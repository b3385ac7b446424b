// Which pixels of a case the reference visits.
#pragma once

#include <cstdint>
#include <vector>

#include "core/model/case.hpp"

namespace adjudge::reference::spectral {

struct Pixels {
  /// Those in the case's windows, or all of them.
  std::vector<int64_t> judged;
  /// One at least of each kind among the rest. A device may or may not run these.
  std::vector<int64_t> others;
};

Pixels pixels_of(const Case& c);

/// Whether the case's windows select an item. With no windows, they select all.
bool is_selected(const Case& c, int64_t item);

}  // namespace adjudge::reference::spectral
