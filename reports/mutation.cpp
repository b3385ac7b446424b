#include "reports/mutation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "reports/json_object.hpp"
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

std::string rate_json(int64_t killed, int64_t others) {
  const auto all = static_cast<double>(killed + others);
  return all == 0 ? "null" : json_number(static_cast<double>(killed) / all);
}

JsonObject& add_figures(JsonObject& json, const MutationTally& tally) {
  return json.integer("total", tally.total())
      .integer("killed", tally.killed)
      .integer("survived", tally.survived)
      .integer("equivalent", tally.equivalent)
      .integer("proved", tally.proved)
      .integer("within_bounds", tally.within_bounds)
      .raw("kill_rate", rate_json(tally.killed, tally.survived))
      .raw("kill_rate_without_within_bounds",
           rate_json(tally.killed, tally.survived - tally.within_bounds))
      .raw("kill_rate_without_labels",
           rate_json(tally.killed, tally.total() - tally.killed - tally.proved));
}

std::string json_of(const Tallies& tallies) {
  JsonObject all;
  for (const auto& [name, tally] : tallies) {
    JsonObject one;
    all.raw(name, add_figures(one, tally).line());
  }
  return all.line();
}

JsonObject json_of(const SourceLine& source) {
  return JsonObject()
      .text("file", source.file)
      .integer("line", source.line)
      .text("source", source.text);
}

std::string list_of(const MutationRun& run, std::initializer_list<Fate> fates) {
  std::vector<std::string> items;
  for (const MutantRecord& mutant : run.mutants) {
    if (std::ranges::find(fates, mutant.fate) == fates.end()) continue;
    const bool excused = mutant.fate == Fate::equivalent || mutant.fate == Fate::within_bounds;
    items.push_back(json_of(mutant.source)
                        .text("family", mutant.family)
                        .text("entry", mutant.entry)
                        .text("kind", mutant.kind)
                        .text("mutation", mutant.mutation)
                        .integer("ptx_line", mutant.ptx_line)
                        .text("before", mutant.before)
                        .text("after", mutant.after)
                        .texts("reads", mutant.reads)
                        .texts("feeds", mutant.feeds)
                        .integer("cases", mutant.cases)
                        .text_if_any("how", mutant.how)
                        .text_if_any("killer", mutant.killer)
                        .text_if_any(excused ? "reason" : "diagnostic", mutant.detail)
                        .line());
  }
  return JsonObject::lines(items);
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

std::string and_more(size_t count) {
  return count > kMostShown ? fmt::format("... and {} more in the report.\n", count - kMostShown)
                            : "";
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
  return text.empty() ? "" : text + and_more(std::ranges::count_if(run.mutants, survives)) + "\n";
}

std::string coverage_of(const MutationRun& run) {
  std::string text;
  for (const SourceLine& line : run.lines_not_run | std::views::take(kMostShown))
    text += fmt::format("NOT RUN {}\n", heading_of(line));
  return text + and_more(run.lines_not_run.size()) +
         fmt::format("Cases ran {} of the {} CUDA lines that have code.\n\n",
                     run.lines - std::ssize(run.lines_not_run), run.lines);
}

std::string table_of(const Tallies& families) {
  constexpr std::string_view kRow = "{:<12} {:>8} {:>8} {:>9} {:>11} {:>10}\n";
  std::string table =
      fmt::format(kRow, "family", "mutants", "killed", "survived", "equivalent", "kill rate");
  for (const auto& [name, row] : families) {
    table += fmt::format(kRow, name, row.total(), row.killed, row.survived, row.equivalent,
                         percent(row.killed, row.killed + row.survived));
  }
  return table + "\n";
}

std::string notes_of(const MutationRun& run, const MutationTally& all) {
  std::string text;
  std::map<std::string, int64_t> killers;
  for (const MutantRecord& mutant : run.mutants) {
    if (mutant.fate == Fate::killed) ++killers[mutant.how];
  }
  for (const auto& [how, count] : killers)
    text += fmt::format("{}{} {}", text.empty() ? "Killed by: " : ", ", how, count);
  if (!text.empty()) text += ".\n";
  if (all.equivalent > 0) {
    text += fmt::format(
        "Equivalent: {} proved, {} by reasons in equivalents.json. With no such reason the rate is "
        "{}.\n",
        all.proved, all.equivalent - all.proved, percent(all.killed, all.total() - all.proved));
  }
  if (all.within_bounds > 0) {
    text += fmt::format(
        "Of the survivors, {} give other results that the op allows, by such a reason. Without "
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
}

bool MutationTally::reaches(uint64_t percent) const {
  return 100 * killed >= static_cast<int64_t>(percent) * (killed + survived);
}

std::string to_json(const MutationRun& run) {
  std::vector<std::string> lines;
  lines.reserve(run.lines_not_run.size());
  for (const SourceLine& line : run.lines_not_run) lines.push_back(json_of(line).line());
  JsonObject json;
  json.integer("schema", 1)
      .text("device", run.implementation.device)
      .text("compiler", run.implementation.compiler)
      .integer("seed", run.seed)
      .texts("patterns", run.patterns)
      .integer("cases", run.cases)
      .integer("entries", run.entries)
      .integer("population", run.population);
  return add_figures(json, MutationTally(run))
      .raw("families", json_of(tallies_by(run, &MutantRecord::family)))
      .raw("kinds", json_of(tallies_by(run, &MutantRecord::kind)))
      .texts("refuted_reasons", run.refuted_reasons)
      .integer("lines", run.lines)
      .raw("lines_not_run", JsonObject::lines(lines))
      .raw("survivors", list_of(run, {Fate::survived, Fate::within_bounds}))
      .raw("equivalents", list_of(run, {Fate::equivalent}))
      .raw("kills", list_of(run, {Fate::killed}))
      .raw("unloadable", list_of(run, {Fate::unloadable}))
      .document();
}

std::string summary_of(const MutationRun& run, const std::filesystem::path& report) {
  const MutationTally all(run);
  return survivors_of(run) + coverage_of(run) + table_of(tallies_by(run, &MutantRecord::family)) +
         notes_of(run, all) +
         fmt::format("Drew {} of the {} mutants of {}, against {}. Ran on: {}\n",
                     run.mutants.size(), run.population, counted(run.entries, "kernel"),
                     counted(run.cases, "case"), run.implementation.device_detail) +
         fmt::format("Seed {}. Report: {}\n", run.seed, one_line(report.string())) +
         fmt::format(
             "{} killed, {} survived, {} equivalent: {} of the non-equivalent mutants killed\n",
             all.killed, all.survived, all.equivalent,
             percent(all.killed, all.killed + all.survived));
}

}  // namespace adjudge::reports
