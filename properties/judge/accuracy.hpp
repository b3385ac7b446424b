// Measures how accurate implementations are, all on the same cases. It knows no op.
#pragma once

#include <filesystem>
#include <vector>

#include "core/model/sweep.hpp"
#include "properties/suites/catalogue.hpp"

namespace adjudge::properties {

struct SweepOptions {
  uint64_t seed = 1;
  int64_t cases = 1;  ///< For each variant, taken from its properties in turn.
  int jobs = 0;       ///< 0 for one a core.
  /// The worst inputs and first failures are saved under worst/ in this folder.
  std::filesystem::path out;
};

/// Those of the suite "random". With `typical`, a variant that has a property of that name keeps no
/// other.
std::vector<Property> sweep_properties(std::vector<Property> selected, bool typical);

/// The result is the same for any number of jobs.
Sweep sweep(const std::vector<Implementation*>& implementations,
            const std::vector<Property>& properties, const SweepOptions& options);

}  // namespace adjudge::properties
