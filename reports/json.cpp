#include "reports/json.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "reports/account.hpp"
#include "reports/json_object.hpp"
#include "reports/summary.hpp"

namespace adjudge::reports {
namespace {

/// Thousands of plots have the same axes, so those are written once and named by their index.
class AxisTable {
 public:
  size_t index_of(const PlotAxis& axis) {
    const auto found = std::ranges::find(axes_, axis);
    if (found != axes_.end()) return found - axes_.begin();
    axes_.push_back(axis);
    return axes_.size() - 1;
  }

  std::vector<std::string> items() const {
    std::vector<std::string> items;
    items.reserve(axes_.size());
    for (const PlotAxis& axis : axes_)
      items.push_back(JsonObject().text("name", axis.name).texts("labels", axis.labels).line());
    return items;
  }

 private:
  std::vector<PlotAxis> axes_;
};

std::string histogram_json(const Histogram& histogram) {
  size_t used = histogram.size();
  while (used > 0 && histogram[used - 1] == 0) --used;
  return fmt::format("[{}]", fmt::join(std::span(histogram).first(used), ","));
}

std::string plot_json(const PlotAxes& axes, const Plot& plot, AxisTable& table) {
  std::vector<std::string> indices;
  for (const PlotAxis& axis : axes) indices.push_back(std::to_string(table.index_of(axis)));
  std::vector<std::string> cells;
  for (const auto& [bins, cell] : plot) {
    cells.push_back(fmt::format("[{},{},{},{},{}]", bins[0], bins[1], cell.elements,
                                json_number(cell.max_ratio), json_number(cell.max_ulp)));
  }
  return JsonObject()
      .raw("axes", JsonObject::list(indices))
      .raw("cells", JsonObject::list(cells))
      .line();
}

JsonObject& add_totals(JsonObject& json, const Accuracy& accuracy) {
  return json.integer("elements", accuracy.elements)
      .integer("vacuous", accuracy.vacuous)
      .number("max_ulp", accuracy.max_ulp)
      .number("max_ratio", accuracy.max_ratio);
}

std::string accuracy_json(const Accuracy& accuracy, AxisTable& table) {
  JsonObject json;
  add_totals(json, accuracy)
      .number("ratio_sum", accuracy.ratio_sum)
      .number("ratio_square_sum", accuracy.ratio_square_sum)
      .text("evidence", name_of(accuracy.evidence))
      .raw("ulps", histogram_json(accuracy.ulps))
      .raw("ratios", histogram_json(accuracy.ratios));
  std::vector<std::string> plots;
  plots.reserve(accuracy.plots.size());
  for (const auto& [axes, plot] : accuracy.plots) plots.push_back(plot_json(axes, plot, table));
  if (!plots.empty()) json.raw("plots", JsonObject::list(plots));
  return json.line();
}

std::string gap_json(const Gap& gap) {
  JsonObject json;
  json.text("what", gap.what).text("why", gap.why).text_if_any("excuse", gap.excuse);
  if (gap.declined) json.flag("declined", true);
  return json.line();
}

std::string account_json(const Run& run) {
  const Account account(run);
  JsonObject json;
  json.integer("judged", account.judged);
  for (const Account::State state : kAccountStates) {
    std::vector<std::string> entries;
    for (const Account::Entry* entry : account.in(state)) {
      entries.push_back(JsonObject()
                            .text("what", entry->what)
                            .text("why", entry->why)
                            .text_if_any("excuse", entry->excuse)
                            .integer("results", entry->results.size())
                            .text("example", entry->results.front()->id)
                            .line());
    }
    json.raw(replace_all(name_of(state), " ", "_"), JsonObject::lines(entries));
  }
  return json.line();
}

JsonObject record_json(const Record& record, AxisTable& table) {
  JsonObject json;
  json.text("id", record.id)
      .text("op", record.op)
      .text("direction", name_of(record.direction))
      .text("verdict", name_of(record.verdict))
      .integer("cases", record.cases);
  add_totals(json, total_of(record.tensors)).text_if_any("where", record.diagnostic.where);
  if (!record.diagnostic.lines.empty()) json.texts("diagnostic", record.diagnostic.lines);
  json.text_if_any("counterexample", record.counterexample).text_if_any("excuse", record.excuse);
  if (record.verdict == Verdict::waived) json.text("unwaived", name_of(record.unwaived));
  std::vector<std::string> gaps(record.gaps.size());
  std::ranges::transform(record.gaps, gaps.begin(), gap_json);
  if (!gaps.empty()) json.raw("gaps", JsonObject::list(gaps));
  if (record.deterministic) json.flag("deterministic", true);
  JsonObject tensors;
  for (const auto& [name, accuracy] : record.tensors)
    tensors.raw(name, accuracy_json(accuracy, table));
  json.raw("tensors", tensors.line());
  return json;
}

std::string verdicts_json(const Run& run) {
  const Summary summary(run.records);
  JsonObject json;
  for (int verdict = 0; verdict < kVerdicts; ++verdict)
    json.integer(name_of(static_cast<Verdict>(verdict)), summary.verdicts.at(verdict));
  return json.line();
}

std::string waiver_json(const Waiver& waiver) {
  return JsonObject()
      .text("pattern", waiver.pattern)
      .text("implementation", waiver.implementation)
      .text("device", waiver.device)
      .text("reason", waiver.reason)
      .text_if_any("version", waiver.version)
      .text_if_any("direction", waiver.direction)
      .text_if_any("saying", waiver.saying)
      .line();
}

std::string objection_json(const Objection& objection) {
  return JsonObject()
      .text("kind", objection.kind)
      .text("id", objection.id)
      .text("message", objection.message)
      .line();
}

template <class Item, class Write>
std::string lines_of(const std::vector<Item>& items, const Write& write) {
  std::vector<std::string> lines(items.size());
  std::ranges::transform(items, lines.begin(), write);
  return JsonObject::lines(lines);
}

}  // namespace

std::string to_json(const Record& record) {
  AxisTable table;
  JsonObject json = record_json(record, table);
  if (const auto axes = table.items(); !axes.empty()) json.raw("axes", JsonObject::list(axes));
  return json.line();
}

std::string to_json(const Run& run) {
  const Description& implementation = run.implementation;
  AxisTable table;
  const std::string results = lines_of(
      run.records, [&](const Record& record) { return record_json(record, table).line(); });
  return JsonObject()
      .integer("schema", kSchema)
      .text("outcome", outcome_of(run))
      .text("device", implementation.device)
      .text("device_detail", implementation.device_detail)
      .text("implementation", implementation.name)
      .text_if_any("version", implementation.version)
      .text("compiler", implementation.compiler)
      .text_if_any("code", implementation.code)
      .raw("account", account_json(run))
      .raw("capabilities", JsonObject()
                               .flag("buffers", implementation.capabilities.buffers)
                               .flag("launch", implementation.capabilities.launch)
                               .flag("stated_ties", implementation.capabilities.stated_ties)
                               .line())
      .texts("assumptions", implementation.assumptions)
      .integer("seed", run.seed)
      .text("tier", run.tier)
      .texts("patterns", run.patterns)
      .text_if_any("source", run.source)
      .texts("replay_flags", run.replay_flags)
      .integer("shard", run.shard)
      .integer("shards", run.shards)
      .text("selection", run.selection)
      .integer("planned", run.planned)
      .raw("verdicts", verdicts_json(run))
      .raw("waivers", lines_of(run.waivers, waiver_json))
      .raw("objections", lines_of(run.objections, objection_json))
      .raw("axes", JsonObject::lines(table.items()))
      .raw("results", results)
      .document();
}

}  // namespace adjudge::reports
