// A Python program's call site is in the interpreter's frames, not in those of the stack.
#pragma once

#include <string>

namespace adjudge::substitutes {

/// "launch.py:12", or empty if this thread runs no Python. It takes the interpreter's lock, so the
/// caller must not hold ours.
std::string python_line();

}  // namespace adjudge::substitutes
