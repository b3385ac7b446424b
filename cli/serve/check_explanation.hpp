// What else a failure of a tensor function shows: whether views, an earlier call or lost precision
// are to blame.
#pragma once

#include <string>
#include <vector>

#include "cli/serve/check_function.hpp"
#include "properties/judge/precision.hpp"

namespace adjudge::cli {

struct Explainer {
  PythonFunction& function;
  /// Their cases put a suggested declaration to the test.
  const std::vector<properties::Property>& suites;
  uint64_t seed;
  std::vector<std::string> declared;  ///< The items of `precision=`, as Python.

  void operator()(const Case& first, const Case& smallest, Diagnostic& diagnostic) const;

 private:
  bool passes(const Case& c) const;
  /// Empty if the case fails without them too.
  std::string blame_views(const Case& c) const;
  std::string blame_other_calls(Case c) const;
  std::string blame_values(const Case& first, const Case& smallest) const;
  /// Adds the case if it runs, and gives wrong values.
  void add_witness(std::vector<properties::Witness>& witnesses, const Case& c) const;
};

}  // namespace adjudge::cli
