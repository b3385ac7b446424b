// Writes one function as C++.
#pragma once

#include <string>

#include "device/codegen/listing.hpp"
#include "device/codegen/reversal.hpp"
#include "device/codegen/spelling.hpp"

namespace adjudge::codegen {

struct Written {
  std::string text;
  std::vector<std::pair<const Function*, Pass>> callees;
};

Written write(const Function& function, Pass pass, Reversals& reversals, Citing citing);

}  // namespace adjudge::codegen
