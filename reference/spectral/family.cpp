#include <algorithm>
#include <cmath>

#include "core/ops/spectral/options.hpp"
#include "reference/reference.hpp"
#include "reference/spectral/flags.hpp"
#include "reference/spectral/pixels.hpp"
#include "reference/spectral/signal.hpp"

namespace adjudge::reference::spectral {
namespace {

namespace op = adjudge::spectral;

bool breaks(op::Rule rule, double value) {
  return !std::isfinite(value) || (rule != op::Rule::finite && value < 0) ||
         (rule == op::Rule::probability && value > 1);
}

/// A bad value outside the case's windows may go unseen.
Expected expect_validation(const Case& c, const Profile& /*profile*/) {
  const Tensor& values = c.input("values");
  const op::Rule rule = op::rule_of(c);
  Flags flags;
  const auto check = [&](int64_t index) {
    if (!breaks(rule, values.at(index))) return;
    flags.state(op::kInvalid);
    if (is_selected(c, index)) flags.require(op::kInvalid);
  };
  if (values.is_lazy()) {
    for (const auto& patch : values.patches()) check(patch.first);
    // The first unpatched value, overall and in each window, stands for the rest.
    std::vector<Range> spans = c.launch.windows;
    spans.push_back({0, values.count()});
    for (auto [index, end] : spans) {
      while (index < end && values.patches().contains(index)) ++index;
      if (index < end) check(index);
    }
  } else {
    for (int64_t index = 0; index < values.count(); ++index) check(index);
  }
  Expected expected;
  expect_status(flags, {}, expected);
  return expected;
}

}  // namespace

void add_references(References& references) {
  const auto signal = [](const Case& c, const Profile& profile) {
    return expect_signal(c, profile);
  };
  references.emplace(op::kSignal, signal);
  references.emplace(op::kBinCounts, signal);
  references.emplace(op::kValidate, expect_validation);
}

}  // namespace adjudge::reference::spectral
