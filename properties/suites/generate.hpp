// Draws a property's cases with RapidCheck, and shrinks the choices behind one that fails.
#pragma once

#include "properties/suites/catalogue.hpp"

namespace adjudge::properties {

/// Names one case for good: it depends on nothing else, not on the tier, the jobs or the selection.
struct CaseKey {
  const Property& property;
  Direction direction;
  uint64_t seed;
  int64_t number;
};

/// The case, validated and cut down to the direction.
Case generate_case(const CaseKey& key);

/// Of a case that fails: the one from the simplest choices that `still_fails`.
Case shrink_choices(const CaseKey& key, const StillFails& still_fails, const Budget& budget);

}  // namespace adjudge::properties
