#include "cli/coverage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "core/io/json.hpp"
#include "core/language/builtins.hpp"
#include "core/language/python.hpp"
#include "core/ops/op.hpp"
#include "oracles/python.hpp"

namespace adjudge::cli {
namespace {

using oracles::WarpRegistry;

/// sin is math.sin, and tile_sum is tile.sum. So are its forms for one type, or in place.
const Op* op_for_builtin(std::string_view builtin) {
  std::string dotted(builtin);
  for (const std::string_view suffix : {"_f", "_v", "_i", "_inplace"}) {
    if (builtin.ends_with(suffix)) dotted.resize(builtin.size() - suffix.size());
  }
  if (const size_t gap = dotted.find('_'); gap != std::string::npos) dotted[gap] = '.';
  const auto found = std::ranges::find_if(all_ops(), [&](const Op& op) {
    const std::string_view name = op.name;
    const size_t dot = name.find('.');
    // tile.min is no `min`.
    const bool drops_family = !name.starts_with("tile.") || builtin.ends_with("tile");
    return name == dotted || (drops_family && name.substr(dot + 1) == builtin);
  });
  return found == all_ops().end() ? nullptr : &*found;
}

WarpRegistry registry_of(const std::filesystem::path& python) {
  try {
    return oracles::read_warp_registry(python);
  } catch (const CannotRun& cause) {
    fmt::print(stderr, "note: only the builtins that adjudge knows are listed: {}\n", cause.what());
    WarpRegistry own;
    for (const std::string& name : language::builtin_names()) {
      const Op* op = op_for_builtin(name);
      own.builtins.push_back({name, "Builtins", op != nullptr && op->has_adjoint()});
    }
    return own;
  }
}

/// A type's name constructs one, and the front end works wp.static out by itself.
bool is_known_to_kernels(const std::string& name) {
  return language::is_builtin(name) || name == "static" ||
         language::python::resolve("warp." + name).is(language::Object::Kind::type);
}

struct BuiltinCoverage {
  explicit BuiltinCoverage(const WarpRegistry::Builtin& builtin)
      : op(op_for_builtin(builtin.name)),
        has_adjoint(op != nullptr && op->has_adjoint()),
        is_in_programs(is_known_to_kernels(builtin.name)),
        // The adjoint of `print` prints, so there is no number to judge.
        is_judged(is_in_programs &&
                  (has_adjoint || !builtin.is_differentiable || builtin.name == "print")) {}

  std::string label() const {
    if (op == nullptr && !is_in_programs) return "not judged";
    const std::string_view as_op = has_adjoint ? "op, adjoint" : op != nullptr ? "op" : "";
    return fmt::format("{}{}{}{}", is_judged ? "" : "only ", as_op,
                       op != nullptr && is_in_programs ? ", " : "",
                       is_in_programs ? "programs" : "");
  }

  /// Every op has a reference and a kernel. Null if there is none.
  const Op* op;
  bool has_adjoint;
  bool is_in_programs;
  /// Inside programs, and if it is differentiable as an op with its adjoint too.
  bool is_judged;
};

std::string wrapped_names(std::string_view label, const std::vector<std::string>& names) {
  constexpr size_t kWidth = 100;
  std::string text;
  std::string line = fmt::format("  {:<28}", label);
  const size_t indent = line.size();
  for (const std::string& name : names) {
    if (line.size() + name.size() >= kWidth)
      text.append(std::exchange(line, std::string(indent, ' '))).append("\n");
    line.append(" ").append(name);
  }
  return text + line + "\n";
}

}  // namespace

std::string coverage_as_text(const std::filesystem::path& python) {
  const WarpRegistry registry = registry_of(python);
  std::map<std::string, std::map<std::string, std::vector<std::string>>> groups;
  // By whether they are differentiable.
  size_t listed[2] = {};
  size_t judged[2] = {};
  for (const WarpRegistry::Builtin& builtin : registry.builtins) {
    const BuiltinCoverage coverage(builtin);
    groups[builtin.group][coverage.label()].push_back(builtin.name);
    const size_t kind = builtin.is_differentiable ? 1 : 0;
    ++listed[kind];
    judged[kind] += coverage.is_judged ? 1 : 0;
  }
  std::string text;
  for (const auto& [group, by_label] : groups) {
    text += group + "\n";
    for (const auto& [label, names] : by_label) text += wrapped_names(label, names);
  }
  return text + fmt::format(
                    "Of the {} differentiable builtins {}, {} are judged, as ops and inside "
                    "programs. Of the {} others, {} are judged inside programs.\n",
                    listed[1],
                    registry.version.empty() ? "that adjudge knows" : "of Warp " + registry.version,
                    judged[1], listed[0], judged[0]);
}

std::string coverage_as_json(const std::filesystem::path& python) {
  Json all = Json::list();
  for (const WarpRegistry::Builtin& builtin : registry_of(python).builtins) {
    const BuiltinCoverage coverage(builtin);
    const bool has_op = coverage.op != nullptr;
    all.push(Json::object({{"builtin", builtin.name},
                           {"group", builtin.group},
                           {"differentiable", builtin.is_differentiable},
                           {"op", has_op ? Json(coverage.op->name) : Json()},
                           {"reference", has_op},
                           {"kernel", has_op},
                           {"adjoint", coverage.has_adjoint},
                           {"programs", coverage.is_in_programs},
                           {"judged", coverage.is_judged}}));
  }
  return all.document({.levels = 1, .spaced = true});
}

}  // namespace adjudge::cli
