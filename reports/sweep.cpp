#include "reports/sweep.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "core/io/description_json.hpp"
#include "core/io/profile_json.hpp"
#include "reports/json.hpp"
#include "reports/summary.hpp"
#include "reports/table.hpp"
#include "reports/text.hpp"

namespace adjudge::reports {
namespace {

constexpr size_t kMostTerminalRows = 60;

/// Three digits, with no exponent for the sizes that errors usually have.
std::string figure(double value) {
  if (value >= 999.5 && value < 1e6) return fmt::format("{:.0f}", value);
  return replace_all(replace_all(fmt::format("{:.3g}", value), "e+0", "e"), "e+", "e");
}

/// A bias within three standard errors of 0 may be chance.
std::string bias_of(const SweepRow& row) {
  if (!std::isfinite(row.bias_ulp)) return "-";
  if (row.bias_ulp == 0) return "0";
  const std::string text = (row.bias_ulp < 0 ? "-" : "+") + figure(std::abs(row.bias_ulp));
  return std::abs(row.bias_ulp) > 3 * row.bias_standard_error ? text : "(" + text + ")";
}

/// Profiles are too long for a column, so tables give them numbers.
class Profiles {
 public:
  explicit Profiles(const Sweep& sweep) {
    for (const SweepRow& row : sweep.by_op) {
      if (row.profile != "{}" && std::ranges::count(all_, row.profile) == 0)
        all_.push_back(row.profile);
    }
  }

  std::string type_of(const SweepRow& row) const {
    const auto found = std::ranges::find(all_, row.profile);
    return found == all_.end() ? row.dtype
                               : fmt::format("{} [{}]", row.dtype, found - all_.begin() + 1);
  }

  std::string notes(bool markdown) const {
    std::string text;
    for (size_t i = 0; i < all_.size(); ++i) {
      text += markdown ? fmt::format("- [{}] {}\n", i + 1, markdown_code(all_[i]))
                       : fmt::format("[{}] {}\n", i + 1, one_line(all_[i]));
    }
    return text.empty()
               ? ""
               : "\nDeclared precision, where it is not IEEE arithmetic in the op's own type:\n" +
                     std::string(markdown ? "\n" : "") + text;
  }

