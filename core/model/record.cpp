#include "core/model/record.hpp"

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
  const bool open = std::ranges::any_of(records, [](const Record& record) {
    return std::ranges::any_of(record.gaps, &Gap::is_open);
  });
  // A shard may well pass nothing, so there a gap matters more.
  if (std::ranges::count(records, Verdict::pass, &Record::verdict) == 0 && (shards == 1 || !open))
    return Outcome::nothing_passed;
  return open ? Outcome::not_judged : Outcome::passed;
}

std::string_view name_of(Run::Outcome outcome) {
  static constexpr std::array<std::string_view, 5> kNames{"passed", "failed", "incomplete",
                                                          "nothing-passed", "not-judged"};
  return kNames.at(static_cast<size_t>(outcome));
}

}  // namespace adjudge
