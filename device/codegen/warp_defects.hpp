// Where a kernel meets a known defect of Warp's reverse pass. See docs/warp.md.
#pragma once

#include <string>
#include <vector>

#include "device/codegen/ir.hpp"

namespace adjudge::codegen {

struct WarpDefect {
  enum class Kind : uint8_t { loop, component_added, component_overwritten, draw };
  Kind kind;
  const Function* function;
  syntax::Span span;  ///< Of the statement.
  std::string message;
};

/// In the order of the file. The kernel must have been compiled with Options::unrolls_as_warp.
std::vector<WarpDefect> warp_defects(const Function& kernel);

}  // namespace adjudge::codegen