 private:
  std::vector<std::string> all_;
};

Table table_of(const Sweep& sweep, const std::vector<SweepRow>& rows, bool with_files) {
  const Profiles profiles(sweep);
  Table table{"nnnnfffffffffnn",
              {"op", "result", "impl", "type", "measured", "vacuous", "median", "mean", "p99",
               "max", "bias", "ratio"}};
  if (with_files) table.head.insert(table.head.end(), {"bound at max", "worst element", "in"});
  for (const SweepRow& row : rows) {
    const auto if_measured = [&](const std::string& text) {
      return row.measured() > 0 ? text : "-";
    };
    Table::Row& cells = table.rows.emplace_back(
        Table::Row{row.variant.empty() ? row.op : row.op + "/" + row.variant, row.result,
                   sweep.entrants.at(row.implementation).description.name, profiles.type_of(row),
                   std::to_string(row.measured()), percent(row.vacuous, row.elements),
                   if_measured(figure(row.median_ulp)), if_measured(figure(row.mean_ulp)),
                   if_measured(figure(row.p99_ulp)), if_measured(figure(row.max_ulp)),
                   if_measured(bias_of(row)), figure(row.max_ratio)});
    if (with_files)
      cells.insert(cells.end(),
                   {if_measured(figure(row.worst.bound_ulp)), row.worst.where, row.worst.file});
  }
  return table;
}

/// Lookups, copies and integer results would fill the table by op with zeros.
std::string by_op(const Sweep& sweep, const std::function<std::string(Table)>& lay_out) {
  std::vector<SweepRow> rows = sweep.by_op;
  const auto exact = static_cast<int64_t>(std::erase_if(
      rows, [](const SweepRow& row) { return row.max_ratio == 0 && row.vacuous == 0; }));
  return lay_out(table_of(sweep, rows, false)) +
         (exact == 0 ? ""
                     : fmt::format("\nLeft out: {} in which no element has any error.\n",
                                   counted(exact, "row")));
}

std::string in_markdown(const Table& table) {
  return fmt::to_string(fmt::join(markdown_lines(table), ""));
}

std::string outcome_of(const Sweep& sweep) {
  const auto any = [&](auto holds) { return std::ranges::any_of(sweep.entrants, holds); };
  if (any([](const SweepEntrant& each) { return each.failed > 0; })) return "out-of-bounds";
  return left_unmeasured(sweep).empty() ? "within-bounds" : "not-measured";
}

std::string headline_of(const Sweep& sweep) {
  return upper(replace_all(outcome_of(sweep), "-", " "));
}

std::string method_of(const Sweep& sweep) {
  const std::string cases =
      sweep.inputs == "files"
          ? "The given cases"
          : fmt::format("Seed {}, {} for each variant of the {} tier, {} inputs", sweep.seed,
                        counted(sweep.cases, "case"), sweep.tier, sweep.inputs);
  return cases +
         ".\nErrors are in ULP of the row's type. Ratio is the largest error / bound. A bias is "
         "positive\n"
         "away from zero, and in brackets where it may be chance.\n";
}

std::string entrant_line(const SweepEntrant& entrant, std::string (*quote)(std::string_view)) {
  const Description& description = entrant.description;
  return fmt::format("{} on {} ({}): {}, {} failed, {} more unsupported\n", quote(description.name),
                     quote(description.device), quote(description.device_detail),
                     counted(entrant.runs, "run"), entrant.failed, entrant.unsupported);
}

Json row_json(const Sweep& sweep, const SweepRow& row) {
  Json json = Json::object({{"op", row.op}});
  json.add_if_any("variant", row.variant)
      .add("result", row.result)
      .add("implementation", sweep.entrants.at(row.implementation).description.name)
      .add("dtype", row.dtype)
      .add("profile", JsonNode::parse(row.profile).as<Profile>())
      .add("elements", row.elements)
      .add("vacuous", row.vacuous)
      .add("trivial", row.trivial)
      .add("measured", row.measured())
      .add("max_ratio", row.max_ratio);
  if (row.measured() <= 0) return json;
  return json.add("max_ulp", row.max_ulp)
      .add("mean_ulp", row.mean_ulp)
      .add("median_ulp", row.median_ulp)
      .add("p99_ulp", row.p99_ulp)
      .add("bias_ulp", row.bias_ulp)
      .add("upward_bias_ulp", row.upward_bias_ulp)
      .add("bias_standard_error", row.bias_standard_error)
      .add("worst", Json::object({{"id", row.worst.id},
                                  {"where", row.worst.where},
                                  {"got", row.worst.got},
                                  {"expected", row.worst.expected},
                                  {"bound_ulp", row.worst.bound_ulp},
                                  {"case", row.worst.file}}));
}

Json entrant_json(const SweepEntrant& entrant) {
  return Json(entrant.description)
      .add("replay_flags", entrant.replay_flags)
      .add("runs", entrant.runs)
      .add("unsupported", entrant.unsupported)
      .add("failed", entrant.failed)
      .add_if_any("first_failure", entrant.first_failure)
      .add_if_any("counterexample", entrant.first_failure_file);
}

}  // namespace

std::string summary_of(const Sweep& sweep, const std::filesystem::path& out) {
  std::string text;
  if (sweep.by_variant.size() <= kMostTerminalRows)
    text += aligned(table_of(sweep, sweep.by_variant, false)) + "\n";
  if (text.empty() || sweep.by_op.size() < sweep.by_variant.size())
    text += by_op(sweep, aligned) + "\n";
  text += method_of(sweep) + Profiles(sweep).notes(false) + "\n";
  for (const SweepEntrant& entrant : sweep.entrants) {
    text += entrant_line(entrant, one_line);
    if (entrant.failed == 0) continue;
    const std::string command =
        replay_command(out / entrant.first_failure_file, entrant.replay_flags);
    text += fmt::format("  {}\n  {}\n", one_line(entrant.first_failure), one_line(command));
  }
  return text + fmt::format("Each variant, with its worst input: {}\n{}\n",
                            one_line((out / "accuracy.md").string()), headline_of(sweep));
}

std::string left_unmeasured(const Sweep& sweep) {
  for (size_t index = 0; index < sweep.entrants.size(); ++index) {
    const SweepEntrant& entrant = sweep.entrants[index];
    const std::string& name = entrant.description.name;
    if (!entrant.not_judged.empty())
      return fmt::format("a case was not measured on {}: {}", name, entrant.not_judged);
    if (entrant.runs == 0) return fmt::format("{} supports none of these cases", name);
    const auto is_constrained = [&](const SweepRow& row) {
      return row.implementation == index && row.vacuous < row.elements;
    };
    if (std::ranges::none_of(sweep.by_op, is_constrained))
      return fmt::format(
          "nothing was measured on {}: every element is open, or has a bound above its value",
          name);
  }
  return "";
}

std::string to_markdown(const Sweep& sweep) {
  std::string text = fmt::format("# Accuracy: {}\n\n", headline_of(sweep));
  for (const SweepEntrant& entrant : sweep.entrants) {
    text += "- " + entrant_line(entrant, [](std::string_view name) { return markdown_code(name); });
    if (entrant.failed > 0) text += "  - " + markdown_code(entrant.first_failure) + "\n";
  }
  return text + "\n" + method_of(sweep) + "\n## By op\n\n" + by_op(sweep, in_markdown) +
         Profiles(sweep).notes(true) +
         "\n## By variant\n\n`adjudge accuracy --case FILE` replays a worst input.\n\n" +
         in_markdown(table_of(sweep, sweep.by_variant, true));
}

std::string to_json(const Sweep& sweep) {
  const auto write_row = [&](const SweepRow& row) { return row_json(sweep, row); };
  return Json::object({{"schema", kSchema},
                       {"outcome", outcome_of(sweep)},
                       {"seed", sweep.seed},
                       {"cases", sweep.cases},
                       {"tier", sweep.tier},
                       {"inputs", sweep.inputs},
                       {"patterns", sweep.patterns},
                       {"implementations", Json::list_of(sweep.entrants, entrant_json)},
                       {"by_op", Json::list_of(sweep.by_op, write_row)},
                       {"by_variant", Json::list_of(sweep.by_variant, write_row)}})
      .document();
}

}  // namespace adjudge::reports
