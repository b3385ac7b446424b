#include "reports/terminal.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <map>
#include <set>

#include "reports/summary.hpp"

namespace adjudge::reports {
namespace {

/// One fault often fails hundreds of results. The report has them all.
constexpr size_t kMostDiagnostics = 12;

bool is_real_terminal(int descriptor) {
  const char* term = std::getenv("TERM");
  return ::isatty(descriptor) == 1 && (term == nullptr || std::string_view(term) != "dumb");
}

/// Ids and diagnostics can hold a user's text, which must not steer the terminal.
std::string printable(std::string_view text) {
  std::string safe;
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    if (letter == '\n') {
      safe += "\n  ";
    } else {
      safe += code < 0x20 || code == 0x7f ? fmt::format("\\x{:02x}", code) : std::string(1, letter);
    }
  }
  return safe;
}

std::string shell_word(const std::string& word) {
  const auto plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("-_./:=+,@").find(letter) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, plain)) return word;
  std::string quoted = "'";
  for (const char letter : word)
    quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return quoted + "'";
}

std::string paint(const std::string& text, const char* code, bool colour) {
  return colour ? fmt::format("\x1b[{}m{}\x1b[0m", code, text) : text;
}

/// The failures to show: one of each op, direction and result first, so that a second fault is not
/// buried.
std::vector<const Record*> telling_failures(const std::vector<Record>& records) {
  std::vector<const Record*> firsts;
  std::vector<const Record*> repeats;
  std::set<std::string> kinds;
  for (const Record& record : records) {
    if (!fails_gate(record.verdict)) continue;
    const std::string& where = record.diagnostic.where;
    const bool first = kinds
                           .insert(fmt::format("{} {} {}", record.op, name_of(record.direction),
                                               where.substr(0, where.find('['))))
                           .second;
    (first ? firsts : repeats).push_back(&record);
  }
  firsts.insert(firsts.end(), repeats.begin(), repeats.end());
  firsts.resize(std::min(firsts.size(), kMostDiagnostics));
  return firsts;
}

std::string table_of(const std::vector<Record>& records) {
  std::map<std::pair<std::string, Direction>, Summary> rows;
  size_t width = 2;
  for (const Record& record : records) {
    rows[{record.op, record.direction}].add(record);
    width = std::max(width, record.op.size());
  }
  constexpr std::string_view kRow = "{:<{}}  {:<9} {:>7} {:>7} {:>8} {:>12} {:>8} {:>11}\n";
  std::string table = fmt::format(kRow, "op", width, "direction", "passed", "failed", "cases",
                                  "elements", "vacuous", "worst ratio");
  for (const auto& [key, row] : rows) {
    const Accuracy& accuracy = row.accuracy;
    const double vacuous = 100.0 * static_cast<double>(accuracy.vacuous) /
                           static_cast<double>(std::max<int64_t>(accuracy.elements, 1));
    table +=
        fmt::format(kRow, key.first, width, name_of(key.second), row.count(Verdict::pass),
                    row.failures(), row.cases, accuracy.elements, fmt::format("{:.1f}%", vacuous),
                    fmt::format("{:.3g}", accuracy.max_ratio));
  }
  return table;
}

/// One example of each verdict that neither passes nor fails.
std::string notes_of(const Run& run, const Summary& summary) {
  std::string notes;
  for (const Verdict verdict :
       {Verdict::convention, Verdict::unconstrained, Verdict::unsupported, Verdict::waived}) {
    const auto example = std::ranges::find(run.records, verdict, &Record::verdict);
    if (example == run.records.end()) continue;
    const std::vector<std::string>& lines = example->diagnostic.lines;
    notes += fmt::format("{} {}, such as {}\n  {}\n", summary.count(verdict), name_of(verdict),
                         printable(example->id), printable(lines.empty() ? "" : lines.front()));
  }
  return notes;
}

}  // namespace

std::string diagnostic_of(const Record& record, const Replay& replay, bool colour) {
  std::string verdict(name_of(record.verdict));
  std::ranges::transform(verdict, verdict.begin(),
                         [](unsigned char letter) { return std::toupper(letter); });
  const std::string& where = record.diagnostic.where;
  std::string text = fmt::format(
      "{} {}   {}{}\n", paint(verdict, "1;31", colour), paint(printable(record.id), "1", colour),
      name_of(record.direction), where.empty() ? "" : ", " + printable(where));
  for (const std::string& line : record.diagnostic.lines)
    text += fmt::format("  {}\n", printable(line));
  if (record.counterexample.empty()) return text;
  std::string command = "adjudge check --case " + shell_word(replay.out / record.counterexample);
  for (const std::string& flag : replay.flags) command += " " + shell_word(flag);
  return text + fmt::format("  {}\n", paint(printable(command), "36", colour));
}

std::string summary_of(const Run& run, const Replay& replay, bool colour) {
  const Summary summary(run.records);
  const Description& implementation = run.implementation;
  std::string text;
  const std::vector<const Record*> shown = telling_failures(run.records);
  for (const Record* record : shown) text += diagnostic_of(*record, replay, colour) + "\n";
  if (summary.failures() > std::ssize(shown))
    text += fmt::format("... and {} more failures in the report.\n\n",
                        summary.failures() - std::ssize(shown));

  text += table_of(run.records) + "\n" + notes_of(run, summary);
  text += fmt::format("Ran {} on: {}", printable(implementation.name),
                      printable(implementation.device_detail));
  if (!implementation.assumptions.empty()) {
    text += fmt::format("; the report lists {} assumptions that no GPU has confirmed",
                        implementation.assumptions.size());
  }
  text += fmt::format("\nSeed {}, {} tier. Report: {}\n", run.seed, run.tier,
                      printable((replay.out / "report.json").string()));
  const bool clean = summary.failures() == 0 && summary.count(Verdict::pass) > 0;
  return text +
         paint(
             fmt::format("{} passed, {} failed", summary.count(Verdict::pass), summary.failures()),
             clean ? "1;32" : "1;31", colour) +
         "\n";
}

bool wants_colour() {
  return is_real_terminal(STDOUT_FILENO) && std::getenv("NO_COLOR") == nullptr;
}

Progress::Progress() : shown_(is_real_terminal(STDERR_FILENO)) {}

Progress::~Progress() {
  if (shown_) std::fputs("\r\x1b[K", stderr);
}

void Progress::update(const Record& record, size_t done, size_t total) {
  constexpr size_t kWidth = 30;
  if (fails_gate(record.verdict)) ++failures_;
  const auto now = std::chrono::steady_clock::now();
  if (!shown_ || now - drawn_ < std::chrono::milliseconds(100)) return;
  drawn_ = now;
  fmt::print(stderr, "\r[{:<{}}] {}/{}, {} failed, {} s\x1b[K",
             std::string(kWidth * done / total, '#'), kWidth, done, total, failures_,
             std::chrono::duration_cast<std::chrono::seconds>(now - start_).count());
}

}  // namespace adjudge::reports
