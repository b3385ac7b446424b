#include "bench/table.hpp"

#include <fmt/format.h>

#include <array>

#include "core/io/json.hpp"
#include "reports/text.hpp"

namespace adjudge::bench {
namespace {

std::string_view name_of(Figure::Status status) {
  static constexpr std::array<std::string_view, 4> kNames{"", "met", "missed", "not measured"};
  return kNames.at(static_cast<size_t>(status));
}

/// "151 M", "3.12"
std::string rounded(double value) {
  if (value >= 1e6) return fmt::format("{:.3g} M", value / 1e6);
  if (value >= 1e4) return fmt::format("{:.0f} k", value / 1e3);
  return value >= 100 ? fmt::format("{:.0f}", value) : fmt::format("{:.3g}", value);
}

std::string value_text(const Figure& figure) {
  return fmt::format("{} {}{}", rounded(figure.value), figure.unit,
                     figure.floor ? fmt::format(" (floor {})", rounded(*figure.floor)) : "");
}

std::string peer_text(const Figure& figure) {
  if (!figure.peer_value)
    return figure.peer.empty() ? "" : reports::one_line(figure.peer + ": " + figure.note);
  return fmt::format("{}x {} ({})", rounded(figure.advantage().value_or(0)),
                     reports::one_line(figure.peer), rounded(*figure.peer_value));
}

std::string target_text(const Figure& figure) {
  if (figure.limit) return fmt::format("{}: {}", *figure.limit, name_of(figure.status()));
  if (figure.least_advantage)
    return fmt::format("{}x: {}", *figure.least_advantage, name_of(figure.status()));
  return "";
}

Json figure_json(const Figure& figure) {
  Json json = Json::object({{"id", figure.id},
                            {"value", figure.value},
                            {"unit", figure.unit},
                            {"repeatable", figure.repeatable}});
  json.add_if_any("peer", figure.peer);
  for (const auto& [key, number] : {std::pair{"peer_value", figure.peer_value},
                                    {"advantage", figure.advantage()},
                                    {"least_advantage", figure.least_advantage},
                                    {"limit", figure.limit},
                                    {"floor", figure.floor}}) {
    if (number) json.add(key, *number);
  }
  return json.add_if_any("target", name_of(figure.status())).add_if_any("note", figure.note);
}

}  // namespace

std::string to_line(const Figure& figure) {
  const std::string target = target_text(figure);
  std::string line = fmt::format("{:<60} {:<22} {}{}", figure.id, value_text(figure),
                                 peer_text(figure), target.empty() ? "" : "  target " + target);
  return line.erase(line.find_last_not_of(' ') + 1);
}

std::string to_markdown(const Measured& measured) {
  std::string text = fmt::format(
      "Processor: {}. GPU: {}. {}, seed {}.\n\n| Figure | Value | Against | Target "
      "|\n|---|---|---|---|\n",
      reports::markdown_code(measured.processor),
      measured.gpu.empty() ? "not measured" : reports::markdown_code(measured.gpu),
      measured.compiler, measured.seed);
  for (const Figure& figure : measured.figures) {
    const std::string peer = peer_text(figure);
    text += fmt::format("| `{}` | {} | {} | {} |\n", figure.id, value_text(figure),
                        figure.note.empty() ? peer : reports::markdown_code(peer, true),
                        target_text(figure));
  }
  return text;
}

std::string to_json(const Measured& measured) {
  return Json::object({{"schema", 1}, {"seed", measured.seed}, {"processor", measured.processor}})
      .add_if_any("architecture", measured.architecture)
      .add_if_any("gpu", measured.gpu)
      .add("compiler", measured.compiler)
      .add("figures", Json::list_of(measured.figures, figure_json))
      .document();
}

}  // namespace adjudge::bench
