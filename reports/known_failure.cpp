#include "reports/known_failure.hpp"

#include <fmt/format.h>

#include <cmath>

namespace adjudge::reports {

KnownFailure failure_in(const Record& record) {
  KnownFailure failure;
  for (const auto& [name, accuracy] : record.tensors) {
    if (accuracy.max_ratio > 1)
      failure.wrong[name] = {accuracy.max_ratio, accuracy.max_ulp, accuracy.ratios.back()};
  }
  if (!failure.wrong.empty() || record.verdict != Verdict::fail) return failure;
  // A finding's line moves with any edit, so only the kind counts.
  for (const std::string& line : record.diagnostic.lines) {
    if (const std::string kind = kind_of_finding(line); !kind.empty())
      failure.findings.insert(kind);
  }
  return failure;
}

std::string worsening(const KnownFailure& before, const KnownFailure& now) {
  // Well beyond what reordering a sum does to an error that is already out of bounds.
  constexpr double kMuchWorse = 8;
  for (const auto& [name, size] : now.wrong) {
    const auto known = before.wrong.find(name);
    if (known == before.wrong.end())
      return fmt::format("{} is now out of bounds, and was not", name);
    const KnownFailure::Size& then = known->second;
    if (size.ratio > kMuchWorse * then.ratio)
      return fmt::format("{} is off by {:.3g} times its bound, up from {:.3g}", name, size.ratio,
                         then.ratio);
    // Where the bound is 0, every ratio is infinite.
    if (std::isinf(size.ratio) && size.ulp > kMuchWorse * then.ulp)
      return fmt::format("{} is off by {:.3g} ULP, up from {:.3g}", name, size.ulp, then.ulp);
    if (static_cast<double>(size.elements) > kMuchWorse * static_cast<double>(then.elements))
      return fmt::format("{} has {} wrong elements, up from {}", name, size.elements,
                         then.elements);
  }
  for (const std::string& kind : now.findings) {
    if (!before.findings.contains(kind)) return fmt::format("'{}' is a new kind of finding", kind);
  }
  return "";
}

}  // namespace adjudge::reports
