// The overwrite analysis across launches, for the tapes that a file's host code records.
#pragma once

#include <string>
#include <vector>

#include "device/codegen/compiler.hpp"

namespace adjudge::codegen {

/// The kernel that a launch names; null if that is not known. It must outlive the analysis.
using KernelFinder = std::function<const Kernel*(const syntax::Expression&)>;

/// Follows `wp.launch` within `with tape:`, through loops, branches, assignments and calls of the
/// file's own functions. Nothing is run, so two arrays are the same only if their names show it.
std::vector<std::string> lint_host_tapes(const syntax::Module& module, const KernelFinder& find);

}  // namespace adjudge::codegen
