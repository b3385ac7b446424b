// Reading and writing a baseline. It is kept in version control, so it is short and has one result
// a line.
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "core/io/files.hpp"
#include "core/io/json.hpp"
#include "core/model/error.hpp"
#include "core/model/pattern.hpp"
#include "reports/baseline.hpp"
#include "reports/json.hpp"
#include "reports/tightened.hpp"

namespace adjudge::reports {

/// What is wrong with one tensor is [max_ratio, max_ulp, elements].
Json write_json(const KnownFailure::Size& size) {
  return Json::list({size.ratio, size.ulp, size.elements});
}

void read_json(const JsonNode& node, KnownFailure::Size& size) {
  if (node.size() != 3) node.fail("must be three numbers");
  size = {node[0].number(), node[1].number(), node[2].integer(0)};
}

namespace {

namespace fs = std::filesystem;

constexpr int kBaselineSchema = 2;

/// Of one tensor's accuracy a baseline keeps [max_ratio, ratio_sum, ratio_square_sum], to three
/// digits.
struct RatiosOnly {};

Json write_json(const Accuracy& errors, RatiosOnly) {
  return Json::list_of(
      std::array{errors.max_ratio, errors.ratio_sum, errors.ratio_square_sum},
      [](double figure) { return std::strtod(fmt::format("{:.3g}", figure).c_str(), nullptr); });
}

void read_json(const JsonNode& node, Accuracy& errors, RatiosOnly) {
  if (node.size() != 3) node.fail("must be three numbers");
  errors = {.max_ratio = node[0].number(),
            .ratio_sum = node[1].number(),
            .ratio_square_sum = node[2].number()};
}

/// The part of a result that most do not have.
struct Remarks {};

void json_fields(JsonFields& field, Baseline::Result& result, Remarks) {
  field.optional("wrong", result.failure.wrong);
  field.optional("findings", result.failure.findings);
  field.optional("gaps", result.gaps);
  field.optional("declined", result.declined);
  field.optional("source", result.source);
  field.refuse_others();
}

/// Results are grouped by variant. Each is [suite/name, direction, verdict, cases, elements,
/// errors], and perhaps remarks.
struct InRows {};
using BaselineResults = std::map<ResultKey, Baseline::Result>;

Json write_json(const BaselineResults& results, InRows) {
  std::map<std::string, std::vector<Json>> rows;
  for (const auto& [key, result] : results) {
    const std::string variant = variant_of(key.first);
    Json& row = rows[variant].emplace_back(
        Json::list({key.first.substr(variant.size() + 1), key.second, result.verdict, result.cases,
                    result.elements, Json::of(result.errors, RatiosOnly())}));
    if (const Json remarks = Json::of(result, Remarks()); remarks.text() != "{}") row.push(remarks);
  }
  return rows;
}

void read_json(const JsonNode& node, BaselineResults& results, InRows) {
  for (const auto& [variant, rows] : node.members()) {
    for (const JsonNode& row : rows.items()) {
      if (row.size() != 6 && row.size() != 7)
        row.fail("must be [name, direction, verdict, cases, elements, errors]");
      const ResultKey key{variant + "/" + row[0].text(), row[1].as<Direction>(2)};
      Baseline::Result result{row[2].as<Verdict>(kVerdicts), row[3].integer(0), row[4].integer(0)};
      if (!row[5].is_null()) row[5].read(result.errors, RatiosOnly());
      if (row.size() == 7) row[6].read(result, Remarks());
      if (!results.emplace(key, std::move(result)).second) row.fail("is listed twice");
    }
  }
}

}  // namespace

void json_fields(JsonFields& field, Baseline& baseline) {
  field.schema(kBaselineSchema);
  field.required("implementation", baseline.implementation);
  field.required("device", baseline.device);
  field.optional("architecture", baseline.architecture);
  field.required("seed", baseline.seed);
  field.required("tier", baseline.tier);
  field.required("baseline", baseline.results, InRows());
}

Baseline load_baseline(const fs::path& path) {
  const JsonNode file = JsonNode::load(path);
  if (file.find("results")) {
    const Run run = run_from_json(file);
    if (!run.is_whole()) file.fail("is only part of a run, so it cannot be a baseline");
    Baseline baseline = baseline_of(run);
    baseline.lists_gaps = file.find("account").has_value();
    if (!baseline.lists_gaps) forget_tightened_errors(baseline);
    return baseline;
  }
  if (!file.find("baseline")) file.fail("is neither a baseline nor a report");
  auto baseline = file.as<Baseline>();
  baseline.lists_gaps = file.at("schema").integer() > 1;
  if (!baseline.lists_gaps) forget_tightened_errors(baseline);
  return baseline;
}

void update_baseline(const Run& run, const std::optional<Baseline>& old, const fs::path& path) {
  Baseline updated = baseline_of(run);
  if (old) {
    for (const auto& [key, result] : old->results) {
      const bool is_kept =
          !answers_for(run, key, result) && updated.results.emplace(key, result).second;
      if (is_kept && old->architecture != updated.architecture) updated.architecture.clear();
    }
  }
  write_file_atomically(path, Json(updated).document());
}

}  // namespace adjudge::reports
