#include "bench/baseline.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/io/json.hpp"

namespace adjudge::bench {
namespace {

constexpr int kSchema = 1;

}  // namespace

CountBaseline CountBaseline::load(const std::filesystem::path& path) {
  const JsonNode file = JsonNode::load(path);
  file.schema(kSchema);
  CountBaseline baseline;
  baseline.seed_ = file.at("seed").unsigned_integer();
  baseline.compiler_ = file.at("compiler").text();
  for (const JsonNode& figure : file.at("figures").items()) {
    const std::optional<JsonNode> repeatable = figure.find("repeatable");
    if (!repeatable || repeatable->flag())
      baseline.counts_[figure.at("id").text()] = figure.at("value").number();
  }
  return baseline;
}

void CountBaseline::require_comparable(const Measured& measured) const {
  if (measured.seed == seed_ && measured.compiler == compiler_) return;
  throw InputError(fmt::format(
      "the baseline's counts are from seed {} and {}, so they say nothing of seed {} and {}", seed_,
      compiler_, measured.seed, measured.compiler));
}

std::vector<std::string> CountBaseline::objections(const Figures& figures, bool complete) const {
  std::vector<std::string> lines;
  for (const auto& [id, before] : counts_) {
    const auto now = std::ranges::find(figures, id, &Figure::id);
    if (now == figures.end()) {
      if (complete) lines.push_back(fmt::format("{} has vanished", id));
    } else if (now->value > before) {
      lines.push_back(fmt::format("{} rose from {} to {} {}", id, before, now->value, now->unit));
    }
  }
  return lines;
}

void CountBaseline::update(const Measured& measured) {
  seed_ = measured.seed;
  compiler_ = measured.compiler;
  for (const Figure& figure : measured.figures) {
    if (figure.repeatable) counts_[figure.id] = figure.value;
  }
}

std::string CountBaseline::to_json() const {
  Json figures = Json::list();
  for (const auto& [id, value] : counts_)
    figures.push(Json::object({{"id", id}, {"value", value}}));
  return Json::object(
             {{"schema", kSchema}, {"seed", seed_}, {"compiler", compiler_}, {"figures", figures}})
      .document();
}

}  // namespace adjudge::bench
