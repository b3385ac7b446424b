// What a baseline keeps of a failure, so that it excuses that failure and no other.
#pragma once

#include <map>
#include <set>
#include <string>

#include "core/model/record.hpp"

namespace adjudge::reports {

struct KnownFailure {
  struct Size {
    double ratio = 0;
    double ulp = 0;
    int64_t elements = 0;
  };
  std::map<std::string, Size> wrong;  ///< By tensor: what is out of bounds.
  std::set<std::string> findings;     ///< The kinds that checkers found: "data race".

  bool empty() const { return wrong.empty() && findings.empty(); }
};

KnownFailure failure_in(const Record& record);

/// How `now` is another failure than `before`, or a much worse one; empty if it is neither.
std::string worsening(const KnownFailure& before, const KnownFailure& now);

}  // namespace adjudge::reports
