// The values of number and string tokens. Only the parser uses this.
#pragma once

#include "core/language/syntax/tokens.hpp"

namespace adjudge::syntax {

Expression take_number(Cursor& cursor);
/// Takes all the strings that stand side by side.
Expression take_strings(Cursor& cursor);

}  // namespace adjudge::syntax
