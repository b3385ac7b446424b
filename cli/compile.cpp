// adjudge compile: the kernels of a Warp source file as CUDA or C++, with their adjoints.
#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/kernel_source.hpp"
#include "core/io/files.hpp"
#include "core/model/error.hpp"
#include "device/codegen/module.hpp"
#include "device/launch/kernel_library.hpp"

namespace adjudge::cli {
namespace {

struct CompileArguments {
  std::string file;
  std::string emit = "cuda";
  std::string out;
  bool include_headers = false;
  bool keep_going = false;
  KernelSource source;
};

ExitStatus compile_file(CompileArguments& arguments) {
  if (!arguments.out.empty()) require_apart(arguments.out, {arguments.file});
  const auto target = arguments.emit == "cuda" ? codegen::Target::cuda : codegen::Target::cpu;
  const auto [kernels, refused, mistaken, source] =
      arguments.source.compile(arguments.file, target);
  if (kernels.empty() && refused == 0)
    throw InputError(fmt::format("{} has no function with @wp.kernel", arguments.file));
  if (!kernels.empty() && (refused == 0 || arguments.keep_going)) {
    std::string text = codegen::write_module(kernels, target, codegen::Launching::by_user);
    const std::filesystem::path folder = device::default_kernels_folder();
    if (!arguments.include_headers)
      text =
          codegen::with_headers_inlined(text, target, {folder, folder.parent_path() / "include"});
    arguments.out.empty() ? fmt::print("{}", text) : write_file_atomically(arguments.out, text);
  }
  if (refused == 0) return kClean;
  throw InputError(
      fmt::format("{} of {} kernels did not compile", refused, refused + kernels.size()));
}

}  // namespace

Command compile_command() {
  const auto arguments = std::make_shared<CompileArguments>();
  std::vector<Option> options{
      {"file", &arguments->file, "A Python file with Warp kernels", "FILE.py", {}, true},
      {"--emit", &arguments->emit, "CUDA, or C++ for the CPU", "TARGET", {"cuda", "cpu"}},
      {"-o,--out", &arguments->out, "Write to this file, not to standard output", "FILE"},
      {"--include-headers", &arguments->include_headers,
       "#include the library from share/adjudge/kernels, and do not copy it in"},
      {"--keep-going", &arguments->keep_going,
       "Write the kernels that compile, even if others do not"}};
  for (Option& option : arguments->source.options()) options.push_back(std::move(option));
  return {.name = "compile",
          .summary = "Turn the kernels of a Warp source file into CUDA or C++, with their adjoints",
          .examples =
              "  adjudge compile model.py --emit cuda > model.cu\n"
              "  adjudge compile model.py --emit cpu --entry step -o step.hpp\n"
              "  adjudge compile factory.py --bind n=3 --bind dtype=wp.float64",
          .options = options,
          .run = [arguments] { return compile_file(*arguments); }};
}

}  // namespace adjudge::cli
