#include "reports/summary.hpp"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "core/io/json.hpp"
#include "core/io/text.hpp"
#include "core/ops/graph/graph.hpp"
#include "reports/text.hpp"

namespace adjudge::reports {
namespace {

std::vector<const Record*> telling_failures(const std::vector<Record>& records) {
  std::vector<const Record*> firsts;
  std::vector<const Record*> repeats;
  std::vector<const Record*> echoes;
  std::set<std::string> kinds;
  std::set<std::vector<std::string>> said;
  for (const Record& record : records) {
    if (!record.fails_gate()) continue;
    const bool says_more = said.insert(record.diagnostic.lines).second;
    if (kinds.insert(kind_of_failure(record)).second) {
      firsts.push_back(&record);
    } else {
      // One fault shrinks to the same case again and again, and those come last.
      (says_more ? repeats : echoes).push_back(&record);
    }
  }
  for (const auto& more : {repeats, echoes}) firsts.insert(firsts.end(), more.begin(), more.end());
  return firsts;
}

std::string tally_of(const Run& run, const Summary& summary, const Account& account) {
  std::string text =
      fmt::format("{} passed, {} failed", summary.count(Verdict::pass), summary.failures);
  if (!run.objections.empty()) text += ", " + counted(std::ssize(run.objections), "objection");
  if (!account.open().empty()) text += fmt::format(", {} not judged", account.open().size());
  if (summary.excused > 0) text += fmt::format(", {} excused", summary.excused);
  for (const Verdict verdict :
       {Verdict::convention, Verdict::unconstrained, Verdict::unsupported}) {
    if (summary.count(verdict) > 0)
      text += fmt::format(", {} {}", summary.count(verdict), name_of(verdict));
  }
  if (run.is_cut_short()) text += fmt::format(", {} never ran", run.planned - run.records.size());
  return text;
}

std::string caveat_of(const Run& run) {
  std::string text;
  if (run.is_cut_short()) {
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

std::string with_flags(std::string command, const std::vector<std::string>& flags) {
  for (const std::string& flag : flags) command += " " + shell_word(flag);
  return command;
}

}  // namespace

void Summary::add(const Record& record) {
  ++verdicts.at(static_cast<size_t>(record.verdict));
  failures += record.fails_gate() ? 1 : 0;
  excused += is_excused(record) ? 1 : 0;
  cases += record.cases;
  accuracy.merge(total_of(record.tensors));
  for (const auto& [name, part] : record.sharpness) sharpness[name].push_back(part);
}

std::string Summary::sharpness_text() const {
  const auto figure = [](double e) { return std::isinf(e) ? "none" : fmt::format("{:.2g}", e); };
  std::string text;
  for (const auto& [name, parts] : sharpness) {
    const Sharpness all = pooled(parts);
    text += fmt::format("{}{} {} / {}", text.empty() ? "" : ", ", name, figure(all.best),
                        figure(all.typical));
  }
  return text;
}

Report::Report(const Run& whole, std::filesystem::path folder)
    : run(whole),
      out(std::move(folder)),
      account(run),
      failures(telling_failures(run.records)),
      outcome(name_of(run.outcome())),
      headline(upper(replace_all(outcome, "-", " "))),
      caveat(caveat_of(run)) {
  for (const Record& record : run.records) {
    total.add(record);
    by_op[{record.op, record.direction}].add(record);
  }
  tally = tally_of(run, total, account);
  if (run.shards == 1) return;
  headline = fmt::format("SHARD {}/{} {}", run.shard, run.shards, headline);
  if (run.outcome() == Run::Outcome::passed) outcome = "shard-passed";
}

Table Report::table() const {
  Table table{
      "nnffffff",
      {"op", "direction", "passed", "failed", "cases", "elements", "vacuous", "worst ratio"}};
  for (const auto& [key, row] : by_op) {
    const Accuracy& accuracy = row.accuracy;
    table.rows.push_back(
        {key.first, std::string(name_of(key.second)), std::to_string(row.count(Verdict::pass)),
         std::to_string(row.failures), std::to_string(row.cases), std::to_string(accuracy.elements),
         percent(accuracy.vacuous, accuracy.elements), fmt::format("{:.3g}", accuracy.max_ratio)});
  }
  return table;
}

std::string Report::replay_of(const Record& record) const {
  // Only the user's own Python can run a tensor function.
  if (record.op == graph::kOp) {
    const std::filesystem::path file = out / record.counterexample;
    if (run.selection == kPytestSession)
      return with_flags("pytest --adjudge-case=" + shell_word(file), run.replay_flags);
    return fmt::format("adjudge.check(..., cases=[{}])", Json(file).text());
  }
  if (record.op == "run") return with_flags("adjudge run", run.replay_flags);
  if (!record.counterexample.empty()) {
    std::vector<std::string> flags = run.replay_flags;
    for (std::string& flag : flags) flag = replace_all(flag, "--adjudge-", "--");  // From pytest.
    return replay_command(out / record.counterexample, flags);
  }
  return with_flags(fmt::format("adjudge check {} --tier {} --seed {}", shell_word(record.id),
                                shell_word(run.tier), run.seed),
                    run.replay_flags);
}

bool is_excused(const Record& record) {
  return record.verdict == Verdict::waived || (fails_gate(record.verdict) && !record.fails_gate());
}

std::string kind_of_failure(const Record& record) {
  const std::string& where = record.diagnostic.where;
  return fmt::format("{} {} {}", record.op, name_of(record.direction),
                     where.substr(0, where.find('[')));
}

std::string replay_command(const std::filesystem::path& file,
                           const std::vector<std::string>& flags) {
  return with_flags("adjudge check --case " + shell_word(file), flags);
}

}  // namespace adjudge::reports
