#include "properties/program/kernel_file.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/op.hpp"
#include "core/ops/program/options.hpp"
#include "core/pattern.hpp"
#include "properties/program/case_maker.hpp"

namespace adjudge::properties::program {
namespace {

using reference::program::Program;

/// Two of each kind of data.
constexpr int kTypicalCases = 8;

/// The file's source and the user's choices, put over those of `partial`.
Given given_of(const KernelFile& file, Case partial) {
  Params params{{"source", read_file(file.path, syntax::kMaxSourceBytes)},
                {"name", file.path.string()}};
  for (const auto& [name, value] : partial.params.all()) {
    if (!params.has(name) && name != "file") params.set(name, value);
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

std::unique_ptr<Program> program_of(const Given& given) {
  const Params& params = given.partial.params;
  auto program = std::make_unique<Program>(params.text("source"), params.text("name"),
                                           adjudge::program::settings_of(params, "bind"));
  if (program->kernels().empty()) {
    throw InputError(fmt::format("{} has no function marked @wp.kernel", params.text("name")));
  }
  return program;
}

/// The names by which the kernel's arguments may be given; none if it has an error.
std::set<std::string> arguments_of(Program& program, const std::string& kernel) {
  std::set<std::string> names;
  try {
    program.select(kernel);
    for (const Leaf& leaf : program.leaves()) names.insert({leaf.name, leaf.array});
  } catch (const InputError&) {
    names.clear();
  }
  return names;
}

/// A misspelt name would otherwise be passed over in silence.
void check_names(const KernelFile& file, Program& program) {
  std::set<std::string> known;
  for (const std::string& kernel : program.kernels()) known.merge(arguments_of(program, kernel));
  const auto check = [&](std::string_view option, const auto& settings) {
    for (const auto& setting : settings) {
      if (known.empty() || known.contains(setting.first)) continue;
      throw InputError(fmt::format("{} names '{}', but the kernels' arguments are: {}", option,
                                   setting.first, fmt::join(known, ", ")));
    }
  };
  check("--shape", file.shapes);
  check("--range", file.ranges);
  for (const std::string& bind : file.binds) {
    const std::string name = bind.substr(0, bind.find('='));
    if (program.module().source.find(name) != std::string::npos) continue;
    throw InputError(
        fmt::format("--bind names '{}', which {} does not have", name, file.path.string()));
  }
}

bool selects(const std::vector<std::string>& patterns, const Property& property) {
  return patterns.empty() || std::ranges::any_of(patterns, [&](const std::string& pattern) {
           return matches(pattern, property.id()) || matches(pattern, property.variant) ||
                  property.variant.ends_with("." + pattern);
         });
}

std::vector<Property> properties_of(const KernelFile& file, Given given, const std::string& kernel,
                                    const std::vector<std::string>& patterns) {
  const std::string op(adjudge::program::kRun);
  std::vector<Property> properties{
      {.op = op, .variant = kernel, .suite = "random", .name = "typical", .cases = kTypicalCases},
      {.op = op,
       .variant = kernel,
       .suite = "laws",
       .name = "at-once",
       .cases = 2,
       .needs = {.buffers = true}}};
  std::erase_if(properties, [&](const Property& one) { return !selects(patterns, one); });
  if (properties.empty()) return {};

  given.partial.params.set("kernel", kernel);
  const auto maker = std::make_shared<const CaseMaker>(std::move(given));
  const auto note = [&](const std::string& text) {
    if (file.on_note) file.on_note(fmt::format("'{}': {}", kernel, text));
  };
  std::ranges::for_each(maker->notes(), note);
  if (maker->plain().launch.params.words("outputs").empty()) {
    note(
        "it wrote to no array on any generated inputs, so it is not judged; give --range or "
        "--case");
    return {};
  }
  for (Property& property : properties) {
    property.adjoint = maker->has_adjoint();
    property.generate = [maker, laws = property.suite == "laws"](Draw& draw) {
      return laws ? maker->awkward(draw) : maker->typical(draw);
    };
  }
  return properties;
}

std::string kernel_taking(const TensorMap& inputs, Program& program) {
  const std::vector<std::string> all = program.kernels();
  if (all.size() == 1) return all[0];
  std::vector<std::string> fitting;
  for (const std::string& kernel : all) {
    const std::set<std::string> names = arguments_of(program, kernel);
    const auto is_taken = [&](const auto& input) { return names.contains(input.first); };
    if (std::ranges::all_of(inputs, is_taken)) fitting.push_back(kernel);
  }
  if (fitting.size() == 1) return fitting[0];
  throw InputError(fmt::format("the case needs the param 'kernel'; {} has: {}",
                               program.module().file, fmt::join(all, ", ")));
}

}  // namespace

std::vector<Property> properties_of(const KernelFile& file,
                                    const std::vector<std::string>& patterns) {
  const Given given = given_of(file, {});
  const std::unique_ptr<Program> program = program_of(given);
  check_names(file, *program);
  const std::vector<std::string> kernels = program->kernels();
  std::vector<Property> all;
  std::vector<std::string> errors;
  for (const std::string& kernel : kernels) {
    try {
      std::ranges::move(properties_of(file, given, kernel, patterns), std::back_inserter(all));
    } catch (const InputError& error) {
      if (std::ranges::count(errors, error.what()) == 0) errors.emplace_back(error.what());
    }
  }
  if (!errors.empty() && !all.empty()) {
    std::set<std::string> sound;
    for (const Property& property : all) sound.insert(property.variant);
    errors.push_back(
        fmt::format("note: to judge only the other kernels, name them: {}", fmt::join(sound, " ")));
  }
  if (!errors.empty()) throw InputError(fmt::format("{}", fmt::join(errors, "\n")));
  if (all.empty()) {
    throw CannotRun(fmt::format("nothing is left to judge of the kernels of {}: {}",
                                file.path.string(), fmt::join(kernels, ", ")));
  }
  return all;
}

Case complete(const KernelFile& file, Case partial) {
  Given given = given_of(file, std::move(partial));
  const std::unique_ptr<Program> program = program_of(given);
  check_names(file, *program);
  Params& params = given.partial.params;
  if (!params.has("kernel")) params.set("kernel", kernel_taking(given.partial.inputs, *program));
  Case c = CaseMaker(given).plain().launch;
  c.seeds = given.partial.seeds;
  c.wants = given.partial.wants;
  c.initial_grads = given.partial.initial_grads;
  validate(c);
  return c;
}

}  // namespace adjudge::properties::program
