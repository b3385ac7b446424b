// What a check that a test calls, from C++ or from Python, hands back to it.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "core/model/record.hpp"

namespace adjudge::reports {

struct CheckSummary {
  struct Failure {
    std::string id;
    Direction direction = Direction::forward;
    std::string message;  ///< The diagnostic, the case, and how to replay it.
    Case counterexample;
    std::filesystem::path file;
  };

  int64_t passed = 0;
  std::vector<Failure> failures;
  std::string text;  ///< The first failures, the account, the sharpness and the outcome.
  std::vector<std::string> not_judged;
  std::map<std::string, Sharpness> sharpness;
};

/// The words that depend on the test's language.
struct CheckWording {
  std::string seed;  ///< Before the name of an output, for its seed.
  std::function<std::string(const std::filesystem::path&)> replay;  ///< Follows "replay it with".
  std::string notes;  ///< Whole lines, to come before the outcome.
};

/// Counterexamples are read from `out`.
CheckSummary summarize_check(const Run& run, const std::filesystem::path& out,
                             const CheckWording& wording);

}  // namespace adjudge::reports
