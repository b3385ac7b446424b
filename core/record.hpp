// What a run found. Every report is made from these.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/implementation.hpp"

namespace adjudge {

enum class Verdict : uint8_t { pass, convention, unconstrained, unsupported, waived, fail, crash };
inline constexpr int kVerdicts = 7;

std::string_view name_of(Verdict verdict);
inline bool fails_gate(Verdict verdict) { return verdict >= Verdict::fail; }

/// How close some results came. A complex element counts as two.
struct Accuracy {
  int64_t elements = 0;
  int64_t vacuous = 0;   ///< Of `elements`: open, or with a bound above the value.
  double max_ulp = 0;    ///< Over those that are not vacuous.
  double max_ratio = 0;  ///< Error over bound; 1 or less passes.

  void merge(const Accuracy& other);
  bool operator==(const Accuracy&) const = default;
};
/// By result: "out", "d coords".
using Accuracies = std::map<std::string, Accuracy>;
Accuracy total_of(const Accuracies& accuracies);

/// Why a verdict is not `pass`.
struct Diagnostic {
  std::string where;               ///< "d coords[0,0]"; may be empty.
  std::vector<std::string> lines;  ///< What, and how far.
  bool operator==(const Diagnostic&) const = default;
};

/// One id in one direction.
struct Record {
  std::string id;
  std::string op;
  Direction direction = Direction::forward;
  Verdict verdict = Verdict::unsupported;
  int64_t cases = 0;  ///< Those that ran.
  Accuracies tensors;
  Diagnostic diagnostic;
  std::string counterexample;  ///< On failure: a case file, relative to the output folder.
  bool operator==(const Record&) const = default;
};

struct Run {
  Description implementation;
  uint64_t seed = 0;
  std::string tier;
  std::vector<Record> records;
};

}  // namespace adjudge
