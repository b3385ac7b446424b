#include "reports/account.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>
#include <tuple>

#include "core/model/pattern.hpp"
#include "reports/summary.hpp"
#include "reports/text.hpp"

namespace adjudge::reports {
namespace {

constexpr const char* kVacuous =
    "every element that it computes is open or has a bound above its value, so any result would "
    "pass";

bool is_of_suite(const Record& record, std::string_view suite) {
  return record.id.starts_with(fmt::format("{}/{}/", variant_of(record.id), suite));
}

void add_once(Record& record, Gap gap) {
  if (std::ranges::count(record.gaps, gap.what, &Gap::what) == 0)
    record.gaps.push_back(std::move(gap));
}

/// Reasons that differ only in an op's name or a size are one to a reader.
std::string gist_of(const std::string& reason, const std::string& op) {
  std::string gist = op.empty() ? reason : replace_all(reason, op, "");
  std::erase_if(gist, [](unsigned char letter) { return std::isdigit(letter) != 0; });
  return gist;
}

}  // namespace

void note_vacuous_results(Run& run) {
  // A named boundary case may be vacuous on purpose, so it answers to its whole op. A law's prior
  // gradients make a loose bound look tight, so laws count neither way.
  const auto scope_of = [](const Record& record) {
    if (is_of_suite(record, "case")) return record.id;
    return is_of_suite(record, "boundary") ? record.op : variant_of(record.id);
  };
  std::map<std::tuple<std::string, Direction, std::string>, Accuracy> totals;
  for (const Record& record : run.records) {
    if (is_of_suite(record, "laws")) continue;
    for (const auto& [name, accuracy] : record.tensors) {
      const Accuracy counts{.elements = accuracy.elements,
                            .vacuous = accuracy.vacuous,
                            .evidence = accuracy.evidence,
                            .why_vacuous = accuracy.why_vacuous};
      for (const std::string& scope : {record.op, variant_of(record.id), record.id})
        totals[{scope, record.direction, name}].merge(counts);
    }
  }
  for (Record& record : run.records) {
    const bool is_case = is_of_suite(record, "case");
    if (record.verdict >= Verdict::unsupported || is_of_suite(record, "laws") ||
        !(run.is_whole() || is_case))
      continue;
    if (is_case && !record.tensors.empty() && total_of(record.tensors).elements == 0)
      add_once(record,
               {"the case", "its results have no elements; give it inputs that are not empty"});
    for (const auto& [name, accuracy] : record.tensors) {
      const Accuracy& total = totals.at({scope_of(record), record.direction, name});
      if (accuracy.vacuous == 0 || !total.is_wholly_vacuous()) continue;
      const std::string& why = (accuracy.why_vacuous.empty() ? total : accuracy).why_vacuous;
      add_once(record, {name, why.empty() ? fmt::format("{}; use other inputs", kVacuous)
                                          : fmt::format("{}\n{}", why, kVacuous)});
    }
  }
}

std::string_view name_of(Account::State state) {
  static constexpr std::array<std::string_view, 3> kNames{"not judged", "excused", "declined"};
  return kNames.at(static_cast<size_t>(state));
}

Account::State state_of(const Gap& gap) {
  if (gap.declined) return Account::State::declined;
  return gap.is_open() ? Account::State::not_judged : Account::State::excused;
}

Account::Account(const Run& run) {
  std::map<std::tuple<State, std::string, std::string, std::string>, size_t> places;
  const auto add = [&](const Record& record, Entry entry) {
    const std::string gist =
        entry.state == State::declined ? gist_of(entry.why, record.op) : entry.why;
    std::vector<Entry>& alike = entries.at(entry.state);
    const auto [place, is_new] =
        places.try_emplace({entry.state, entry.what, gist, entry.excuse}, alike.size());
    if (is_new) alike.push_back(std::move(entry));
    alike[place->second].results.push_back(&record);
  };
  std::set<std::string> judged_ops;
  int64_t cases = 0;
  for (const Record& record : run.records) {
    if (record.verdict != Verdict::unsupported && record.verdict != Verdict::unconstrained) {
      ++judged;
      cases += record.cases;
      judged_ops.insert(record.op);
    }
    if (is_excused(record)) add(record, {.state = State::excused, .excuse = record.excuse});
    if (record.verdict == Verdict::unsupported && record.gaps.empty()) {
      const std::vector<std::string>& lines = record.diagnostic.lines;
      add(record,
          {.state = State::declined, .why = lines.empty() ? "no reason is given" : lines.front()});
    }
    for (const Gap& gap : record.gaps) {
      const bool partly = gap.what.empty() && record.cases > 0;
      add(record, {state_of(gap), partly ? "some cases" : gap.what, gap.why, gap.excuse});
    }
  }
  judged_text = fmt::format("{} of {}, in {}", counted(judged, "result"),
                            counted(std::ssize(judged_ops), "op"), counted(cases, "case"));
}

std::string Account::Entry::subject() const {
  const std::string example =
      fmt::format("{} {}", results.front()->id, name_of(results.front()->direction));
  const std::string where =
      results.size() == 1
          ? example
          : fmt::format("{}, such as {}",
                        counted(std::ssize(results), why.empty() ? "failure" : "result"), example);
  return what.empty() ? where : fmt::format("{} in {}", what, where);
}

std::string Account::Entry::reason() const {
  if (why.empty() || excuse.empty()) return why + excuse;
  return fmt::format("not judged: {}\naccepted: {}", why, excuse);
}

}  // namespace adjudge::reports
