#include "core/record.hpp"

#include <algorithm>
#include <array>

namespace adjudge {

std::string_view name_of(Verdict verdict) {
  static constexpr std::array<std::string_view, kVerdicts> kNames{
      "pass", "convention", "unconstrained", "unsupported", "waived", "fail", "crash"};
  return kNames.at(static_cast<size_t>(verdict));
}

void Accuracy::merge(const Accuracy& other) {
  elements += other.elements;
  vacuous += other.vacuous;
  max_ulp = std::max(max_ulp, other.max_ulp);
  max_ratio = std::max(max_ratio, other.max_ratio);
}

Accuracy total_of(const Accuracies& accuracies) {
  Accuracy total;
  for (const auto& entry : accuracies) total.merge(entry.second);
  return total;
}

}  // namespace adjudge
