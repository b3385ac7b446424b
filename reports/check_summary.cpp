#include "reports/check_summary.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "core/io/case_file.hpp"
#include "reports/summary.hpp"
#include "reports/terminal.hpp"
#include "reports/text.hpp"

namespace adjudge::reports {
namespace {

constexpr size_t kMostFailuresOfCheck = 4;
constexpr int64_t kMostNumbersOfTensor = 16;

std::string tensor_lines(const TensorMap& tensors, std::string_view prefix) {
  std::string text;
  for (const auto& [name, tensor] : tensors) {
    text += fmt::format("  {}{} {}", prefix, one_line(name), to_string(tensor.shape()));
    if (!tensor.is_contiguous())
      text += fmt::format(", strides {}, offset {}", to_string(tensor.strides()), tensor.offset());
    if (tensor.scalar_count() <= kMostNumbersOfTensor)
      text += fmt::format(" = {:.9g}", fmt::join(tensor.scalars(), " "));
    text += "\n";
  }
  return text;
}

CheckSummary::Failure failure_in(const Record& record, const std::filesystem::path& out,
                                 const CheckWording& wording) {
  const std::filesystem::path file = std::filesystem::absolute(out / record.counterexample);
  const Case c = load_case(file).value;
  return {record.id, record.direction,
          diagnostic_of(record) + tensor_lines(c.inputs, "") +
              tensor_lines(c.seeds.value_or(TensorMap{}), wording.seed) +
              tensor_lines(c.initial_grads, "initial d ") +
              fmt::format("  replay it with {}\n", wording.replay(file)),
          c, file};
}

}  // namespace

CheckSummary summarize_check(const Run& run, const std::filesystem::path& out,
                             const CheckWording& wording) {
  const Report report(run);
  CheckSummary summary{.passed = report.total.count(Verdict::pass)};
  const auto shown = report.failures | std::views::take(kMostFailuresOfCheck);
  for (const Record& record : run.records) {
    if (!record.fails_gate()) continue;
    summary.failures.push_back(failure_in(record, out, wording));
    if (std::ranges::count(shown, &record) > 0) summary.text += summary.failures.back().message;
  }
  for (const Account::Entry& entry : report.account.open())
    summary.not_judged.push_back(entry.subject() + ": " + entry.why);
  summary.text += gaps_text(report) + account_text(report);
  for (const auto& [name, parts] : report.total.sharpness) summary.sharpness[name] = pooled(parts);
  if (!summary.sharpness.empty()) {
    summary.text += fmt::format("Sharpness ({}): {}\n", kSharpnessTitle,
                                one_line(report.total.sharpness_text()));
  }
  summary.text += fmt::format("{}{}: {}. Seed {}, on: {}\n", wording.notes, report.headline,
                              report.tally, run.seed, run.implementation.device_detail);
  return summary;
}

}  // namespace adjudge::reports
