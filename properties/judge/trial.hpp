// One case, from running it to its verdict.
#pragma once

#include "core/model/implementation.hpp"
#include "properties/judge/judge.hpp"

namespace adjudge::properties {

/// Runs a validated case and judges it: by the checkers, by the reference, and by the laws that
/// every call must keep. Only InputError and CannotRun escape.
Judgement try_case(Implementation& implementation, const Capabilities& capabilities, Case c);

}  // namespace adjudge::properties
