// Writes kernels, and all that they call, as one translation unit.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "device/codegen/compiler.hpp"

namespace adjudge::codegen {

/// Who launches a module's kernels.
enum class Launching : uint8_t {
  /// adjudge does, and its findings should name the lines of the Python source.
  internal,
  /// A user's program does, through an object that the module defines for each kernel.
  by_user,
};

/// The kernels come from one Compiler for this target. The text includes only the headers of the
/// kernels folder that it needs.
std::string write_module(const std::vector<Kernel>& kernels, Target target, Launching launching);

/// A module with each header that is found in `folders` in place of its first #include, less the
/// parts that are for the other target.
std::string with_headers_inlined(const std::string& module, Target target,
                                 const std::vector<std::filesystem::path>& folders);

}  // namespace adjudge::codegen
