// results.csv, after RFC 4180: a row for the run, then one for each objection, gap and result.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reports/formats.hpp"
#include "reports/text.hpp"

namespace adjudge::reports {
namespace {

std::string csv_field(std::string_view raw) {
  std::string text = one_line(raw);
  // A spreadsheet takes these for the start of a formula, quoted or not.
  if (const size_t first = text.find_first_not_of(' ');
      first != std::string::npos && std::string_view("=+-@").find(text[first]) != std::string::npos)
    text.insert(0, "'");
  if (text.find_first_of(",;\"") == std::string::npos) return text;
  return '"' + replace_all(text, "\"", "\"\"") + '"';
}

struct Row {
  std::string_view kind;
  std::string_view id;
  std::string_view op;
  std::string_view direction;
  std::string_view verdict;
  bool fails_gate = false;
  std::string measures = ",,,,";
  std::string_view where;
  std::string message;
  std::string_view excuse;
  std::string_view counterexample;
};

std::string measures_of(int64_t cases, const Accuracy& accuracy) {
  return fmt::format("{},{},{},{},{}", cases, accuracy.elements, accuracy.vacuous, accuracy.max_ulp,
                     accuracy.max_ratio);
}

}  // namespace

std::string to_csv(const Report& report) {
  const Run& run = report.run;
  // Every row carries these, since rows get sorted, filtered and pasted elsewhere.
  const std::string context =
      fmt::format("{},{},{},{}", report.outcome, csv_field(run.implementation.name),
                  csv_field(run.implementation.device), run.seed);
  std::string text =
      "outcome,implementation,device,seed,kind,id,op,direction,verdict,fails_gate,cases,elements,"
      "vacuous,max_ulp,max_ratio,where,message,excuse,counterexample\r\n";
  const auto add = [&](const Row& row) {
    text += fmt::format("{},{},{},{},{},{},{},{},{},{},{},{}\r\n", context, row.kind,
                        csv_field(row.id), csv_field(row.op), row.direction, csv_field(row.verdict),
                        row.fails_gate, row.measures, csv_field(row.where), csv_field(row.message),
                        csv_field(row.excuse), csv_field(row.counterexample));
  };
  add({.kind = "run",
       .verdict = report.outcome,
       .fails_gate = run.outcome() != Run::Outcome::passed,
       .measures = measures_of(report.total.cases, report.total.accuracy),
       .message = report.headline + ": " + report.tally});
  for (const Objection& objection : run.objections) {
    add({.kind = "objection",
         .id = objection.id,
         .verdict = objection.kind,
         .fails_gate = true,
         .message = objection.message});
  }
  for (const Record& record : run.records) {
    for (const Gap& gap : record.gaps) {
      add({.kind = "gap",
           .id = record.id,
           .op = record.op,
           .direction = name_of(record.direction),
           .verdict = name_of(state_of(gap)),
           .fails_gate = gap.is_open(),
           .where = gap.what,
           .message = gap.why,
           .excuse = gap.excuse});
    }
  }
  for (const Record& record : run.records) {
    add({.kind = "result",
         .id = record.id,
         .op = record.op,
         .direction = name_of(record.direction),
         .verdict = name_of(record.verdict),
         .fails_gate = record.fails_gate(),
         .measures = measures_of(record.cases, total_of(record.tensors)),
         .where = record.diagnostic.where,
         .message = fmt::to_string(fmt::join(record.diagnostic.lines, "\n")),
         .excuse = record.excuse,
         .counterexample = record.counterexample});
  }
  return text;
}

}  // namespace adjudge::reports
