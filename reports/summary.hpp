// Totals over records.
#pragma once

#include <array>
#include <vector>

#include "core/record.hpp"

namespace adjudge::reports {

struct Summary {
  std::array<int64_t, kVerdicts> verdicts{};
  int64_t cases = 0;
  Accuracy accuracy;

  Summary() = default;
  explicit Summary(const std::vector<Record>& records) {
    for (const Record& record : records) add(record);
  }

  void add(const Record& record) {
    ++verdicts.at(static_cast<size_t>(record.verdict));
    cases += record.cases;
    accuracy.merge(total_of(record.tensors));
  }
  int64_t count(Verdict verdict) const { return verdicts.at(static_cast<size_t>(verdict)); }
  int64_t failures() const { return count(Verdict::fail) + count(Verdict::crash); }
};

}  // namespace adjudge::reports
