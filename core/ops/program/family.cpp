#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "core/io/files.hpp"
#include "core/language/syntax/tree.hpp"
#include "core/model/error.hpp"
#include "core/ops/op.hpp"
#include "core/ops/program/options.hpp"

namespace adjudge::program {
namespace {

using syntax::Statement;

constexpr int64_t kMaxExtent = int64_t{1} << 31;
constexpr double kMaxTasks = 0x1p62;

const Statement* find_function(const std::vector<Statement>& body, std::string_view name) {
  for (const Statement& statement : body) {
    if (statement.kind == Statement::Kind::function && statement.text == name) return &statement;
    for (const auto* block : {&statement.body, &statement.otherwise}) {
      if (const Statement* found = find_function(*block, name)) return found;
    }
  }
  return nullptr;
}

bool mentions_array(const syntax::Expression& annotation) {
  return annotation.text.starts_with("array") ||
         std::ranges::any_of(annotation.operands, mentions_array);
}

bool is_array(const syntax::Expression& annotation, const syntax::Module& module) {
  const auto is_alias = [&](const Statement& top) {
    return top.kind == Statement::Kind::assign && top.targets[0].text == annotation.text &&
           mentions_array(*top.value);
  };
  return mentions_array(annotation) || (annotation.kind == syntax::Expression::Kind::name &&
                                        std::ranges::any_of(module.body, is_alias));
}

/// The inputs whose parameters are spelled as arrays. It is only a default, so nothing is
/// evaluated.
Params::Words plain_arrays(const Case& c) {
  const syntax::Module module = syntax::parse(c.params.text("source"), c.params.text("name"));
  const std::string& kernel = c.params.text("kernel");
  const Statement* function = find_function(module.body, kernel.substr(kernel.rfind('.') + 1));
  if (function == nullptr) {
    throw InputError(fmt::format("{} defines no kernel '{}'", module.file, kernel));
  }
  Params::Words names;
  for (const syntax::Parameter& parameter : function->parameters) {
    if (!parameter.annotation || !is_array(*parameter.annotation, module)) continue;
    for (const auto& [name, tensor] : c.inputs) {
      if (name == parameter.name || name.starts_with(parameter.name + ".")) names.push_back(name);
    }
  }
  return names;
}

/// The source moves into the case, so that a saved failure replays after the file has changed.
void load_source(Case& c) {
  if (c.params.has("source")) throw InputError("give the param 'source' or 'file', not both");
  const std::filesystem::path file = c.params.text("file");
  Params loaded{{"source", read_file(file, syntax::kMaxSourceBytes)},
                {"name", file.filename().string()},
                {"built_in", false}};
  for (const auto& [name, value] : c.params.all()) {
    if (name != "file") loaded.set(name, value);
  }
  c.params = loaded;
}

void normalize(Case& c) {
  if (c.params.has("file")) load_source(c);
  if (!c.params.has("source")) throw InputError("program.run needs the param 'source' or 'file'");
  if (!c.params.has("name")) c.params.set("name", std::string("program.py"));
  if (c.params.has("outputs") && c.params.has("differentiable")) return;
  Params::Words arrays = plain_arrays(c);
  if (!c.params.has("outputs")) c.params.set("outputs", arrays);
  std::erase_if(arrays, [&](const std::string& name) { return is_integer(c.input(name).dtype()); });
  if (!c.params.has("differentiable")) c.params.set("differentiable", arrays);
}

void check_launch(const Options& options, const LaunchOptions& launch) {
  double tasks = options.is_plain_launch ? 1 : std::max(options.tile_block, 1);
  for (const int64_t extent : options.dim) tasks *= static_cast<double>(extent);
  if (std::ranges::max(options.dim) > kMaxExtent || tasks > kMaxTasks) {
    throw InputError(fmt::format(
        "param 'dim' is {}, but wp.tid() gives int32 coordinates: an extent may be at most 2^31, "
        "and their product 2^62",
        to_string(options.dim)));
  }
  if (!launch.windows.empty() && launch.windows.back().end > options.points()) {
    throw InputError("launch.windows reach past the launch");
  }
}

Signature signature(const Case& c) {
  const Options options = options_of(c);
  check_launch(options, c.launch);
  check_objects(c, options.objects);
  const auto type_of = [&](const std::string& name, std::string_view param) -> TensorType {
    if (!c.has_input(name)) {
      throw InputError(fmt::format("param '{}' names '{}', which is not an input", param, name));
    }
    return {c.input(name).dtype(), c.input(name).shape()};
  };
  Signature signature;
  for (const std::string& name : options.outputs) {
    signature.outputs[name] = type_of(name, "outputs");
    if (c.initial_grads.contains(name)) {
      throw InputError(fmt::format(
          "'initial_grads' names the output '{}', whose gradient starts as its seed", name));
    }
  }
  for (const std::string& name : options.differentiable) {
    signature.grads[name] = type_of(name, "differentiable");
    require_dtype(c, name, {DType::f16, DType::bf16, DType::f32, DType::f64});
  }
  for (const auto& sampler : options.samplers) type_of(sampler.first, "samplers");
  for (const auto& seed : c.seeds.value_or(TensorMap{})) {
    if (options.is_output(seed.first) && !signature.grads.contains(seed.first)) {
      throw InputError(fmt::format("'{}' has a seed, but is not differentiable", seed.first));
    }
  }
  return signature;
}

}  // namespace

void add_ops(std::vector<Op>& ops) {
  ops.push_back({
      .name = std::string(kRun),
      .summary = "Launches a kernel that is written in Warp's subset of Python",
      .params = {{.name = "source", .optional = true},
                 {.name = "file", .optional = true, .is_path = true},
                 {.name = "name", .optional = true},
                 {.name = "module", .optional = true},
                 {.name = "modules", .optional = true},
                 {.name = "files", .optional = true},
                 {.name = "constants", .optional = true},
                 {.name = "arguments", .optional = true},
                 {.name = "built_in", .optional = true},
                 {.name = "kernel"},
                 {.name = "line", .optional = true},
                 {.name = "dim"},
                 {.name = "tile_block", .optional = true},
                 {.name = "plain_launch", .optional = true},
                 {.name = "bind", .optional = true},
                 {.name = "outputs", .optional = true},
                 {.name = "differentiable", .optional = true},
                 {.name = "objects", .optional = true},
                 {.name = "ids", .optional = true},
                 {.name = "roots", .optional = true},
                 {.name = "aliases", .optional = true},
                 {.name = "samplers", .optional = true}},
      .inputs = {{"*", "each of the kernel's arguments, by its name", true, true}},
      .outputs = {{"*", "each array in 'outputs', after the launch", true, true}},
      .normalize = normalize,
      .signature = signature,
      .variant_name = [](const Case& c) { return c.params.text("kernel"); },
  });
}

}  // namespace adjudge::program
