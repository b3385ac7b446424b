#include "properties/tape/activity.hpp"

#include <algorithm>

namespace adjudge::properties::tape {

Activity::Activity(const State& state)
    : recording_(state.recording),
      active_(recording_.regions.size() + 1, SIZE_MAX),
      computed_(active_),
      near_func_(recording_.end) {
  const std::vector<Step>& steps = recording_.steps;
  for (size_t begin = 0, end = 0; begin < recording_.end; begin = ++end) {
    bool has_func = false;
    for (; end < recording_.end && !steps[end].is_differentiated(); ++end)
      has_func = has_func || steps[end].is(Step::Kind::func);
    for (size_t step = begin; step < end; ++step) near_func_[step] = has_func;
  }
  for (const Step& step : steps) {
    for (const View& view : step.views) {
      if (view.gradient >= 0) active_[region_of(view.address)] = 0;
    }
  }
  for (size_t index = 0; index < recording_.end; ++index) {
    const Step& step = steps[index];
    const auto mark = [&](std::vector<size_t>& firsts, Address address) {
      size_t& first = firsts[region_of(address)];
      first = std::min(first, index + 1);
    };
    // A func may stand for what the host has computed.
    const bool is_hosts = near_func_[index] && (step.is(Step::Kind::host) || step.from_host);
    for (const Change& change : is_hosts ? step.changes : Changes()) mark(active_, change.address);
    const bool is_active = has_active_input(index);
    for (const View& view : step.views) {
      if (!view.may_write || !view.is_real() || step.is(Step::Kind::fill)) continue;
      if (is_active || is_hosts) mark(active_, view.address);
      if (!step.from_host) mark(computed_, view.address);
    }
  }
}

bool Activity::has_active_input(size_t step) const {
  const Step& it = recording_.steps[step];
  return !it.is(Step::Kind::fill) && std::ranges::any_of(it.views, [&](const View& view) {
    return view.is_real() && !(it.is(Step::Kind::copy) && view.may_write) &&
           is_active(view.address, step);
  });
}

bool Activity::is_computed(Address address, size_t step) const {
  return computed_[region_of(address)] <= step + 1;
}

size_t Activity::region_of(Address address) const {
  return std::ranges::upper_bound(recording_.regions, address) - recording_.regions.begin();
}

}  // namespace adjudge::properties::tape
