#include "cli/kernel_source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cli/selection.hpp"
#include "core/io/files.hpp"
#include "core/model/error.hpp"

namespace adjudge::cli {

std::vector<Option> KernelSource::options() {
  return {{"--entry", &names, "Only this kernel, as NAME or FACTORY.NAME; may be repeated", "NAME"},
          {"--bind", &binds,
           "A Python value for a factory's argument or a constant, or a generic parameter's type",
           "NAME=VALUE"},
          {"--tile-block", &tile_block, "The threads that share tiles on a GPU; 256", "N"}};
}

CompiledFile KernelSource::compile(const std::string& file, codegen::Target target) const {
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
  codegen::Compiler compiler(read_file(file, syntax::kMaxSourceBytes), file, options);
  CompiledFile compiled;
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
      compiled.kernels.push_back(compiler.compile(*kernel));
    } catch (const InputError& error) {
      ++compiled.refused;
      if (errors.insert(error.what()).second) fmt::print(stderr, "{}{}\n", error.what(), guessed);
    }
  }
  if (compiled.refused > 0) return compiled;
  if (compiled.kernels.empty())
    throw InputError(fmt::format("{} has no function with @wp.kernel", file));
  compiler.require_binds_used();
  return compiled;
}

}  // namespace adjudge::cli
