#include "cli/kernel_source.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/error.hpp"
#include "core/files.hpp"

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
  codegen::Options options{.target = target, .block_size = static_cast<int>(tile_block)};
  for (const std::string& bind : binds) {
    const size_t equals = bind.find('=');
    if (equals == 0 || equals == std::string::npos || equals + 1 == bind.size())
      throw InputError(fmt::format("--bind is '{}'; expected NAME=VALUE", bind));
    options.binds[bind.substr(0, equals)] = bind.substr(equals + 1);
  }
  std::string guessed;
  if (guesses_types) {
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
  for (const std::string& name : names.empty() ? compiler.kernel_names() : names) {
    guessed.clear();
    try {
      codegen::Kernel kernel = compiler.compile(name);
      const auto is_same = [&](const codegen::Kernel& other) {
        return other.function->name == kernel.function->name;
      };
      if (std::ranges::none_of(compiled.kernels, is_same))
        compiled.kernels.push_back(std::move(kernel));
    } catch (const InputError& error) {
      ++compiled.refused;
      if (errors.insert(error.what()).second) fmt::print(stderr, "{}{}\n", error.what(), guessed);
    }
  }
  return compiled;
}

}  // namespace adjudge::cli
