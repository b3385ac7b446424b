#include "cli/kernel_source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cli/selection.hpp"
#include "core/language/project/reading.hpp"
#include "core/model/error.hpp"
#include "oracles/dependencies.hpp"

namespace adjudge::cli {

std::vector<Option> KernelSource::options() {
  return {{"--entry", &names, "Only this kernel, as NAME or FACTORY.NAME; may be repeated", "NAME"},
          {"--bind", &binds,
           "A Python value for a factory's argument or a constant, or a generic parameter's type",
           "NAME=VALUE"},
          {"--tile-block", &tile_block, "The threads that share tiles on a GPU; 256", "N"},
          {"--python", &python, "The interpreter or environment that has what the file imports",
           "PATH"}};
}

CompiledFile KernelSource::compile(const std::string& file, codegen::Target target) {
  if (tile_block < 1 || tile_block > 1024)
    throw InputError(fmt::format("--tile-block is {}; a block has 1 to 1024 threads", tile_block));
  codegen::Options options{
      .target = target, .block_size = static_cast<int>(tile_block), .unrolls_as_warp = for_lint};
  for (const std::string& bind : binds) {
    const auto [name, value] = setting_of("--bind", bind);
    options.binds[name] = value;
  }
  std::string guessed;
  if (for_lint) {
    options.guess_type = [&](const std::string& name, const codegen::Type& annotation) {
      codegen::Type type = example_of(annotation);
      guessed += fmt::format(
          "\nnote: '{0}' is generic, and was taken as {1}; give its type with --bind {0}=TYPE",
          name, type.name());
      return type;
    };
  }
  if (!dependencies) {
    dependencies = oracles::dependencies_in(
        python, [](const std::string& note) { fmt::print(stderr, "note: {}\n", note); });
  }
  const auto project = std::make_shared<language::Project>(file, *dependencies);
  for (const auto& [name, value] : options.binds) {
    if (!is_one_of_many && project->files_with(name).empty())
      throw InputError(fmt::format("--bind {0}={1}: {2} has no name '{0}'", name, value, file));
  }
  CompiledFile compiled{.source = std::make_shared<language::SourceFile>(project, options.binds)};
  codegen::Compiler compiler(compiled.source, options);
  bool is_guessing = false;
  const auto compile_one = [&](const language::Kernel& kernel) {
    if (!for_lint || kernel.state == language::Kernel::State::replaced)
      return compiler.compile(kernel);
    const language::Reading reading =
        language::read_kernel(project, kernel.name, options.binds, options.binds.empty());
    if (reading.arguments().empty()) return compiler.compile(kernel);
    is_guessing = true;
    return codegen::Compiler(reading.file(), options).compile(reading.kernel());
  };
  std::set<std::string> errors;  // A fault in a function comes up for each kernel that calls it.
  const language::SourceFile& source = compiler.file();
  std::vector<const language::Kernel*> chosen;
  for (const std::string& name : names) {
    if (std::ranges::count(chosen, &source.find(name)) == 0) chosen.push_back(&source.find(name));
  }
  if (names.empty()) {
    for (const syntax::StrayKernel& stray : source.strays()) {
      ++compiled.refused;
      fmt::print(stderr, "{}\n", source.module().diagnostic("error", stray.span, "", stray.why));
    }
    for (const language::Kernel& kernel : source.kernels()) {
      const bool is_replaced = kernel.state == language::Kernel::State::replaced;
      if (&kernel == &source.find(kernel.name) || (is_replaced && for_lint)) {
        chosen.push_back(&kernel);
      } else if (is_replaced) {
        fmt::print(stderr, "note: {}@{} is left out: a later kernel has its name\n", kernel.name,
                   kernel.definition().span.line);
      }
    }
  }
  for (const language::Kernel* kernel : chosen) {
    guessed.clear();
    try {
      compiled.kernels.push_back(compile_one(*kernel));
    } catch (const InputError& error) {
      const auto* refusal = dynamic_cast<const language::Refusal*>(&error);
      if (refusal == nullptr || !refusal->is_lack) ++compiled.mistaken;
      ++compiled.refused;
      if (errors.insert(error.what()).second) fmt::print(stderr, "{}{}\n", error.what(), guessed);
    }
  }
  if (compiled.refused == 0 && !is_one_of_many && !is_guessing) compiler.require_binds_used();
  return compiled;
}

}  // namespace adjudge::cli
