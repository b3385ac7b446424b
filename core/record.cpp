#include "core/record.hpp"

#include <algorithm>
#include <array>

namespace adjudge {

std::string_view name_of(Verdict verdict) {
  static constexpr std::array<std::string_view, kVerdicts> kNames{
      "pass", "convention", "unconstrained", "unsupported", "waived", "fail", "crash"};
  return kNames.at(static_cast<size_t>(verdict));
}

Run::Outcome Run::outcome() const {
  if (!objections.empty() || std::ranges::any_of(records, &Record::fails_gate))
    return Outcome::failed;
  if (records.size() < planned) return Outcome::incomplete;
  return std::ranges::count(records, Verdict::pass, &Record::verdict) > 0 ? Outcome::passed
                                                                          : Outcome::nothing_passed;
}

std::string_view name_of(Run::Outcome outcome) {
  static constexpr std::array<std::string_view, 4> kNames{"passed", "failed", "incomplete",
                                                          "nothing-passed"};
  return kNames.at(static_cast<size_t>(outcome));
}

}  // namespace adjudge
