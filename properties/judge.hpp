// Holds results against what the reference expects. It knows no op.
#pragma once

#include "core/record.hpp"
#include "reference/expected.hpp"

namespace adjudge::properties {

struct Judgement {
  Verdict verdict = Verdict::pass;
  Accuracies tensors;
  Diagnostic diagnostic;  ///< Of the worst element, unless the verdict is `pass`.
  bool deterministic = false;
};

/// `poisoned` says that outputs started as poison, so that any left over was never written.
Judgement judge(reference::Expected expected, const Outputs& got, bool poisoned = false);

}  // namespace adjudge::properties
