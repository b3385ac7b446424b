#include "reports/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "reports/account.hpp"
#include "reports/text.hpp"

namespace adjudge::reports {

Summary::Summary(const std::vector<Record>& records) {
  for (const Record& record : records) add(record);
}

void Summary::add(const Record& record) {
  ++verdicts.at(static_cast<size_t>(record.verdict));
  excused += is_excused(record) ? 1 : 0;
  cases += record.cases;
  accuracy.merge(total_of(record.tensors));
}

std::map<std::pair<std::string, Direction>, Summary> summaries_by_op(
    const std::vector<Record>& records) {
  std::map<std::pair<std::string, Direction>, Summary> rows;
  for (const Record& record : records) rows[{record.op, record.direction}].add(record);
  return rows;
}

bool is_excused(const Record& record) {
  return record.verdict == Verdict::waived || (fails_gate(record.verdict) && !record.fails_gate());
}

std::map<std::string, std::vector<const Record*>> excused_failures(
    const std::vector<Record>& records) {
  std::map<std::string, std::vector<const Record*>> groups;
  for (const Record& record : records) {
    if (is_excused(record)) groups[record.excuse].push_back(&record);
  }
  return groups;
}

std::vector<const Record*> telling_failures(const std::vector<Record>& records, size_t limit) {
  std::vector<const Record*> firsts;
  std::vector<const Record*> repeats;
  std::vector<const Record*> echoes;
  std::set<std::string> kinds;
  std::set<std::vector<std::string>> said;
  for (const Record& record : records) {
    if (!record.fails_gate()) continue;
    const std::string& where = record.diagnostic.where;
    const std::string kind = fmt::format("{} {} {}", record.op, name_of(record.direction),
                                         where.substr(0, where.find('[')));
    const bool says_more = said.insert(record.diagnostic.lines).second;
    if (kinds.insert(kind).second) {
      firsts.push_back(&record);
    } else {
      // One fault shrinks to the same case again and again, and those come last.
      (says_more ? repeats : echoes).push_back(&record);
    }
  }
  for (const auto& more : {repeats, echoes}) firsts.insert(firsts.end(), more.begin(), more.end());
  firsts.resize(std::min(firsts.size(), limit));
  return firsts;
}

std::string outcome_of(const Run& run) {
  const Run::Outcome outcome = run.outcome();
  return outcome == Run::Outcome::passed && run.shards > 1 ? "shard-passed"
                                                           : std::string(name_of(outcome));
}

std::string headline_of(const Run& run) {
  const std::string outcome = upper(replace_all(name_of(run.outcome()), "-", " "));
  return run.shards > 1 ? fmt::format("SHARD {}/{} {}", run.shard, run.shards, outcome) : outcome;
}

std::string tally_of(const Run& run) {
  const Summary summary(run.records);
  std::string text =
      fmt::format("{} passed, {} failed", summary.count(Verdict::pass), summary.failures());
  if (!run.objections.empty()) text += ", " + counted(std::ssize(run.objections), "objection");
  if (const size_t open = Account(run).in(Account::State::not_judged).size(); open > 0)
    text += fmt::format(", {} not judged", open);
  if (summary.excused > 0) text += fmt::format(", {} excused", summary.excused);
  for (const Verdict verdict :
       {Verdict::convention, Verdict::unconstrained, Verdict::unsupported}) {
    if (summary.count(verdict) > 0)
      text += fmt::format(", {} {}", summary.count(verdict), name_of(verdict));
  }
  if (run.planned > run.records.size())
    text += fmt::format(", {} never ran", run.planned - run.records.size());
  return text;
}

std::string caveat_of(const Run& run) {
  std::string text;
  if (run.planned > run.records.size()) {
    text = fmt::format("The run was cut short after {} of its {} results.", run.records.size(),
                       run.planned);
  }
  if (run.shards > 1) {
    text += fmt::format(
        "{}This is only shard {} of {}: `adjudge report` merges the shards and judges the whole.",
        text.empty() ? "" : " ", run.shard, run.shards);
  }
  return text;
}

std::string replay_command(const Record& record, const Run& run, const std::filesystem::path& out) {
  std::string command = "adjudge check ";
  if (record.counterexample.empty()) {
    command += fmt::format("{} --tier {} --seed {}", shell_word(record.id), shell_word(run.tier),
                           run.seed);
  } else {
    command += "--case " + shell_word(out / record.counterexample);
  }
  for (const std::string& flag : run.replay_flags) command += " " + shell_word(flag);
  return command;
}

}  // namespace adjudge::reports
