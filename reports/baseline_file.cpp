// Reading and writing a baseline. It is kept in version control, so it is short and has one result
// a line.
#include <fmt/format.h>

#include <algorithm>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/json.hpp"
#include "core/pattern.hpp"
#include "reports/baseline.hpp"
#include "reports/json.hpp"

namespace adjudge::reports {
namespace {

namespace fs = std::filesystem;

constexpr int kBaselineSchema = 1;

/// One tensor's errors are [max_ratio, ratio_sum, ratio_square_sum].
Accuracies errors_from(const JsonNode& node) {
  Accuracies errors;
  for (const auto& [name, figures] : node.members()) {
    if (figures.size() != 3) figures.fail("must be three numbers");
    errors[name] = {.max_ratio = figures[0].number(),
                    .ratio_sum = figures[1].number(),
                    .ratio_square_sum = figures[2].number()};
  }
  return errors;
}

/// A result is [suite/name, direction, verdict, cases, elements, errors].
void add_result(Baseline& baseline, const std::string& variant, const JsonNode& row) {
  if (row.size() != 6) row.fail("must be [name, direction, verdict, cases, elements, errors]");
  const ResultKey key{variant + "/" + row[0].text(), direction_from_json(row[1])};
  Baseline::Result result{verdict_from_json(row[2]), row[3].integer(0), row[4].integer(0)};
  if (!row[5].is_null()) result.errors = errors_from(row[5]);
  if (!baseline.results.emplace(key, std::move(result)).second) row.fail("is listed twice");
}

std::string baseline_json(const Baseline::Result& result) {
  std::string errors;
  for (const auto& [name, figures] : result.errors.value_or(Accuracies{})) {
    errors +=
        fmt::format("{}{}:[{:.3g},{:.3g},{:.3g}]", errors.empty() ? "" : ",", json_quote(name),
                    figures.max_ratio, figures.ratio_sum, figures.ratio_square_sum);
  }
  return fmt::format("\"{}\",{},{},{}", name_of(result.verdict), result.cases, result.elements,
                     result.errors ? "{" + errors + "}" : "null");
}

std::string baseline_json(const Baseline& baseline) {
  std::map<std::string, std::string> rows;
  for (const auto& [key, result] : baseline.results) {
    const std::string variant = variant_of(key.first);
    std::string& text = rows[variant];
    text += fmt::format("{}\n[{},\"{}\",{}]", text.empty() ? "" : ",",
                        json_quote(key.first.substr(variant.size() + 1)), name_of(key.second),
                        baseline_json(result));
  }
  std::string variants;
  for (const auto& [variant, text] : rows)
    variants += fmt::format("{}\n{}:[{}]", variants.empty() ? "" : ",", json_quote(variant), text);
  return fmt::format(
      "{{\"schema\":{},\"implementation\":{},\"device\":{},\"seed\":{},\"tier\":{},\"baseline\":{{{"
      "}\n}}}}\n",
      kBaselineSchema, json_quote(baseline.implementation), json_quote(baseline.device),
      baseline.seed, json_quote(baseline.tier), variants);
}

}  // namespace

Baseline load_baseline(const fs::path& path) {
  const JsonNode file = JsonNode::load(path);
  if (file.find("results")) {
    const Run run = run_from_json(file);
    if (run.shards > 1 || run.records.size() < run.planned)
      file.fail("is only part of a run, so it cannot be a baseline");
    return baseline_of(run);
  }
  if (!file.find("baseline")) file.fail("is neither a baseline nor a report");
  if (file.at("schema").integer(1) > kBaselineSchema)
    file.at("schema").fail(
        fmt::format("is from a later adjudge; this one reads schema {}", kBaselineSchema));
  Baseline baseline{file.at("implementation").text(), file.at("device").text(),
                    file.at("seed").unsigned_integer(), file.at("tier").text()};
  for (const auto& [variant, rows] : file.at("baseline").members()) {
    for (const JsonNode& row : rows.items()) add_result(baseline, variant, row);
  }
  return baseline;
}

void update_baseline(const Run& run, const fs::path& path) {
  Baseline updated = baseline_of(run);
  if (!run.patterns.empty() && fs::exists(path)) {
    Baseline old = load_baseline(path);
    std::erase_if(old.results, [&](const auto& entry) { return in_scope(run, entry.first.first); });
    updated.results.merge(old.results);
  }
  write_file_atomically(path, baseline_json(updated));
}

}  // namespace adjudge::reports
