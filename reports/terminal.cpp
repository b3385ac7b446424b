#include "reports/terminal.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <ranges>

#include "reports/account.hpp"
#include "reports/summary.hpp"
#include "reports/text.hpp"

namespace adjudge::reports {
namespace {

/// One fault often fails hundreds of results. The report has them all.
constexpr size_t kMostDiagnostics = 12;

/// Later lines of a user's text stay indented under the first.
std::string indented(std::string_view text) { return replace_all(printable(text), "\n", "\n  "); }

std::string paint(const std::string& text, const char* code, bool colour) {
  return colour ? fmt::format("\x1b[{}m{}\x1b[0m", code, text) : text;
}

std::string table_of(const std::vector<Record>& records) {
  const auto rows = summaries_by_op(records);
  size_t width = 2;
  for (const auto& row : rows) width = std::max(width, row.first.first.size());
  constexpr std::string_view kRow = "{:<{}}  {:<9} {:>7} {:>7} {:>8} {:>12} {:>8} {:>11}\n";
  std::string table = fmt::format(kRow, "op", width, "direction", "passed", "failed", "cases",
                                  "elements", "vacuous", "worst ratio");
  for (const auto& [key, row] : rows) {
    const Accuracy& accuracy = row.accuracy;
    table += fmt::format(kRow, one_line(key.first), width, name_of(key.second),
                         row.count(Verdict::pass), row.failures(), row.cases, accuracy.elements,
                         percent(accuracy.vacuous, accuracy.elements),
                         fmt::format("{:.3g}", accuracy.max_ratio));
  }
  return table;
}

/// One example of each verdict that is judged, and neither passes nor fails.
std::string notes_of(const Run& run) {
  std::string notes;
  for (const Verdict verdict : {Verdict::convention, Verdict::unconstrained}) {
    const auto example = std::ranges::find(run.records, verdict, &Record::verdict);
    if (example == run.records.end()) continue;
    const std::vector<std::string>& lines = example->diagnostic.lines;
    notes += fmt::format(
        "{} {}, such as {}\n  {}\n", std::ranges::count(run.records, verdict, &Record::verdict),
        name_of(verdict), indented(example->id), indented(lines.empty() ? "" : lines.front()));
  }
  return notes;
}

std::string objections_of(const Run& run, bool colour) {
  std::string text;
  for (const Objection& objection : run.objections | std::views::take(kMostDiagnostics)) {
    text += fmt::format("{} {}\n  {}\n\n", paint(upper(one_line(objection.kind)), "1;31", colour),
                        paint(indented(objection.id), "1", colour), indented(objection.message));
  }
  if (run.objections.size() > kMostDiagnostics)
    text += fmt::format("... and {} more objections in the report.\n\n",
                        run.objections.size() - kMostDiagnostics);
  return text;
}

}  // namespace

std::string diagnostic_of(const Record& record, const Run& run, const std::filesystem::path& out,
                          bool colour) {
  const std::string& where = record.diagnostic.where;
  std::string text =
      fmt::format("{} {}   {}{}\n", paint(upper(name_of(record.verdict)), "1;31", colour),
                  paint(indented(record.id), "1", colour), name_of(record.direction),
                  where.empty() ? "" : ", " + indented(where));
  for (const std::string& line : record.diagnostic.lines)
    text += fmt::format("  {}\n", indented(line));
  if (record.counterexample.empty()) return text;
  return text +
         fmt::format("  {}\n", paint(indented(replay_command(record, run, out)), "36", colour));
}

std::string account_text(const Run& run, bool colour) {
  const Account account(run);
  std::string text = fmt::format("Judged {}.\n{}", account.judged_text(), notes_of(run));
  // What keeps the run from passing comes last, where a log is read.
  for (const Account::State state : kAccountStates | std::views::reverse) {
    const std::vector<const Account::Entry*> entries = account.in(state);
    const bool open = state == Account::State::not_judged;
    const size_t most = open ? 4 * kMostDiagnostics : kMostDiagnostics;
    for (const Account::Entry* entry : entries | std::views::take(most)) {
      text +=
          fmt::format("{} {}\n  {}\n", paint(upper(name_of(state)), open ? "1;31" : "1", colour),
                      indented(entry->subject()), indented(entry->reason()));
    }
    if (entries.size() > most)
      text +=
          fmt::format("... and {} more {} in the report.\n", entries.size() - most, name_of(state));
  }
  return text;
}

std::string summary_of(const Run& run, const std::filesystem::path& out, bool colour) {
  const Summary summary(run.records);
  const Description& implementation = run.implementation;
  std::string text;
  const std::vector<const Record*> shown = telling_failures(run.records, kMostDiagnostics);
  for (const Record* record : shown) text += diagnostic_of(*record, run, out, colour) + "\n";
  if (summary.failures() > std::ssize(shown))
    text += fmt::format("... and {} more failures in the report.\n\n",
                        summary.failures() - std::ssize(shown));

  text += objections_of(run, colour) + table_of(run.records) + "\n" + account_text(run, colour);
  if (!Account(run).in(Account::State::not_judged).empty())
    text += fmt::format("{}\n", kHowToAccept);
  text += fmt::format("Ran {} on: {}", indented(implementation.name),
                      indented(implementation.device_detail));
  if (!implementation.assumptions.empty()) {
    text += fmt::format("; the report lists its {} assumptions", implementation.assumptions.size());
  }
  text += fmt::format("\nSeed {}, {} tier. Report: {}\n", run.seed, indented(run.tier),
                      indented((out / "report.html").string()));
  const bool clean = run.outcome() == Run::Outcome::passed;
  return text + paint(headline_of(run) + ": " + tally_of(run), clean ? "1;32" : "1;31", colour) +
         "\n";
}

bool is_real_terminal(int descriptor) {
  const char* term = std::getenv("TERM");
  return ::isatty(descriptor) == 1 && (term == nullptr || std::string_view(term) != "dumb");
}

bool wants_colour() {
  return is_real_terminal(STDOUT_FILENO) && std::getenv("NO_COLOR") == nullptr;
}

}  // namespace adjudge::reports
