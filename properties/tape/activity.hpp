// What can be told of a tape before any gradient is worked out.
#pragma once

#include "properties/tape/state.hpp"

namespace adjudge::properties::tape {

class Activity {
 public:
  explicit Activity(const State& state);

  /// Whether what this step finds there may depend on an array that has a gradient.
  bool is_active(Address address, size_t step) const { return active_[region_of(address)] <= step; }
  bool has_active_input(size_t step) const;
  /// Whether a launch or a copy up to this step may write it.
  bool is_computed(Address address, size_t step) const;
  /// Whether a func lies between the same two steps of Warp's own adjoints as this one.
  bool is_near_func(size_t step) const { return near_func_[step]; }

 private:
  size_t region_of(Address address) const;

  const Recording& recording_;
  // By region: the first step that finds it so.
  std::vector<size_t> active_;
  std::vector<size_t> computed_;
  std::vector<bool> near_func_;
};

}  // namespace adjudge::properties::tape
