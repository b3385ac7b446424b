// Looking at what a call throws.
#pragma once

#include <string>

#include "core/model/error.hpp"

namespace adjudge::testing {

/// The message of the `Error` that `action` throws. Any other exception passes through.
template <class Error = InputError, class Action>
std::string message_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

}  // namespace adjudge::testing
