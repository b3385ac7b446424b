// Compiling the kernels of a Python source file, which `compile` and `lint` share.
#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"
#include "core/language/project/project.hpp"
#include "device/codegen/compiler.hpp"

namespace adjudge::cli {

struct CompiledFile {
  std::vector<codegen::Kernel> kernels;
  size_t refused = 0;
  size_t mistaken = 0;  ///< Those of the refused that are wrong, and not just beyond adjudge.
  std::shared_ptr<const language::SourceFile> source;
};

struct KernelSource {
  std::vector<std::string> names;  ///< Empty for all kernels.
  std::vector<std::string> binds;
  uint64_t tile_block = 256;
  std::string python;
  bool is_one_of_many = false;  ///< So a bind may be meant for another file.
  /// Guesses the types of generic parameters that no bind names, and keeps Warp's loops.
  bool for_lint = false;

  std::vector<Option> options();
  /// Prints a diagnostic for each kernel that it refuses. Throws InputError for a file that cannot
  /// be read or parsed.
  CompiledFile compile(const std::string& file, codegen::Target target);

  std::optional<language::Dependencies> dependencies;  ///< Shared by the files.
};

}  // namespace adjudge::cli
