#include "properties/suites/program/kernel_file.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/language/project/reading.hpp"
#include "core/model/error.hpp"
#include "core/model/pattern.hpp"
#include "core/ops/op.hpp"
#include "core/ops/program/options.hpp"
#include "properties/suites/program/case_maker.hpp"
#include "properties/suites/program/coverage.hpp"
#include "properties/suites/program/kernel_suites.hpp"
#include "reference/program/program.hpp"

namespace adjudge::properties::program {
namespace {

using language::SourceFile;
using KernelNames = std::vector<std::string>;

/// The file's source and the user's choices, put over those of `partial`.
Given given_of(const KernelFile& file, Case partial) {
  const language::PythonFile& main = file.project->main();
  Params params{{"source", main.text()}, {"name", main.path()}, {"built_in", false}};
  const std::set<std::string> stale{"file", "line", "module", "modules", "files", "constants"};
  for (const auto& [name, value] : partial.params.all()) {
    if (!params.has(name) && !stale.contains(name)) params.set(name, value);
  }
  Params::Words binds = params.has("bind") ? params.words("bind") : Params::Words();
  binds.insert(binds.end(), file.binds.begin(), file.binds.end());
  if (!binds.empty()) params.set("bind", binds);
  if (file.tile_block > 0) params.set("tile_block", file.tile_block);
  partial.op = adjudge::program::kRun;
  partial.params = params;
  if (file.dim) set_dim(partial, *file.dim);
  return {std::move(partial), file.shapes, file.ranges};
}

language::Binds binds_of(const Params& params) {
  return adjudge::program::settings_of(params, "bind");
}

/// Puts into the params what their kernel needs of the project.
language::Reading take_from_project(const KernelFile& file, Params& params, bool choose_types) {
  const std::string kernel = params.text("kernel");
  const language::Binds saved = adjudge::program::settings_of(params, "arguments");
  language::Reading reading =
      saved.empty() ? language::read_kernel(file.project, kernel, binds_of(params), choose_types)
                    : language::Reading(file.project, kernel, binds_of(params), saved);
  reading.store(params);
  if (saved.empty() && params.has("arguments") && file.on_note) {
    file.on_note(
        fmt::format("'{}' is judged with {}", kernel, fmt::join(params.words("arguments"), ", ")));
  }
  return reading;
}

/// Empty if the kernel has an error, which is told elsewhere.
std::optional<std::vector<Leaf>> leaves_of(const SourceFile& source, const std::string& kernel) {
  try {
    return reference::program::Program(source.shared_from_this(), kernel).leaves();
  } catch (const reference::program::RuledOut&) {
    return std::vector<Leaf>();
  } catch (const InputError&) {
    return std::nullopt;
  }
}

/// A misspelt name would otherwise be passed over in silence. `names` are binds that other files
/// use.
void check_names(const KernelFile& file, const std::vector<Params>& kernels,
                 std::set<std::string> names) {
  std::set<std::string> arguments;
  std::set<std::string> arrays;
  if (file.shapes.empty() && file.ranges.empty() && file.binds.empty()) return;
  for (const Params& params : kernels) {
    const std::string& kernel = params.text("kernel");
    const std::shared_ptr<const SourceFile> kept = reference::program::source_of(params);
    const SourceFile& source = *kept;
    syntax::Definitions definitions;
    for (const language::Kernel* each : source.definitions_of(kernel))
      definitions.insert(&each->definition());
    names.merge(names_behind(source.module(), definitions));
    const std::optional<std::vector<Leaf>> leaves = leaves_of(source, kernel);
    for (const Leaf& leaf : leaves.value_or(std::vector<Leaf>())) {
      arguments.insert({leaf.name, leaf.array});
      if (leaf.type.kind >= Type::Kind::array) arrays.insert(leaf.array);
    }
    for (const syntax::Parameter& parameter : source.find(kernel).definition().parameters) {
      if (!leaves) arguments.insert(parameter.name);
      if (!leaves) arrays.insert(parameter.name);
    }
  }
  const auto check = [](std::string_view option, const std::string& name,
                        const std::set<std::string>& known, std::string_view what) {
    if (known.contains(name)) return;
    throw InputError(fmt::format("{} names '{}', but the selected kernels {}: {}", option, name,
                                 what,
                                 known.empty() ? "none" : fmt::to_string(fmt::join(known, ", "))));
  };
  for (const auto& shape : file.shapes) check("--shape", shape.first, arrays, "have these arrays");
  for (const auto& range : file.ranges)
    check("--range", range.first, arguments, "have these arguments");
  for (const std::string& bind : file.binds)
    check("--bind", bind.substr(0, bind.find('=')), names, "take these names from host code");
}

/// Keeps track of the patterns that have matched nothing.
class Selection {
 public:
  explicit Selection(const std::vector<std::string>& patterns)
      : patterns_(patterns), unused_(patterns.begin(), patterns.end()) {}

