#include "core/model/record.hpp"

#include <algorithm>
#include <array>
#include <cctype>

namespace adjudge {

std::string_view name_of(Verdict verdict) {
  static constexpr std::array<std::string_view, kVerdicts> kNames{
      "pass", "convention", "unconstrained", "unsupported", "waived", "fail", "crash"};
  return kNames.at(static_cast<size_t>(verdict));
}

std::string_view name_of(TapeStep::State state) {
  static constexpr std::array<std::string_view, TapeStep::kStates> kNames{
      "idle", "right", "sampled", "not-judged", "spoiled", "wrong", "cause"};
  return kNames.at(static_cast<size_t>(state));
}

std::string kind_of_finding(std::string_view line) {
  const size_t colon = line.find(": ");
  if (colon == std::string::npos || colon == 0 || std::isdigit(line[colon - 1]) == 0) return "";
  line.remove_prefix(colon + 2);
  line = line.substr(0, line.find_first_of(":,\n"));
  return std::string(line.substr(0, line.find(' ', line.find(' ') + 1)));
}

Run::Outcome Run::outcome() const {
  if (!objections.empty() || std::ranges::any_of(records, &Record::fails_gate))
    return Outcome::failed;
  if (is_cut_short()) return Outcome::incomplete;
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
