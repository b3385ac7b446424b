// Looks for launches that together reach every line of a kernel.
#pragma once

#include "properties/suites/program/case_maker.hpp"
#include "properties/suites/program/coverage.hpp"

namespace adjudge::properties::program {

struct Reach {
  /// Each reaches something that those before it do not. Their results are determined.
  std::vector<Fitted> launches;
  /// Launches whose results the order of threads decides. They are for the checkers.
  std::vector<Fitted> crowds;
  Obstacles obstacles;
};

/// The same for any seed. Where every launch reaches every line, none is needed.
Reach search(const CaseMaker& maker);

}  // namespace adjudge::properties::program
