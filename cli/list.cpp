// adjudge list: the ops, with their variants, inputs and outputs.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "cli/commands.hpp"
#include "cli/coverage.hpp"
#include "core/io/case_json.hpp"
#include "core/model/error.hpp"
#include "core/ops/op.hpp"
#include "properties/suites/catalogue.hpp"

namespace adjudge::cli {
namespace {

using properties::Property;

constexpr size_t kVariantsShown = 6;

struct ListArguments {
  std::vector<std::string> patterns;
  std::string python;
  bool json = false;
  bool ids = false;
  bool coverage = false;
};

/// What the selected properties of one op cover.
struct Coverage {
  std::set<std::string> variants;
  std::set<std::string> quick_variants;
  std::map<std::string, std::set<std::string>> suites;
};

Json tensor_spec_json(const TensorSpec& tensor) {
  return Json::object({{"name", tensor.name},
                       {"summary", tensor.summary},
                       {"differentiable", tensor.differentiable},
                       {"optional", tensor.optional}});
}

Json param_spec_json(const ParamSpec& param) {
  Json json = Json::object({{"name", param.name},
                            {"choices", param.choices},
                            {"optional", param.optional || param.fallback}});
  return param.fallback ? json.add("default", param_to_json(*param.fallback)) : json;
}

Json op_json(const Op& op, const Coverage& coverage) {
  return Json::object({{"op", op.name},
                       {"summary", op.summary},
                       {"params", Json::list_of(op.params, param_spec_json)},
                       {"inputs", Json::list_of(op.inputs, tensor_spec_json)},
                       {"outputs", Json::list_of(op.outputs, tensor_spec_json)},
                       {"kernel_variants", op.kernel_variants},
                       {"suites", coverage.suites},
                       {"variants", coverage.variants}});
}

void print(const Op& op, const Coverage& coverage) {
  const auto row = [](std::string_view kind, std::string_view name, const std::string& text) {
    fmt::print("  {:<9}{:<14} {}\n", kind, name, text);
  };
  fmt::print("{}: {}\n", op.name, op.summary);
  for (const ParamSpec& param : op.params) {
    std::string text = fmt::format("{}", fmt::join(param.choices, " | "));
    if (param.is_path) text = "a file";
    if (param.fallback)
      text += std::visit(
          [&](const auto& value) {
            return fmt::format("{}default {}", text.empty() ? "" : "; ", value);
          },
          *param.fallback);
    row("param", param.name, text + (param.optional ? " (optional)" : ""));
  }
  for (const TensorSpec& input : op.inputs) {
    row("input", input.name,
        input.summary + (input.optional ? "; optional" : "") +
            (input.differentiable ? "; has a gradient" : ""));
  }
  for (const TensorSpec& output : op.outputs) row("output", output.name, output.summary);
  for (const auto& [suite, names] : coverage.suites)
    row("suite", suite, fmt::format("{}", fmt::join(names, " ")));
  row("variants", std::to_string(coverage.variants.size()),
      fmt::format("{} of them in the quick tier", coverage.quick_variants.size()));
  const size_t step = (coverage.variants.size() + kVariantsShown - 1) / kVariantsShown;
  size_t position = 0;
  for (const std::string& variant : coverage.variants) {
    if (position++ % step == 0) row("", "", variant);
  }
  if (step > 1) row("", "", "... (--json lists them all)");
  fmt::print("\n");
}

ExitStatus list(const ListArguments& arguments) {
  if (arguments.coverage) {
    if (arguments.ids || !arguments.patterns.empty())
      throw InputError("--coverage takes no pattern, and no --ids");
    fmt::print("{}", arguments.json ? coverage_as_json(arguments.python)
                                    : coverage_as_text(arguments.python));
    return kClean;
  }
  std::map<std::string, Coverage> by_op;
  for (const Property& property : properties::select(arguments.patterns, properties::Tier::soak)) {
    if (arguments.ids) fmt::print("{}\n", property.id());
    Coverage& coverage = by_op[property.op];
    coverage.variants.insert(property.variant);
    if (property.tier == properties::Tier::quick) coverage.quick_variants.insert(property.variant);
    coverage.suites[property.suite].insert(property.name);
  }
  if (arguments.ids) return kClean;
  Json ops = Json::list();
  for (const Op& op : all_ops()) {
    if (!by_op.contains(op.name)) continue;
    if (arguments.json) {
      ops.push(op_json(op, by_op.at(op.name)));
    } else {
      print(op, by_op.at(op.name));
    }
  }
  if (arguments.json) fmt::print("{}", ops.document({.levels = 3, .spaced = true}));
  if (!arguments.json && arguments.patterns.empty())
    fmt::print("{}", coverage_as_text(arguments.python));
  return kClean;
}

}  // namespace

Command list_command() {
  const auto arguments = std::make_shared<ListArguments>();
  return {.name = "list",
          .summary = "Show the ops with their variants, inputs and outputs",
          .examples =
              "  adjudge list                           every op, and then the coverage\n"
              "  adjudge list --coverage                how far each of Warp's builtins is judged\n"
              "  adjudge list texture --json            for a script\n"
              "  adjudge list '*/boundary' --ids        the id of each named case",
          .options = {{"patterns", &arguments->patterns,
                       "Globs or prefixes of op/variant/suite/name", "PATTERN"},
                      {"--json", &arguments->json, "Print an array with one object an op"},
                      {"--coverage", &arguments->coverage,
                       "Print only how far each builtin of the installed Warp is judged"},
                      {"--python", &arguments->python,
                       "The interpreter or environment that has Warp", "PATH"},
                      {"--ids", &arguments->ids, "Print each matching id instead, of any tier"}},
          .run = [arguments] { return list(*arguments); }};
}

}  // namespace adjudge::cli
