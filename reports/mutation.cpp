#include "reports/mutation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "core/io/json.hpp"
#include "reports/table.hpp"
#include "reports/text.hpp"

namespace adjudge::reports {
namespace {

using Tallies = std::map<std::string, MutationTally>;

/// The report has them all.
constexpr size_t kMostShown = 60;

bool survives(const MutantRecord& mutant) { return mutant.fate == Fate::survived; }

Tallies tallies_by(const MutationRun& run, std::string MutantRecord::* key) {
  Tallies tallies;
  for (const MutantRecord& mutant : run.mutants) tallies[mutant.*key].add(mutant);
  return tallies;
}

Json rate_json(int64_t killed, int64_t others) {
  const auto all = static_cast<double>(killed + others);
  return all == 0 ? Json() : Json(static_cast<double>(killed) / all);
}

Json with_figures(Json json, const MutationTally& tally) {
  return json.add("total", tally.total())
      .add("killed", tally.killed)
      .add("survived", tally.survived)
      .add("equivalent", tally.equivalent)
      .add("proved", tally.proved)
      .add("within_bounds", tally.within_bounds)
      .add("unreached", tally.unreached)
      .add("kill_rate", rate_json(tally.killed, tally.survived))
      .add("kill_rate_without_within_bounds",
           rate_json(tally.killed, tally.survived - tally.within_bounds))
      .add("kill_rate_without_labels",
           rate_json(tally.killed, tally.total() - tally.killed - tally.proved));
}

Json tallies_json(const Tallies& tallies) {
  Json all = Json::object();
  for (const auto& [name, tally] : tallies) all.add(name, with_figures(Json::object(), tally));
  return all;
}

Json source_json(const SourceLine& source) {
  return Json::object({{"file", source.file}, {"line", source.line}, {"source", source.text}});
}

Json mutants_json(const MutationRun& run, std::initializer_list<Fate> fates) {
  Json list = Json::list();
  for (const MutantRecord& mutant : run.mutants) {
    if (std::ranges::find(fates, mutant.fate) == fates.end()) continue;
    const bool excused = mutant.fate == Fate::equivalent || mutant.fate == Fate::within_bounds;
    list.push(source_json(mutant.source)
                  .add("family", mutant.family)
                  .add("entry", mutant.entry)
                  .add("kind", mutant.kind)
                  .add("mutation", mutant.mutation)
                  .add("ptx_line", mutant.ptx_line)
                  .add("before", mutant.before)
                  .add("after", mutant.after)
                  .add("reads", mutant.reads)
                  .add("feeds", mutant.feeds)
                  .add("cases", mutant.cases)
                  .add_if_any("how", mutant.how)
                  .add_if_any("killer", mutant.killer)
                  .add_if_any(excused ? "reason" : "diagnostic", mutant.detail));
  }
  return list;
}

std::string heading_of(const SourceLine& source) {
  if (source.file.empty()) return "(no source line)";
  return one_line(fmt::format("{}:{}: {}", source.file, source.line, source.text));
}

std::string what_became_of(const MutantRecord& survivor) {
  if (survivor.how == "unreached") return "no case reaches it";
  return fmt::format("{} in {}",
                     survivor.how == "same-bits" ? "the same bits" : "other bits, but no failure,",
                     counted(survivor.cases, "case"));
}

std::string survivors_of(const MutationRun& run) {
  std::string text;
  const SourceLine* last = nullptr;
  for (const MutantRecord& mutant :
       run.mutants | std::views::filter(survives) | std::views::take(kMostShown)) {
    if (last == nullptr || *last != mutant.source)
      text += fmt::format("SURVIVED {}\n", heading_of(mutant.source));
    last = &mutant.source;
    text += fmt::format("  {}: {}\n    in {}: {}\n", mutant.kind, one_line(mutant.mutation),
                        one_line(mutant.entry), what_became_of(mutant));
  }
  return text.empty()
             ? ""
             : text + and_more(std::ranges::count_if(run.mutants, survives), kMostShown) + "\n";
}

std::string coverage_of(const MutationRun& run) {
  std::string text;
  for (const SourceLine& line : run.lines_not_run | std::views::take(kMostShown))
    text += fmt::format("NOT RUN {}\n", heading_of(line));
  return text + and_more(run.lines_not_run.size(), kMostShown) +
         fmt::format("Cases ran {} of the {} source lines that have code.\n\n",
                     run.lines - std::ssize(run.lines_not_run), run.lines);
}

std::string table_of(const Tallies& families, const std::string& heading) {
  Table table{"nfffff", {heading, "mutants", "killed", "survived", "equivalent", "kill rate"}};
  for (const auto& [name, row] : families) {
    table.rows.push_back({one_line(name), std::to_string(row.total()), std::to_string(row.killed),
                          std::to_string(row.survived), std::to_string(row.equivalent),
                          percent(row.killed, row.killed + row.survived)});
  }
  return aligned(table) + "\n";
}

std::string notes_of(const MutationRun& run, const MutationTally& all) {
  std::string text;
  std::map<std::string, int64_t> killers;
  std::map<std::string, int64_t> proofs;
  for (const MutantRecord& mutant : run.mutants) {
    if (mutant.fate == Fate::killed) ++killers[mutant.how];
    if (mutant.how == "proved") ++proofs[mutant.detail];
  }
  for (const auto& [how, count] : killers)
    text += fmt::format("{}{} {}", text.empty() ? "Killed by: " : ", ", how, count);
  if (!text.empty()) text += ".\n";
  for (const auto& [proof, count] : proofs)
    text += fmt::format("{} proved equivalent: {}.\n", count, proof);
  if (all.unreached > 0)
    text += fmt::format("Survivors in code that no case reaches: {}.\n", all.unreached);
  if (all.equivalent > all.proved) {
    text += fmt::format(
        "Equivalent: {} proved, {} by reasons in equivalents.json. With no such reason the rate is "
        "{}.\n",
        all.proved, all.equivalent - all.proved, percent(all.killed, all.total() - all.proved));
  }
  if (all.within_bounds > 0) {
    text += fmt::format(
        "Of the survivors, {} give other results that the op allows, such as a reordered sum. "
        "Without "
        "them the rate is {}.\n",
        all.within_bounds, percent(all.killed, all.killed + all.survived - all.within_bounds));
  }
  if (const int64_t unloadable = std::ssize(run.mutants) - all.total(); unloadable > 0)
    text += fmt::format("Left out: {} that did not load.\n", counted(unloadable, "mutant"));
  for (const std::string& reason : run.refuted_reasons)
    text += fmt::format("REFUTED {}\n", one_line(reason));
  return text;
}

}  // namespace

MutationTally::MutationTally(const MutationRun& run) {
  for (const MutantRecord& mutant : run.mutants) add(mutant);
}

void MutationTally::add(const MutantRecord& mutant) {
  if (mutant.fate == Fate::killed) ++killed;
  if (mutant.fate == Fate::survived || mutant.fate == Fate::within_bounds) ++survived;
  if (mutant.fate == Fate::within_bounds) ++within_bounds;
  if (mutant.fate == Fate::equivalent) ++equivalent;
  if (mutant.how == "proved") ++proved;
  if (mutant.fate == Fate::survived && mutant.how == "unreached") ++unreached;
}

bool MutationTally::reaches(uint64_t percent) const {
  return 100 * killed >= static_cast<int64_t>(percent) * (killed + survived);
}

std::string to_json(const MutationRun& run) {
  const Json head = Json::object({{"schema", 1},
                                  {"device", run.implementation.device},
                                  {"architecture", run.implementation.architecture},
                                  {"compiler", run.implementation.compiler},
                                  {"seed", run.seed},
                                  {"patterns", run.patterns},
                                  {"cases", run.cases},
                                  {"entries", run.entries},
                                  {"population", run.population}});
  return with_figures(head, MutationTally(run))
      .add("families", tallies_json(tallies_by(run, &MutantRecord::family)))
      .add("kinds", tallies_json(tallies_by(run, &MutantRecord::kind)))
      .add("refuted_reasons", run.refuted_reasons)
      .add("lines", run.lines)
      .add("lines_not_run", Json::list_of(run.lines_not_run, source_json))
      .add("survivors", mutants_json(run, {Fate::survived, Fate::within_bounds}))
      .add("equivalents", mutants_json(run, {Fate::equivalent}))
      .add("kills", mutants_json(run, {Fate::killed}))
      .add("unloadable", mutants_json(run, {Fate::unloadable}))
      .document();
}

std::string summary_of(const MutationRun& run, const std::filesystem::path& report,
                       const std::string& family_heading) {
  const MutationTally all(run);
  return survivors_of(run) + coverage_of(run) +
         table_of(tallies_by(run, &MutantRecord::family), family_heading) + notes_of(run, all) +
         fmt::format("Drew {} of the {} mutants of {}, against {}. Ran on: {}\n",
                     run.mutants.size(), run.population, counted(run.entries, "kernel"),
                     counted(run.cases, "case"), run.implementation.device_detail) +
         fmt::format("Seed {}.{}\n", run.seed,
                     report.empty() ? "" : " Report: " + one_line(report.string())) +
         fmt::format(
             "{} killed, {} survived, {} equivalent: {} of the non-equivalent mutants killed\n",
             all.killed, all.survived, all.equivalent,
             percent(all.killed, all.killed + all.survived));
}

}  // namespace adjudge::reports
