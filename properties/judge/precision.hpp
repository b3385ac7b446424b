// What a user declares of a kernel's precision, and whether a declaration would allow a failure.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "core/io/json.hpp"
#include "core/model/implementation.hpp"

namespace adjudge::properties {

/// Adds an object of Profile's fields, the name of one of its flags, "tf32", "fp8", or a list of
/// those. Throws InputError.
void declare(Profile& profile, const JsonNode& declaration);

/// A case, and what an implementation made of it.
struct Witness {
  Case value;
  Outputs got;
};

/// Whether some value is outside its bound.
bool has_wrong_values(const Witness& witness);

struct Diagnosis {
  /// The mildest plausible declarations that together allow the errors, each as JSON that is also
  /// Python. Empty if there are none.
  std::vector<std::string> declarations;
  /// Unless it is 1, every wrong value is about this many times the right one.
  double factor = 1;
  bool is_slight = false;  ///< No declaration allows the errors, but each is a few bounds or ULP.
};

/// Judges the same outputs again under wider profiles. All witnesses have wrong values. `more` is
/// called only if the first ones look like lost precision, and then those must too. `narrow` are
/// the float types below f64 that the implementation uses at all.
Diagnosis diagnose(std::vector<Witness> witnesses,
                   const std::function<std::vector<Witness>()>& more, std::set<DType> narrow);

}  // namespace adjudge::properties
