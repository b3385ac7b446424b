// adjudge lint: writes and loops that would corrupt the reverse pass, in kernels and on tapes.
#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/kernel_source.hpp"
#include "core/model/error.hpp"
#include "device/codegen/host_tapes.hpp"
#include "device/codegen/overwrites.hpp"
#include "device/codegen/warp_defects.hpp"

namespace adjudge::cli {
namespace {

struct LintArguments {
  std::string file;
  KernelSource source{.for_lint = true};
};

/// Each loop once, however many kernels call its function.
std::vector<std::string> loop_warnings(const codegen::Function& kernel, std::set<uint32_t>& told) {
  std::vector<std::string> warnings;
  for (const codegen::WarpDefect& defect : codegen::warp_defects(kernel)) {
    if (defect.kind != codegen::WarpDefect::Kind::loop || !told.insert(defect.span.begin).second)
      continue;
    warnings.push_back(
        kernel.module->diagnostic("warning", defect.span, defect.function->name, defect.message));
  }
  return warnings;
}

ExitStatus lint(const LintArguments& arguments) {
  const auto [kernels, refused] = arguments.source.compile(arguments.file, codegen::Target::cuda);
  size_t count = 0;
  const auto show = [&](const std::vector<std::string>& warnings) {
    for (const std::string& warning : warnings) fmt::print("{}\n", warning);
    count += warnings.size();
  };
  std::set<uint32_t> loops;
  for (const codegen::Kernel& kernel : kernels) {
    show(codegen::lint(*kernel.function));
    show(loop_warnings(*kernel.function, loops));
  }
  show(codegen::lint_host_tapes(kernels));
  if (refused > 0) {
    throw InputError(fmt::format("{} of {} kernels did not compile, and went unchecked", refused,
                                 refused + kernels.size()));
  }
  return count > 0 ? kFindings : kClean;
}

}  // namespace

Command lint_command() {
  const auto arguments = std::make_shared<LintArguments>();
  std::vector<Option> options = arguments->source.options();
  options.push_back(
      {"file", &arguments->file, "A Python file with Warp kernels", "FILE.py", {}, true});
  return {
      .name = "lint",
      .summary = "Find the overwritten arrays and dynamic loops that corrupt Warp's gradients",
      .examples =
          "  adjudge lint model.py                  every kernel, and the launches on each tape\n"
          "  adjudge lint factory.py --bind n=3",
      .options = options,
      .run = [arguments] { return lint(*arguments); }};
}

}  // namespace adjudge::cli
