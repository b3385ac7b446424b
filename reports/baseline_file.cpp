// Reading and writing a baseline. It is kept in version control, so it is short and has one result
// a line.
#include <fmt/format.h>

#include <algorithm>

#include "core/io/files.hpp"
#include "core/io/json.hpp"
#include "core/model/error.hpp"
#include "core/model/pattern.hpp"
#include "reports/baseline.hpp"
#include "reports/json.hpp"
#include "reports/json_object.hpp"

namespace adjudge::reports {
namespace {

namespace fs = std::filesystem;

constexpr int kBaselineSchema = 2;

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

std::set<std::string> names_at(const JsonNode& node, std::string_view key) {
  const std::vector<std::string> names =
      node.find(key) ? node.at(key).texts() : std::vector<std::string>();
  return {names.begin(), names.end()};
}

/// What is wrong with one tensor is [max_ratio, max_ulp, elements].
void read_remarks(const JsonNode& node, Baseline::Result& result) {
  node.allow_keys({"wrong", "findings", "gaps", "declined", "source"});
  if (const auto wrong = node.find("wrong")) {
    for (const auto& [name, size] : wrong->members()) {
      if (size.size() != 3) size.fail("must be three numbers");
      result.failure.wrong[name] = {size[0].number(), size[1].number(), size[2].integer(0)};
    }
  }
  result.failure.findings = names_at(node, "findings");
  result.gaps = names_at(node, "gaps");
  result.declined = names_at(node, "declined");
  if (const auto source = node.find("source")) result.source = source->text();
}

/// With its comma; empty for most results.
std::string remarks_json(const Baseline::Result& result) {
  JsonObject wrong;
  for (const auto& [name, size] : result.failure.wrong)
    wrong.raw(name, JsonObject::list({json_number(size.ratio), json_number(size.ulp),
                                      std::to_string(size.elements)}));
  JsonObject json;
  if (!result.failure.wrong.empty()) json.raw("wrong", wrong.line());
  for (const auto& [key, names] : {std::pair{"findings", &result.failure.findings},
                                   {"gaps", &result.gaps},
                                   {"declined", &result.declined}}) {
    if (!names->empty()) json.texts(key, {names->begin(), names->end()});
  }
  const std::string line = json.text_if_any("source", result.source).line();
  return line == "{}" ? "" : "," + line;
}

/// A result is [suite/name, direction, verdict, cases, elements, errors], and perhaps remarks.
void add_result(Baseline& baseline, const std::string& variant, const JsonNode& row) {
  if (row.size() != 6 && row.size() != 7)
    row.fail("must be [name, direction, verdict, cases, elements, errors]");
  const ResultKey key{variant + "/" + row[0].text(), direction_from_json(row[1])};
  Baseline::Result result{verdict_from_json(row[2]), row[3].integer(0), row[4].integer(0)};
  if (!row[5].is_null()) result.errors = errors_from(row[5]);
  if (row.size() == 7) read_remarks(row[6], result);
  if (!baseline.results.emplace(key, std::move(result)).second) row.fail("is listed twice");
}

std::string baseline_json(const Baseline::Result& result) {
  std::string errors;
  for (const auto& [name, figures] : result.errors.value_or(Accuracies{})) {
    errors +=
        fmt::format("{}{}:[{:.3g},{:.3g},{:.3g}]", errors.empty() ? "" : ",", json_quote(name),
                    figures.max_ratio, figures.ratio_sum, figures.ratio_square_sum);
  }
  return fmt::format("\"{}\",{},{},{}{}", name_of(result.verdict), result.cases, result.elements,
                     result.errors ? "{" + errors + "}" : "null", remarks_json(result));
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
    Baseline baseline = baseline_of(run);
    baseline.lists_gaps = file.find("account").has_value();
    return baseline;
  }
  if (!file.find("baseline")) file.fail("is neither a baseline nor a report");
  if (file.at("schema").integer(1) > kBaselineSchema)
    file.at("schema").fail(
        fmt::format("is from a later adjudge; this one reads schema {}", kBaselineSchema));
  Baseline baseline{file.at("implementation").text(), file.at("device").text(),
                    file.at("seed").unsigned_integer(), file.at("tier").text()};
  baseline.lists_gaps = file.at("schema").integer() > 1;
  for (const auto& [variant, rows] : file.at("baseline").members()) {
    for (const JsonNode& row : rows.items()) add_result(baseline, variant, row);
  }
  return baseline;
}

void update_baseline(const Run& run, const std::optional<Baseline>& old, const fs::path& path) {
  Baseline updated = baseline_of(run);
  if (old) {
    for (const auto& [key, result] : old->results) {
      if (!answers_for(run, key, result)) updated.results.emplace(key, result);
    }
  }
  write_file_atomically(path, baseline_json(updated));
}

}  // namespace adjudge::reports
