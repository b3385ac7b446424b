// One case, from running it to its verdict.
#pragma once

#include "core/model/implementation.hpp"
#include "properties/judge/judge.hpp"
#include "reference/reference.hpp"

namespace adjudge::properties {

/// Stands in for `reference::expect`, where a caller keeps what that gives.
using Expecter = reference::Reference;

/// Runs a validated case and judges it: by the checkers, by the reference, and by the laws that
/// every call must keep. Only InputError and CannotRun escape.
Judgement try_case(Implementation& implementation, const Capabilities& capabilities, Case c,
                   const Observer& observer = {}, const Expecter& expect = reference::expect);

/// Whether `other` fails as `first` does: in the same tensor, by the same kind of finding or crash,
/// and not grossly where `first` is slightly off, or the reverse. Nor may it bring in undefined
/// results, as zeroing part of a positive definite matrix would.
bool is_same_fault(const Judgement& first, const Judgement& other);

}  // namespace adjudge::properties
