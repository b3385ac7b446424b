#include "reports/json.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "core/io/description_json.hpp"
#include "core/io/text.hpp"

namespace adjudge {
namespace {

using Plots = std::map<PlotAxes, Plot>;

/// Thousands of plots have the same axes, so those are written once and named by their index.
struct AxisTable {
  PlotAxes axes;

  explicit AxisTable(std::span<const Record> records) {
    for (const Record& record : records) {
      for (const auto& [name, accuracy] : record.tensors) {
        for (const auto& plot : accuracy.plots) add(plot.first);
      }
    }
  }
  void add(const PlotAxes& more) {
    for (const PlotAxis& axis : more) {
      if (index_of(axis) == axes.size()) axes.push_back(axis);
    }
  }
  size_t index_of(const PlotAxis& axis) const {
    return std::ranges::find(axes, axis) - axes.begin();
  }
};

Json write_json(const Plots& plots, const AxisTable& table) {
  const auto index_of = [&](const PlotAxis& axis) { return table.index_of(axis); };
  const auto cell_json = [](const Plot::value_type& entry) {
    const auto& [bins, cell] = entry;
    return Json::list({bins[0], bins[1], cell.elements, cell.max_ratio, cell.max_ulp});
  };
  return Json::list_of(plots, [&](const Plots::value_type& plot) {
    return Json::object({{"axes", Json::list_of(plot.first, index_of)},
                         {"cells", Json::list_of(plot.second, cell_json)}});
  });
}

void read_json(const JsonNode& list, Plots& plots, const AxisTable& table) {
  constexpr int64_t kSizeBins = 65;
  if (table.axes.empty()) return;
  for (const JsonNode& node : list.items()) {
    PlotAxes axes;
    for (const JsonNode& index : node.at("axes").items())
      axes.push_back(table.axes.at(index.integer(0, std::ssize(table.axes) - 1)));
    if (axes.empty() || axes.size() > 2) node.fail("expected one or two axes");
    Plot& plot = plots[axes];
    for (const JsonNode& cell : node.at("cells").items()) {
      if (cell.size() < 5) cell.fail("expected [x, y, elements, max_ratio, max_ulp]");
      std::array<int, 2> bins{};
      for (size_t i = 0; i < axes.size(); ++i) {
        const int64_t count = axes[i].labels.empty() ? kSizeBins : std::ssize(axes[i].labels);
        bins.at(i) = static_cast<int>(cell[i].integer(0, count - 1));
      }
      plot[bins] = {cell[2].as<int64_t>(), cell[3].number(), cell[4].number()};
    }
  }
}

/// A histogram is stored without the empty bins at its end.
struct Trimmed {};

Json write_json(const Histogram& histogram, Trimmed) {
  std::span<const int64_t> used = histogram;
  while (!used.empty() && used.back() == 0) used = used.first(used.size() - 1);
  return used;
}

void read_json(const JsonNode& node, Histogram& histogram, Trimmed) {
  if (node.size() > histogram.size())
    node.fail(fmt::format("expected at most {} bins", histogram.size()));
  std::ranges::copy(node.as<std::vector<int64_t>>(), histogram.begin());
}

/// What a result repeats of its tensors.
void total_fields(JsonFields& field, Accuracy& accuracy) {
  field.always("elements", accuracy.elements);
  field.always("vacuous", accuracy.vacuous);
  field.always("max_ulp", accuracy.max_ulp);
  field.always("max_ratio", accuracy.max_ratio);
}

void json_fields(JsonFields& field, Accuracy& accuracy, const AxisTable& table) {
  total_fields(field, accuracy);
  field.always("ratio_sum", accuracy.ratio_sum);
  field.always("ratio_square_sum", accuracy.ratio_square_sum);
  field.always("evidence", accuracy.evidence, kEvidences);
  field.optional("why_vacuous", accuracy.why_vacuous);
  field.always("ulps", accuracy.ulps, Trimmed());
  field.always("ratios", accuracy.ratios, Trimmed());
  field.optional("plots", accuracy.plots, table);
}

/// A kernel's lines are stored as two lists for each file.
struct ByFile {};

Json write_json(const std::vector<CoveredLine>& lines, ByFile) {
  std::map<std::string, std::array<std::vector<int64_t>, 2>> files;
  for (const auto& [file, line, reached] : lines) files[file].at(reached ? 1 : 0).push_back(line);
  return Json::list_of(files, [](const auto& file) {
    return Json::object(
        {{"file", file.first}, {"reached", file.second[1]}, {"missed", file.second[0]}});
  });
}

void read_json(const JsonNode& files, std::vector<CoveredLine>& lines, ByFile) {
  for (const JsonNode& file : files.items()) {
    for (const bool reached : {false, true}) {
      for (const int64_t line : file.at(reached ? "reached" : "missed").as<std::vector<int64_t>>())
        lines.push_back({file.at("file").text(), line, reached});
    }
  }
  std::ranges::sort(lines);
}

Json account_json(const reports::Account& account) {
  const auto entry_json = [](const reports::Account::Entry& entry) {
    return Json::object({{"what", entry.what}, {"why", entry.why}})
        .add_if_any("excuse", entry.excuse)
        .add("results", entry.results.size())
        .add("example", entry.results.front()->id);
  };
  Json json = Json::object({{"judged", account.judged}});
  for (const auto& [state, entries] : account.entries) {
    json.add(replace_all(name_of(state), " ", "_"), Json::list_of(entries, entry_json));
  }
  return json;
}

Json verdicts_json(const reports::Summary& summary) {
  Json json = Json::object();
  for (int verdict = 0; verdict < kVerdicts; ++verdict)
    json.add(name_of(static_cast<Verdict>(verdict)), summary.verdicts.at(verdict));
  return json;
}

}  // namespace

void json_fields(JsonFields& field, PlotAxis& axis) {
  field.required("name", axis.name);
  field.always("labels", axis.labels);
}

void json_fields(JsonFields& field, Sharpness& sharpness) {
  field.required("best", sharpness.best);
  field.required("typical", sharpness.typical);
  field.required("elements", sharpness.elements);
}

void json_fields(JsonFields& field, Gap& gap) {
  field.always("what", gap.what);
  field.required("why", gap.why);
  field.optional("excuse", gap.excuse);
  field.optional("declined", gap.declined);
}

void json_fields(JsonFields& field, Waiver& waiver) {
  field.required("pattern", waiver.pattern);
  field.required("implementation", waiver.implementation);
  field.required("device", waiver.device);
  field.required("reason", waiver.reason);
  field.optional("version", waiver.version);
  field.optional("direction", waiver.direction);
  field.optional("saying", waiver.saying);
}

void json_fields(JsonFields& field, Objection& objection) {
  field.required("kind", objection.kind);
  field.always("id", objection.id);
  field.always("message", objection.message);
}

void json_fields(JsonFields& field, KernelUse& kernel) {
  field.required("name", kernel.name);
  field.always("launches", kernel.launches);
  field.always("lines", kernel.lines, ByFile());
}

void json_fields(JsonFields& field, TapeStep& step) {
  field.required("name", step.name);
  field.always("place", step.place);
  field.optional("reads", step.reads);
  field.optional("writes", step.writes);
  field.required("state", step.state, TapeStep::kStates);
}

void json_fields(JsonFields& field, Record& record, const AxisTable& table) {
  const JsonNode* source = field.source();
  field.required("id", record.id);
  field.required("op", record.op);
  field.required("direction", record.direction, 2);
  field.required("verdict", record.verdict, kVerdicts);
  field.always("cases", record.cases);
  if (source == nullptr) {
    Accuracy total = total_of(record.tensors);
    total_fields(field, total);
  } else if (!source->find("tensors")) {
    const auto total = source->as<Accuracy>(table);
    if (total.elements > 0) record.tensors["all"] = total;
  }
  field.optional("where", record.diagnostic.where);
  field.optional("diagnostic", record.diagnostic.lines);
  field.optional("counterexample", record.counterexample);
  field.optional("excuse", record.excuse);
  if (record.verdict == Verdict::waived) field.always("unwaived", record.unwaived, kVerdicts);
  if (source != nullptr && !fails_gate(record.unwaived)) record.unwaived = Verdict::fail;
  field.optional("gaps", record.gaps);
  field.optional("deterministic", record.deterministic);
  field.optional("tape", record.tape);
  field.always("sharpness", record.sharpness);
  field.always("tensors", record.tensors, table);
}

/// A record by itself, with its own axes.
void json_fields(JsonFields& field, Record& record) {
  AxisTable table({&record, 1});
  field.optional("axes", table.axes);
  json_fields(field, record, table);
}

/// `report` is null while reading.
void json_fields(JsonFields& field, Run& run, const reports::Report* report) {
  const bool writing = report != nullptr;
  field.schema(reports::kSchema);
  if (writing) field.derived("outcome", report->outcome);
  json_fields(field, run.implementation, "implementation");
  if (writing) field.derived("account", account_json(report->account));
  field.required("seed", run.seed);
  field.always("tier", run.tier);
  field.always("patterns", run.patterns);
  field.optional("source", run.source);
  field.always("replay_flags", run.replay_flags);
  field.always("shards", run.shards, Within{.min = 1});
  field.always("shard", run.shard, Within{1, static_cast<int64_t>(run.shards)});
  field.always("selection", run.selection);
  field.always("planned", run.planned, Within());
  if (writing) field.derived("verdicts", verdicts_json(report->total));
  field.always("waivers", run.waivers);
  field.always("objections", run.objections);
  field.optional("kernels", run.kernels);
  AxisTable table(run.records);
  field.always("axes", table.axes);
  field.required("results", run.records, table);
}

namespace reports {

std::string to_json(const Record& record) { return Json(record).text(); }

Json json_of(const Report& report) { return Json::of(report.run, &report); }

Record record_from_json(const JsonNode& node) { return node.as<Record>(); }

Run run_from_json(const JsonNode& node) {
  if (node.is_object()) node.schema(kSchema);
  if (!node.is_object() || !node.find("schema") || !node.find("results"))
    node.fail(R"(this is not a report of `adjudge check`, which has "schema" and "results")");
  Run run = node.as<Run>(nullptr);
  if (!node.find("planned")) run.planned = run.records.size();
  return run;
}

}  // namespace reports
}  // namespace adjudge
