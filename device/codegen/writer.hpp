// Writes one function as C++.
#pragma once

#include <string>

#include "device/codegen/reversal.hpp"
#include "device/codegen/spelling.hpp"

namespace adjudge::codegen {

/// How code is tied to the lines that it comes from.
enum class Citing : uint8_t { comments, directives };

struct Written {
  std::string text;
  std::vector<std::pair<const Function*, Pass>> callees;
};

Written write(const Function& function, Pass pass, Reversals& reversals, Citing citing);

}  // namespace adjudge::codegen
