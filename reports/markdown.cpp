// summary.md. Whatever a user named is in a code span or block, where it cannot be markup.
#include <fmt/format.h>

#include <algorithm>

#include "reports/account.hpp"
#include "reports/formats.hpp"
#include "reports/summary.hpp"
#include "reports/terminal.hpp"
#include "reports/text.hpp"

namespace adjudge::reports {
namespace {

// GitHub refuses a comment of over 65,536 characters. Five sections and the head stay below that.
constexpr size_t kSectionBytes = 11'000;
constexpr size_t kNameBytes = 300;
constexpr size_t kBlockBytes = 2'000;
constexpr size_t kMostFailures = 10;

std::string code(std::string_view text, bool in_table = false) {
  return markdown_code(shortened(one_line(text), kNameBytes), in_table);
}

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

std::string head_of(const Run& run) {
  const Description& implementation = run.implementation;
  std::string text = fmt::format("## adjudge: {}\n\n**{}**\n\n", headline_of(run), tally_of(run));
  if (const std::string caveat = caveat_of(run); !caveat.empty()) text += "> " + caveat + "\n\n";
  text += fmt::format("Ran {} on {}", code(implementation.name), code(implementation.device));
  if (!implementation.device_detail.empty())
    text += " (" + code(implementation.device_detail) + ")";
  if (!implementation.compiler.empty()) text += ", compiled by " + code(implementation.compiler);
  text += fmt::format(". Seed {}, {} tier", run.seed, code(run.tier));
  std::string patterns;
  for (const std::string& pattern : run.patterns)
    patterns += (patterns.empty() ? "" : " ") + pattern;
  return text + (patterns.empty() ? "" : ", only " + code(patterns)) + ".\n";
}

std::string failures_of(const Run& run, const std::filesystem::path& out) {
  std::vector<std::string> items;
  for (const Record* record : telling_failures(run.records, kMostFailures))
    items.push_back(block(diagnostic_of(*record, run, out)));
  return section("### Failures\n\n", items,
                 std::ranges::count_if(run.records, &Record::fails_gate));
}

std::string objections_section(const Run& run) {
  std::vector<std::string> items;
  items.reserve(run.objections.size());
  for (const Objection& objection : run.objections) {
    items.push_back(fmt::format("- {} {}: {}\n", code(objection.kind), code(objection.id),
                                code(objection.message)));
  }
  return section("### Objections, which fail the gate\n\n", items, items.size());
}

std::string account_section(const Run& run) {
  const Account account(run);
  std::vector<std::string> items;
  for (const Account::State state : kAccountStates) {
    for (const Account::Entry* entry : account.in(state))
      items.push_back(fmt::format("- **{}** {}: {}\n", name_of(state), code(entry->subject()),
                                  code(entry->reason())));
  }
  return fmt::format("\nJudged {}.\n", account.judged_text()) + section("", items, items.size());
}

std::string results_section(const Run& run) {
  std::vector<std::string> failing;
  std::vector<std::string> others;
  for (const auto& [key, row] : summaries_by_op(run.records)) {
    const Accuracy& accuracy = row.accuracy;
    (row.failures() > 0 ? failing : others)
        .push_back(fmt::format("| {} | {} | {} | {} | {} | {} | {} | {:.3g} |\n",
                               code(key.first, true), name_of(key.second), row.count(Verdict::pass),
                               row.failures(), row.cases, accuracy.elements,
                               percent(accuracy.vacuous, accuracy.elements), accuracy.max_ratio));
  }
  failing.insert(failing.end(), others.begin(), others.end());
  return section(
      "### Results by op\n\n"
      "| op | direction | passed | failed | cases | elements | vacuous | worst error / bound |\n"
      "|---|---|--:|--:|--:|--:|--:|--:|\n",
      failing, failing.size());
}

std::string assumptions_of(const Run& run) {
  std::vector<std::string> items;
  items.reserve(run.implementation.assumptions.size());
  for (const std::string& assumption : run.implementation.assumptions)
    items.push_back("- " + code(assumption) + "\n");
  if (items.empty()) return "";
  return section(fmt::format("<details><summary>{} about the hardware</summary>\n\n",
                             counted(std::ssize(items), "assumption")),
                 items, items.size()) +
         "\n</details>\n";
}

}  // namespace

std::string to_markdown(const Run& run, const std::filesystem::path& out) {
  return head_of(run) + account_section(run) + failures_of(run, out) + objections_section(run) +
         results_section(run) + assumptions_of(run);
}

}  // namespace adjudge::reports
