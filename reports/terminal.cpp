#include "reports/terminal.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <ranges>
#include <set>

#include "core/model/pattern.hpp"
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

std::string table_of(const Report& report) {
  Table table = report.table();
  table.kinds += 'n';
  table.head.emplace_back(kSharpnessTitle);
  auto row = table.rows.begin();
  for (const auto& [key, summary] : report.by_op) (row++)->push_back(summary.sharpness_text());
  return aligned(table);
}

std::string entries_text(const Account& account, Account::State state, bool colour) {
  const std::vector<Account::Entry>& entries = account.entries.at(state);
  const bool open = state == Account::State::not_judged;
  const size_t most = open ? 4 * kMostDiagnostics : kMostDiagnostics;
  std::string text;
  for (const Account::Entry& entry : entries | std::views::take(most)) {
    text += fmt::format("{} {}\n  {}\n", paint(upper(name_of(state)), open ? "1;31" : "1", colour),
                        indented(entry.subject()), indented(entry.reason()));
  }
  return text + and_more(entries.size(), most, fmt::format(" {}", name_of(state)));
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
  return text + and_more(run.objections.size(), kMostDiagnostics, " objections");
}

std::string last_line_of(const Report& report, bool colour) {
  const bool clean = report.run.outcome() == Run::Outcome::passed;
  return paint(report.headline + ": " + report.tally, clean ? "1;32" : "1;31", colour) + "\n";
}

}  // namespace

std::string diagnostic_of(const Record& record, bool colour) {
  const std::string& where = record.diagnostic.where;
  std::string text =
      fmt::format("{} {}   {}{}\n", paint(upper(name_of(record.verdict)), "1;31", colour),
                  paint(indented(record.id), "1", colour), name_of(record.direction),
                  where.empty() ? "" : ", " + indented(where));
  for (const std::string& line : record.diagnostic.lines)
    text += fmt::format("  {}\n", indented(line));
  return text;
}

std::string diagnostic_of(const Record& record, const Report& report, bool colour) {
  const std::string replay = paint(indented(report.replay_of(record)), "36", colour);
  return diagnostic_of(record, colour) +
         (record.counterexample.empty() ? "" : "  " + replay + "\n");
}

std::string account_text(const Report& report, bool colour) {
  return fmt::format("Judged {}.\n", report.account.judged_text) + notes_of(report.run) +
         entries_text(report.account, Account::State::declined, colour) +
         entries_text(report.account, Account::State::excused, colour);
}

std::string gaps_text(const Report& report, bool colour) {
  return entries_text(report.account, Account::State::not_judged, colour);
}

std::string summary_of(const Report& report, bool colour) {
  const Run& run = report.run;
  const Description& implementation = run.implementation;
  std::string text;
  for (const Record* record : report.failures | std::views::take(kMostDiagnostics))
    text += diagnostic_of(*record, report, colour) + "\n";
  text += and_more(report.failures.size(), kMostDiagnostics, " failures") +
          objections_of(run, colour) + table_of(report) + "\n";
  // What keeps the run from passing comes last, where a log is read.
  text += account_text(report, colour) + gaps_text(report, colour);
  if (!report.account.open().empty())
    text +=
        "A waiver with \"saying\": \"not judged\" accepts these, and so does --update-baseline.\n";
  text += fmt::format("Ran {} on: {}", indented(implementation.name),
                      indented(implementation.device_detail));
  if (!implementation.assumptions.empty()) {
    text += fmt::format("; the report lists its {} assumptions", implementation.assumptions.size());
  }
  text += fmt::format("\nSeed {}, {} tier. Report: {}\n", run.seed, indented(run.tier),
                      indented((report.out / "report.html").string()));
  return text + last_line_of(report, colour);
}

std::string brief_summary_of(const Report& report, bool colour) {
  std::set<std::string> variants;
  for (const Record* record : report.failures) variants.insert(variant_of(record->id));
  std::string text;
  for (const std::string& variant : variants | std::views::take(kMostDiagnostics))
    text += fmt::format("{} {}\n", paint("FAIL", "1;31", colour), indented(variant));
  return text + and_more(variants.size(), kMostDiagnostics, " that fail") +
         objections_of(report.run, colour) + gaps_text(report, colour) +
         fmt::format("Seed {}, {} tier. Report: {}\n", report.run.seed, indented(report.run.tier),
                     indented((report.out / "report.html").string())) +
         last_line_of(report, colour);
}

bool is_real_terminal(int descriptor) {
  const char* term = std::getenv("TERM");
  return ::isatty(descriptor) == 1 && (term == nullptr || std::string_view(term) != "dumb");
}

bool wants_colour() {
  return is_real_terminal(STDOUT_FILENO) && std::getenv("NO_COLOR") == nullptr;
}

}  // namespace adjudge::reports