  bool takes(const Property& property) {
    bool taken = patterns_.empty();
    if (offered_.empty() || offered_.back() != property.variant)
      offered_.push_back(property.variant);
    for (const std::string& pattern : patterns_) {
      if (!matches(pattern, property.id()) && !matches(pattern, property.variant) &&
          !property.variant.ends_with("." + pattern))
        continue;
      unused_.erase(pattern);
      taken = true;
    }
    return taken;
  }

  std::vector<Property> suites_for(const std::string& kernel) {
    std::vector<Property> suites = suites_of(kernel);
    std::erase_if(suites, [&](const Property& property) { return !takes(property); });
    return suites;
  }

  void require_all_used(std::string_view among) const {
    if (unused_.empty()) return;
    throw InputError(fmt::format("nothing matches '{}' among the kernels of {}: {}",
                                 fmt::join(unused_, "' or '"), among, fmt::join(offered_, ", ")));
  }

 private:
  const std::vector<std::string>& patterns_;
  std::set<std::string> unused_;
  KernelNames offered_;
};

[[noreturn]] void refuse_as_empty(const SourceFile& source) {
  throw InputError(fmt::format("{} has no function marked @wp.kernel", source.module().file));
}

std::vector<Property> strays_of(const SourceFile& source, Selection& selection) {
  const syntax::Module& module = source.module();
  const std::vector<syntax::StrayKernel> strays = source.strays();
  if (strays.empty() && source.kernels().empty()) refuse_as_empty(source);
  std::set<std::string> taken;
  for (const language::Kernel& kernel : source.kernels()) taken.insert(kernel.name);
  std::vector<Property> all;
  for (const syntax::StrayKernel& stray : strays) {
    std::string name = stray.name;
    while (!taken.insert(name).second) name += fmt::format("-{}", stray.span.line);
    std::vector<Property> suites = selection.suites_for(name);
    if (suites.empty()) continue;
    drop_suites(suites, {{lines_in(module, stray.span.line, stray.span.line),
                          stray.why + ", or accept this in a waiver"}});
    all.push_back(std::move(suites[0]));
  }
  return all;
}

std::string kernel_taking(const TensorMap& inputs, const SourceFile& source) {
  const KernelNames all = source.kernel_names();
  if (all.empty()) refuse_as_empty(source);
  if (all.size() == 1) return all[0];
  KernelNames fitting;
  for (const std::string& kernel : all) {
    const std::vector<Leaf> leaves = leaves_of(source, kernel).value_or(std::vector<Leaf>());
    const auto is_taken = [&](const auto& input) {
      return std::ranges::count(leaves, input.first, &Leaf::name) > 0;
    };
    if (std::ranges::all_of(inputs, is_taken)) fitting.push_back(kernel);
  }
  if (fitting.size() == 1) return fitting[0];
  throw InputError(fmt::format("the case needs the param 'kernel'; {} has: {}",
                               source.module().file, fmt::join(all, ", ")));
}

/// The first case of a kernel tells which lines none of them reached.
std::vector<Gap> gaps_of_case(const Case& c, const std::vector<Case>& all_if_first) {
  const auto program = reference::program::Program::of(c.params);
  std::vector<Gap> gaps;
  if (const std::string cause = reference::program::rehearse(c).undetermined; !cause.empty()) {
    gaps.push_back({"", fmt::format("the results of this launch are open: {}; give a case where "
                                    "they are not, or accept this in a waiver",
                                    cause)});
  }
  if (all_if_first.empty()) return gaps;
  std::ranges::move(unreached_lines(*program, trace_of(all_if_first), {},
                                    "no given case reached it with results that are not open; give "
                                    "another --case, leave --case out, or accept this in a waiver"),
                    std::back_inserter(gaps));
  return gaps;
}

}  // namespace

std::vector<Property> properties_of(const KernelFile& file,
                                    const std::vector<std::string>& patterns) {
  Given given = given_of(file, {});
  const auto source =
      std::make_shared<const SourceFile>(file.project, binds_of(given.partial.params));
  Selection selection(patterns);
  KernelNames kernels;
  std::vector<std::vector<Property>> suites;
  for (const std::string& kernel : source->kernel_names()) {
    std::vector<Property> chosen = selection.suites_for(kernel);
    if (chosen.empty()) continue;
    kernels.push_back(kernel);
    suites.push_back(std::move(chosen));
  }
  std::vector<Property> all = strays_of(*source, selection);
  selection.require_all_used(source->module().file);
  std::vector<Params> params(kernels.size(), given.partial.params);
  std::set<std::string> bound;
  for (size_t i = 0; i < kernels.size(); ++i) {
    params[i].set("kernel", kernels[i]);
    const language::Reading reading = take_from_project(file, params[i], true);
    for (const auto& bind : binds_of(params[i])) {
      if (reading.file()->was_asked_for(bind.first)) bound.insert(bind.first);
    }
  }
  check_names(file, params, bound);

  std::vector<std::string> errors;
  KernelNames sound;
  for (size_t i = 0; i < kernels.size(); ++i) {
    given.partial.params = std::move(params[i]);
    try {
      const std::string note = fill_suites(suites[i], given);
      if (!note.empty() && file.on_note) file.on_note(fmt::format("'{}': {}", kernels[i], note));
      std::ranges::move(suites[i], std::back_inserter(all));
      sound.push_back(kernels[i]);
    } catch (const InputError& error) {
      if (std::ranges::count(errors, error.what()) == 0) errors.emplace_back(error.what());
    }
  }
  if (errors.empty()) return all;
  if (!sound.empty()) {
    errors.push_back(
        fmt::format("note: to judge only the other kernels, name them: {}", fmt::join(sound, " ")));
  }
  throw InputError(fmt::to_string(fmt::join(errors, "\n")));
}

Case complete(const KernelFile& file, Case partial) {
  Given given = given_of(file, std::move(partial));
  Params& params = given.partial.params;
  if (!params.has("kernel"))
    params.set("kernel", kernel_taking(given.partial.inputs, *std::make_shared<SourceFile>(
                                                                 file.project, binds_of(params))));
  take_from_project(file, params, false);
  Case c;
  try {
    c = CaseMaker(given).plain().launch;
  } catch (const reference::program::Fault& mistake) {
    if (mistake.is_lack) throw CannotRun(mistake.what());
    throw;
  }
  c.seeds = given.partial.seeds;
  c.wants = given.partial.wants;
  c.initial_grads = given.partial.initial_grads;
  validate(c);
  return c;
}

std::vector<Property> select_cases(const KernelFile& file, std::vector<Property> properties,
                                   const std::vector<Case>& cases,
                                   const std::vector<std::string>& patterns) {
  Selection selection(patterns);
  std::map<syntax::Line, std::vector<size_t>> by_kernel;
  std::vector<Params> kernels;
  std::set<std::string> bound;
  for (size_t i = 0; i < cases.size(); ++i) {
    if (!selection.takes(properties.at(i))) continue;
    const auto program = reference::program::Program::of(cases[i].params);
    by_kernel[program->definition().span.place()].push_back(i);
    kernels.push_back(cases[i].params);
    for (const auto& bind : binds_of(cases[i].params)) {
      if (program->file().was_asked_for(bind.first)) bound.insert(bind.first);
    }
  }
  selection.require_all_used("the given cases");
  check_names(file, kernels, bound);

  std::vector<Property> selected;
  for (const auto& [definition, positions] : by_kernel) {
    std::vector<Case> all;
    for (const size_t i : positions) all.push_back(cases[i]);
    for (const size_t i : positions) {
      selected.push_back(std::move(properties[i]));
      selected.back().gaps = [c = cases[i], all = std::exchange(all, {})](const std::vector<Case>&,
                                                                          Direction direction) {
        return direction == Direction::forward ? gaps_of_case(c, all) : std::vector<Gap>();
      };
    }
  }
  return selected;
}

}  // namespace adjudge::properties::program
