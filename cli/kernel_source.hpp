// Compiling the kernels of a Python source file, which `compile` and `lint` share.
#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"
#include "device/codegen/compiler.hpp"

namespace adjudge::cli {

struct CompiledFile {
  std::vector<codegen::Kernel> kernels;
  size_t refused = 0;
};

struct KernelSource {
  std::vector<std::string> names;  ///< Empty for all kernels.
  std::vector<std::string> binds;
  uint64_t tile_block = 256;
  /// Guesses the types of generic parameters that no bind names, and keeps Warp's loops.
  bool for_lint = false;

  std::vector<Option> options();
  /// Prints a diagnostic for each kernel that it refuses. Throws InputError for a file that cannot
  /// be read or parsed, or that has no kernel.
  CompiledFile compile(const std::string& file, codegen::Target target) const;
};

}  // namespace adjudge::cli
