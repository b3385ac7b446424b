// The half of json.hpp that reads.
#include <fmt/format.h>

#include <algorithm>

#include "reports/json.hpp"

namespace adjudge::reports {
namespace {

/// Sums of many counts must not overflow.
constexpr int64_t kMostCount = int64_t{1} << 53;
constexpr int64_t kSizeBins = 65;

// Each of these gives zero or nothing for an absent key.
std::string text_at(const JsonNode& node, std::string_view key) {
  const auto found = node.find(key);
  return found ? found->text() : "";
}
std::vector<JsonNode> items_at(const JsonNode& node, std::string_view key) {
  const auto found = node.find(key);
  return found ? found->items() : std::vector<JsonNode>();
}
std::vector<std::string> texts_at(const JsonNode& node, std::string_view key) {
  const auto found = node.find(key);
  return found ? found->texts() : std::vector<std::string>();
}
int64_t count_at(const JsonNode& node, std::string_view key) {
  const auto found = node.find(key);
  return found ? found->integer(0, kMostCount) : 0;
}
double number_at(const JsonNode& node, std::string_view key) {
  const auto found = node.find(key);
  return found ? found->number() : 0;
}
bool flag_at(const JsonNode& node, std::string_view key) {
  const auto found = node.find(key);
  return found && found->flag();
}

template <class Enum>
Enum named(const JsonNode& node, int count) {
  std::string known;
  for (int value = 0; value < count; ++value) {
    const auto candidate = static_cast<Enum>(value);
    if (name_of(candidate) == node.text()) return candidate;
    known += fmt::format("{}{}", value == 0 ? "" : ", ", name_of(candidate));
  }
  node.fail(fmt::format("expected one of {}, found {}", known, json_quote(node.text())));
}

Histogram histogram_at(const JsonNode& node, std::string_view key) {
  Histogram histogram{};
  const std::vector<JsonNode> counts = items_at(node, key);
  if (counts.size() > histogram.size())
    node.at(key).fail(fmt::format("expected at most {} bins", histogram.size()));
  std::ranges::transform(counts, histogram.begin(),
                         [](const JsonNode& count) { return count.integer(0, kMostCount); });
  return histogram;
}

std::vector<PlotAxis> axes_of(const JsonNode& node) {
  std::vector<PlotAxis> axes;
  for (const JsonNode& axis : items_at(node, "axes"))
    axes.push_back({axis.at("name").text(), texts_at(axis, "labels")});
  return axes;
}

void read_plot(const JsonNode& node, const std::vector<PlotAxis>& table, Accuracy& accuracy) {
  PlotAxes axes;
  for (const JsonNode& index : node.at("axes").items())
    axes.push_back(table.at(index.integer(0, std::ssize(table) - 1)));
  if (axes.empty() || axes.size() > 2) node.fail("expected one or two axes");
  Plot& plot = accuracy.plots[axes];
  for (const JsonNode& cell : node.at("cells").items()) {
    if (cell.size() < 5) cell.fail("expected [x, y, elements, max_ratio, max_ulp]");
    std::array<int, 2> bins{};
    for (size_t i = 0; i < axes.size(); ++i) {
      const int64_t count = axes[i].labels.empty() ? kSizeBins : std::ssize(axes[i].labels);
      bins.at(i) = static_cast<int>(cell[i].integer(0, count - 1));
    }
    plot[bins] = {cell[2].integer(0, kMostCount), cell[3].number(), cell[4].number()};
  }
}

Accuracy accuracy_of(const JsonNode& node, const std::vector<PlotAxis>& table) {
  Accuracy accuracy{.elements = count_at(node, "elements"),
                    .vacuous = count_at(node, "vacuous"),
                    .max_ulp = number_at(node, "max_ulp"),
                    .max_ratio = number_at(node, "max_ratio"),
                    .ratio_sum = number_at(node, "ratio_sum"),
                    .ratio_square_sum = number_at(node, "ratio_square_sum"),
                    .ulps = histogram_at(node, "ulps"),
                    .ratios = histogram_at(node, "ratios")};
  if (const auto evidence = node.find("evidence"))
    accuracy.evidence = named<Evidence>(*evidence, kEvidences);
  if (table.empty()) return accuracy;
  for (const JsonNode& plot : items_at(node, "plots")) read_plot(plot, table, accuracy);
  return accuracy;
}

Record record_of(const JsonNode& node, const std::vector<PlotAxis>& table) {
  Record record{.id = node.at("id").text(),
                .op = node.at("op").text(),
                .direction = named<Direction>(node.at("direction"), 2),
                .verdict = named<Verdict>(node.at("verdict"), kVerdicts),
                .cases = count_at(node, "cases"),
                .diagnostic = {text_at(node, "where"), texts_at(node, "diagnostic")},
                .counterexample = text_at(node, "counterexample"),
                .deterministic = flag_at(node, "deterministic"),
                .excuse = text_at(node, "excuse")};
  if (node.find("unwaived") && named<Verdict>(node.at("unwaived"), kVerdicts) == Verdict::crash)
    record.unwaived = Verdict::crash;
  for (const JsonNode& gap : items_at(node, "gaps"))
    record.gaps.push_back({text_at(gap, "what"), gap.at("why").text(), flag_at(gap, "declined"),
                           text_at(gap, "excuse")});
  if (const auto tensors = node.find("tensors")) {
    for (const auto& [name, tensor] : tensors->members())
      record.tensors[name] = accuracy_of(tensor, table);
  } else if (count_at(node, "elements") > 0) {
    record.tensors["all"] = accuracy_of(node, table);
  }
  return record;
}

void require_report(const JsonNode& node) {
  const bool object =
      !node.is_list() && !node.is_text() && !node.is_number() && !node.is_flag() && !node.is_null();
  const auto schema = object ? node.find("schema") : std::nullopt;
  if (schema && schema->integer(1) > kSchema) {
    node.fail(fmt::format("this has schema {}, and this adjudge reads schema {}: use a newer one",
                          schema->integer(), kSchema));
  }
  if (!schema || !node.find("results"))
    node.fail(R"(this is not a report of `adjudge check`, which has "schema" and "results")");
}

}  // namespace

Record record_from_json(const JsonNode& node) { return record_of(node, axes_of(node)); }

Run run_from_json(const JsonNode& node) {
  require_report(node);
  Run run{.implementation = {.name = node.at("implementation").text(),
                             .device = node.at("device").text(),
                             .device_detail = text_at(node, "device_detail"),
                             .compiler = text_at(node, "compiler"),
                             .assumptions = texts_at(node, "assumptions"),
                             .version = text_at(node, "version"),
                             .code = text_at(node, "code")},
          .seed = node.at("seed").unsigned_integer(),
          .tier = text_at(node, "tier"),
          .patterns = texts_at(node, "patterns"),
          .source = text_at(node, "source"),
          .replay_flags = texts_at(node, "replay_flags"),
          .selection = text_at(node, "selection")};
  if (const auto has = node.find("capabilities"))
    run.implementation.capabilities = {flag_at(*has, "buffers"), flag_at(*has, "launch"),
                                       flag_at(*has, "stated_ties")};
  if (const auto shards = node.find("shards")) run.shards = shards->integer(1);
  if (const auto shard = node.find("shard"))
    run.shard = shard->integer(1, static_cast<int64_t>(run.shards));
  for (const JsonNode& waiver : items_at(node, "waivers")) {
    run.waivers.push_back({waiver.at("pattern").text(), text_at(waiver, "implementation"),
                           text_at(waiver, "device"), text_at(waiver, "reason"),
                           text_at(waiver, "version"), text_at(waiver, "direction"),
                           text_at(waiver, "saying")});
  }
  for (const JsonNode& objection : items_at(node, "objections")) {
    run.objections.push_back(
        {objection.at("kind").text(), text_at(objection, "id"), text_at(objection, "message")});
  }
  const std::vector<PlotAxis> table = axes_of(node);
  for (const JsonNode& result : node.at("results").items())
    run.records.push_back(record_of(result, table));
  run.planned = node.find("planned") ? count_at(node, "planned") : run.records.size();
  return run;
}

Verdict verdict_from_json(const JsonNode& node) { return named<Verdict>(node, kVerdicts); }
Direction direction_from_json(const JsonNode& node) { return named<Direction>(node, 2); }

}  // namespace adjudge::reports
