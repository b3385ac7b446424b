#include "reports/json.hpp"

#include <nlohmann/json.hpp>

#include "core/case_file.hpp"
#include "reports/summary.hpp"

namespace adjudge::reports {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kSchema = 1;

/// A file name need not be UTF-8, and must not cost the report.
std::string dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json to_json(const Accuracy& accuracy) {
  return {{"elements", accuracy.elements},
          {"vacuous", accuracy.vacuous},
          {"max_ulp", number_to_json(accuracy.max_ulp)},
          {"max_ratio", number_to_json(accuracy.max_ratio)}};
}

Json to_json(const Record& record) {
  Json json{{"id", record.id},
            {"op", record.op},
            {"direction", name_of(record.direction)},
            {"verdict", name_of(record.verdict)},
            {"cases", record.cases}};
  json.update(to_json(total_of(record.tensors)));
  Json& tensors = json["tensors"] = Json::object();
  for (const auto& [name, accuracy] : record.tensors) tensors[name] = to_json(accuracy);
  if (!record.diagnostic.where.empty()) json["where"] = record.diagnostic.where;
  if (!record.diagnostic.lines.empty()) json["diagnostic"] = record.diagnostic.lines;
  if (!record.counterexample.empty()) json["counterexample"] = record.counterexample;
  return json;
}

}  // namespace

std::string to_json(const Run& run) {
  const Description& implementation = run.implementation;
  const Summary summary(run.records);
  Json verdicts;
  for (int verdict = 0; verdict < kVerdicts; ++verdict)
    verdicts[name_of(static_cast<Verdict>(verdict))] = summary.verdicts.at(verdict);
  const Json head{{"schema", kSchema},
                  {"device", implementation.device},
                  {"device_detail", implementation.device_detail},
                  {"implementation", implementation.name},
                  {"compiler", implementation.compiler},
                  {"seed", run.seed},
                  {"tier", run.tier},
                  {"assumptions", implementation.assumptions},
                  {"verdicts", verdicts}};
  std::string text = "{\n";
  for (const auto& member : head.items())
    text += " " + dump(member.key()) + ": " + dump(member.value()) + ",\n";
  text += " \"results\": [";
  for (const Record& record : run.records)
    text += (&record == run.records.data() ? "\n  " : ",\n  ") + dump(to_json(record));
  return text + "\n ]\n}\n";
}

}  // namespace adjudge::reports
