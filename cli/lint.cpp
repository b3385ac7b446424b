// adjudge lint: writes and loops that would corrupt the reverse pass, in kernels and on tapes.
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "cli/commands.hpp"
#include "cli/kernel_source.hpp"
#include "core/io/files.hpp"
#include "core/language/host.hpp"
#include "core/language/syntax/walk.hpp"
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

/// The Python files in a folder and below it that may have a kernel or a tape.
std::vector<std::string> files_to_lint(const std::filesystem::path& folder) {
  namespace fs = std::filesystem;
  std::vector<std::string> files;
  fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied);
  for (; entry != end(entry); ++entry) {
    const fs::path& path = entry->path();
    // An environment holds other people's packages.
    if (path.filename().string().starts_with('.') || !start_of_file(path / "pyvenv.cfg", 1).empty())
      entry.disable_recursion_pending();
    const std::string text =
        path.extension() == ".py" && entry->is_regular_file() ? read_file(path) : "";
    if (text.find("ernel") != std::string::npos || text.find("Tape") != std::string::npos)
      files.push_back(path.lexically_normal());
  }
  std::ranges::sort(files);
  return files;
}

class Linter {
 public:
  explicit Linter(KernelSource& source) : source_(source) {}

  void lint_file(const std::string& file) {
    const CompiledFile compiled = source_.compile(file, codegen::Target::cuda);
    read += compiled.kernels.size();
    refused += compiled.refused;
    mistaken += compiled.mistaken;
    for (const codegen::Kernel& kernel : compiled.kernels) {
      show(codegen::lint(*kernel.function));
      show_loops(*kernel.function);
    }
    show(codegen::lint_host_tapes(compiled.source->module(), [&](const syntax::Expression& named) {
      return launched(compiled, named);
    }));
  }

  size_t read = 0;
  size_t refused = 0;
  size_t mistaken = 0;
  size_t warnings = 0;

 private:
  void show(const std::vector<std::string>& found) {
    for (const std::string& warning : found) fmt::print("{}\n", warning);
    warnings += found.size();
  }

  /// Each loop once, however many kernels call its function.
  void show_loops(const codegen::Function& kernel) {
    for (const codegen::WarpDefect& defect : codegen::warp_defects(kernel)) {
      if (defect.kind != codegen::WarpDefect::Kind::loop ||
          !loops_.emplace(defect.span.path.text(), defect.span.begin).second)
        continue;
      show({defect.function->module->diagnostic("warning", defect.span, defect.function->name,
                                                defect.message)});
    }
  }

  /// By its name, or by a call of its factory.
  static const codegen::Kernel* named_in(const CompiledFile& file, const std::string& name) {
    const codegen::Kernel* found = nullptr;
    for (const codegen::Kernel& kernel : file.kernels) {
      if (kernel.function->name == name || kernel.function->name.starts_with(name + "."))
        found = &kernel;
    }
    return found;
  }

  const codegen::Kernel* launched(const CompiledFile& file, const syntax::Expression& kernel) {
    const syntax::Expression& named =
        kernel.kind == syntax::Expression::Kind::call ? kernel.operands[0] : kernel;
    if (const codegen::Kernel* own = named_in(file, syntax::dotted_name(named))) return own;
    try {
      language::Host& host = file.source->host();
      const language::Object function = host.evaluate_path(named, {host.globals()});
      if (!function.is(language::Kind::function)) return nullptr;
      const auto [definition, scope] = function.overloads.back();
      std::string name = scope->function != nullptr ? scope->function->text + "." + definition->text
                                                    : definition->text;
      for (const syntax::Statement& inner : definition->body) {
        if (syntax::decorator_named(inner, "kernel") != nullptr)
          name = definition->text + "." + inner.text;
      }
      if (scope->file == &file.source->module()) return named_in(file, name);
      const auto [other, is_new] = imported_.try_emplace({scope->file->file, name});
      if (is_new) {
        KernelSource one = source_;
        one.names = {name};
        one.is_one_of_many = true;
        other->second = one.compile(scope->file->file, codegen::Target::cuda);
        // In a package it has its own turn.
        if (!source_.is_one_of_many) read += other->second.kernels.size();
        if (!source_.is_one_of_many) refused += other->second.refused;
      }
      return named_in(other->second, name);
    } catch (const InputError&) {
      return nullptr;  // Only the host code knows which kernel it is.
    }
  }

  KernelSource& source_;
  std::set<std::pair<std::string_view, uint32_t>> loops_;
  std::map<std::pair<std::string, std::string>, CompiledFile> imported_;
};

ExitStatus lint(LintArguments& arguments) {
  Linter linter(arguments.source);
  arguments.source.is_one_of_many = std::filesystem::is_directory(arguments.file);
  if (!arguments.source.is_one_of_many) {
    linter.lint_file(arguments.file);
  } else if (!arguments.source.names.empty()) {
    throw InputError("--entry needs one file, not a folder");
  } else {
    for (const std::string& file : files_to_lint(arguments.file)) {
      try {
        linter.lint_file(file);
      } catch (const InputError& error) {
        fmt::print(stderr, "{}\n", error.what());
        ++linter.refused;
        ++linter.mistaken;
      }
    }
  }
  if (linter.read + linter.refused == 0)
    throw InputError(fmt::format("{} has no function with @wp.kernel", arguments.file));
  if (linter.refused > 0) {
    fmt::print(stderr, "{} of {} kernels did not compile, and went unchecked\n", linter.refused,
               linter.refused + linter.read);
  }
  if (linter.warnings > 0) return kFindings;
  return linter.mistaken > 0 ? kBadInput : linter.refused > 0 ? kCouldNotRun : kClean;
}

}  // namespace

Command lint_command() {
  const auto arguments = std::make_shared<LintArguments>();
  std::vector<Option> options = arguments->source.options();
  options.push_back({"file",
                     &arguments->file,
                     "A Python file with Warp kernels, or a folder of them",
                     "PATH",
                     {},
                     true});
  return {
      .name = "lint",
      .summary = "Find the overwritten arrays and dynamic loops that corrupt Warp's gradients",
      .examples =
          "  adjudge lint model.py                  every kernel, and the launches on each tape\n"
          "  adjudge lint my_package                every file in it\n"
          "  adjudge lint factory.py --bind n=3",
      .options = options,
      .run = [arguments] { return lint(*arguments); }};
}

}  // namespace adjudge::cli
