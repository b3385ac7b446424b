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

/// The inputs, then the seeds, then the initial gradients.
std::vector<Tensor*> tensors_of(Case& c);

/// Of a case that fails: the one from the simplest choices that `still_fails`. Every case that it
/// tries comes from the generator. A smaller one may hide the fault by chance, so it then goes
/// round again with other bulk data, `redraws` times.
Case shrink_choices(const CaseKey& key, int redraws, const StillFails& still_fails,
                    const Budget& budget);

}  // namespace adjudge::properties
