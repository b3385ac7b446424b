#include "properties/tape/drawing.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace adjudge::properties::tape {

std::vector<TapeStep> drawing_of(const Recording& recording) {
  const auto steps = std::span(recording.steps).first(recording.end);
  // An array is named after the parameter that first takes it. Those of copies say less.
  std::map<Address, std::string> names;
  std::map<std::string, int> uses;
  for (const bool of_launches : {true, false}) {
    for (const Step& step : steps) {
      for (const View& view : step.views) {
        if (step.is(Step::Kind::launch) != of_launches || !view.is_real() ||
            names.contains(view.address))
          continue;
        const int use = ++uses[view.name];
        names[view.address] = use == 1 ? view.name : fmt::format("{}#{}", view.name, use);
      }
    }
  }
  std::vector<TapeStep> drawing;
  for (const Step& step : steps) {
    TapeStep& drawn = drawing.emplace_back(step.name, step.place);
    for (const View& view : step.views) {
      if (view.is_real())
        (view.may_write ? drawn.writes : drawn.reads).push_back(names[view.address]);
    }
  }
  return drawing;
}

std::optional<int64_t> scalar_at(const View& view, Address address) {
  const Range span = view.span();
  if (view.is_constant || address < span.begin || address >= span.end) return std::nullopt;
  if (view.is_dense()) return (address - span.begin) / static_cast<int64_t>(size_of(view.dtype));
  for (int64_t scalar = view.count(); scalar-- > 0;) {
    if (view.address_of(scalar) == address) return scalar;
  }
  return std::nullopt;
}

std::string element_in(const Step& step, Address address) {
  for (const View& view : step.views) {
    if (const auto scalar = scalar_at(view, address))
      return view.name + to_string(unravel(*scalar, view.shape));
  }
  return "";
}

}  // namespace adjudge::properties::tape
