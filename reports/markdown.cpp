// summary.md. Whatever a user named is in a code span or block, where it cannot be markup.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "reports/formats.hpp"
#include "reports/kernels.hpp"
#include "reports/terminal.hpp"
#include "reports/text.hpp"

namespace adjudge::reports {
namespace {

// GitHub refuses a comment of over 65,536 characters. Six sections and the head stay below that.
constexpr size_t kSectionBytes = 9'500;
constexpr size_t kBlockBytes = 2'000;
constexpr size_t kMostFailures = 10;

std::string block(const std::string& text) {
  std::string body = shortened(text, kBlockBytes);
  if (!body.ends_with('\n')) body += '\n';
  const std::string fence(std::max<size_t>(3, longest_run(body, '`') + 1), '`');
  return fmt::format("{0}text\n{1}{0}\n", fence, body);
}

/// As many of the items as fit, and how many of `total` that leaves out.
std::string section(std::string_view head, const std::vector<std::string>& items, size_t total) {
  if (total == 0) return "";
  std::string text(head);
  size_t shown = 0;
  while (shown < items.size() && text.size() + items[shown].size() <= kSectionBytes)
    text += items[shown++];
  if (shown < total) text += fmt::format("\n... and {} more in `report.html`.\n", total - shown);
  return "\n" + text;
}

std::string head_of(const Report& report) {
  const Run& run = report.run;
  const Description& implementation = run.implementation;
  std::string text = fmt::format("## adjudge: {}\n\n**{}**\n\n", report.headline, report.tally);
  if (!report.caveat.empty()) text += "> " + report.caveat + "\n\n";
  text += fmt::format("Ran {} on {}", markdown_code(implementation.name),
                      markdown_code(implementation.device));
  if (!implementation.device_detail.empty())
    text += " (" + markdown_code(implementation.device_detail) + ")";
  if (!implementation.compiler.empty())
    text += ", compiled by " + markdown_code(implementation.compiler);
  text += fmt::format(". Seed {}, {} tier", run.seed, markdown_code(run.tier));
  const std::string patterns = fmt::to_string(fmt::join(run.patterns, " "));
  return text + (patterns.empty() ? "" : ", only " + markdown_code(patterns)) + ".\n";
}

std::string failures_of(const Report& report) {
  std::vector<std::string> items;
  for (const Record* record : report.failures | std::views::take(kMostFailures))
    items.push_back(block(diagnostic_of(*record, report)));
  return section("### Failures\n\n", items, report.failures.size());
}

std::string objections_section(const Run& run) {
  std::vector<std::string> items;
  items.reserve(run.objections.size());
  for (const Objection& objection : run.objections) {
    items.push_back(fmt::format("- {} {}: {}\n", markdown_code(objection.kind),
                                markdown_code(objection.id), markdown_code(objection.message)));
  }
  return section("### Objections, which fail the gate\n\n", items, items.size());
}

std::string account_section(const Account& account) {
  std::vector<std::string> items;
  for (const auto& [state, entries] : account.entries) {
    for (const Account::Entry& entry : entries)
      items.push_back(fmt::format("- **{}** {}: {}\n", name_of(state),
                                  markdown_code(entry.subject()), markdown_code(entry.reason())));
  }
  return fmt::format("\nJudged {}.\n", account.judged_text) + section("", items, items.size());
}

std::string table_section(const std::string& title, const Table& table) {
  const std::vector<std::string> lines = markdown_lines(table);
  return section("### " + title + "\n\n" + lines[0], {lines.begin() + 1, lines.end()},
                 table.rows.size());
}

std::string results_section(const Report& report) {
  if (!report.run.kernels.empty()) return table_section("Kernels", kernel_table(report.run));
  constexpr size_t kFailed = 3;
  Table table = report.table();
  std::ranges::stable_partition(table.rows, [](const auto& row) { return row[kFailed] != "0"; });
  return table_section("Results by op", table);
}

std::string sharpness_section(const Report& report) {
  std::vector<std::string> items;
  for (const auto& [key, row] : report.by_op) {
    if (row.sharpness.empty()) continue;
    items.push_back(fmt::format("- {} {}: {}\n", markdown_code(key.first), name_of(key.second),
                                markdown_code(row.sharpness_text())));
  }
  return section(fmt::format("### Sharpness\n\nThe {}.\n\n", kSharpnessTitle), items, items.size());
}

std::string assumptions_of(const Run& run) {
  std::vector<std::string> items;
  items.reserve(run.implementation.assumptions.size());
  for (const std::string& assumption : run.implementation.assumptions)
    items.push_back("- " + markdown_code(assumption) + "\n");
  if (items.empty()) return "";
  return section(fmt::format("<details><summary>{} about the hardware</summary>\n\n",
                             counted(std::ssize(items), "assumption")),
                 items, items.size()) +
         "\n</details>\n";
}

}  // namespace

std::string to_markdown(const Report& report) {
  return head_of(report) + account_section(report.account) + failures_of(report) +
         objections_section(report.run) + results_section(report) + sharpness_section(report) +
         assumptions_of(report.run);
}

}  // namespace adjudge::reports
