#include "cli/kernel_source.hpp"

#include <fmt/format.h>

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
          name, name_of(type));
      return type;
    };
  }
  codegen::Compiler compiler(read_file(file, syntax::kMaxSourceBytes), file, options);
  CompiledFile compiled;
  std::set<std::string> errors;  // A fault in a function comes up for each kernel that calls it.
  std::vector<std::string> chosen = names.empty() ? compiler.kernel_names() : names;
  if (names.empty()) {
    for (const std::string& stray : compiler.strays()) {
      ++compiled.refused;
      fmt::print(stderr, "{}\n", stray);
    }
    for (const std::string& name : compiler.replaced_names()) {
      if (for_lint) chosen.push_back(name);
      if (!for_lint)
        fmt::print(stderr, "note: {} is left out: a later kernel has its name\n", name);
    }
  }
  std::set<uint32_t> done;
  for (const std::string& name : chosen) {
    guessed.clear();
    try {
      codegen::Kernel kernel = compiler.compile(name);
      if (done.insert(kernel.function->span.begin).second)
        compiled.kernels.push_back(std::move(kernel));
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
