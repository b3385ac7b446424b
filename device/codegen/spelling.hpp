// How names and text of the user's are written in C++.
#pragma once

#include <string>

#include "device/codegen/ir.hpp"

namespace adjudge::codegen {

enum class Pass : uint8_t {
  forward,
  replay,   ///< Forward, without effects.
  reverse,  ///< Takes the adjoints of the parameters, to add to, and then those of the results.
};

/// The C++ name of a pass. A function without effects is its own replay.
std::string symbol_of(const Function& function, Pass pass);
std::string variable_of(const Function& function, ValueId value);

/// Text that is safe after `//`: one line of printable ASCII that cannot continue on the next.
std::string as_comment(std::string_view text);
/// A C++ string literal. It has no `$`, so it may stand in a Rule.
std::string as_literal(std::string_view text);

}  // namespace adjudge::codegen
