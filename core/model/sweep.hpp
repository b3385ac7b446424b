// What `adjudge accuracy` found. docs/accuracy.md defines the figures.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/model/implementation.hpp"

namespace adjudge {

/// The element with the largest error in ULP.
struct WorstInput {
  std::string id;
  std::string where;  ///< "d coords[3,0]"
  double got = 0;
  double expected = 0;
  double bound_ulp = 0;  ///< Its bound. A large one shows that its value comes of cancellation.
  std::string file;      ///< Its case, relative to the output folder.
};

/// One result of one variant, from one implementation.
struct SweepRow {
  std::string op;
  std::string variant;  ///< Empty in a row for all of the op's variants of one precision.
  std::string result;   ///< "out", "d coords"
  size_t implementation = 0;
  std::string dtype;    ///< The type whose ULP are counted.
  std::string profile;  ///< As JSON.

  int64_t elements = 0;
  int64_t vacuous = 0;
  int64_t trivial = 0;   ///< Exactly 0 or not finite: nothing was rounded to get them.
  double max_ratio = 0;  ///< Over all elements.

  // These are over the measured elements.
  double max_ulp = 0;
  double mean_ulp = 0;
  double median_ulp = 0;
  double p99_ulp = 0;
  /// Means of the signed errors up to the 99th percentile, positive away from zero and upward.
  double bias_ulp = 0;
  double upward_bias_ulp = 0;
  double bias_standard_error = 0;
  WorstInput worst;

  int64_t measured() const { return elements - vacuous - trivial; }
};

/// One implementation's part. Each direction of a case is one run.
struct SweepEntrant {
  Description description;
  std::vector<std::string> replay_flags;
  int64_t runs = 0;         ///< Those that it did not decline.
  int64_t unsupported = 0;  ///< Those that it did.
  int64_t failed = 0;       ///< Of `runs`: out of bounds, or crashed.
  std::string not_judged;   ///< Why the first of `unsupported` that nobody declined did not run.
  std::string first_failure;
  std::string first_failure_file;  ///< Its case, relative to the output folder.
};

struct Sweep {
  uint64_t seed = 0;
  int64_t cases = 0;  ///< For each variant.
  std::string tier;
  std::string inputs;  ///< "typical", "all" or "files"
  std::vector<std::string> patterns;
  std::vector<SweepEntrant> entrants;
  std::vector<SweepRow> by_op;
  std::vector<SweepRow> by_variant;
};

}  // namespace adjudge
