// The suites of a user's tensor function: its sizes, its data and its layouts.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "properties/suites/catalogue.hpp"

namespace adjudge::properties {

/// By the name of an axis.
using Sizes = std::map<std::string, int64_t>;

/// What one axis may be: any of `listed` or, if there is none, from `low` to `high`.
struct SizeChoice {
  int64_t low = 1;
  int64_t high = 1;
  std::vector<int64_t> listed;
};

/// The reference, at one choice of sizes.
struct Trace {
  std::string graph;  ///< JSON. It has a node for each tensor argument, used or not.
  TensorMap
      constants;  ///< The inputs of the graph that are no arguments, such as a module's weights.
  /// The integer arguments whose values the reference read, and was not given. Unless there is
  /// none, the graph has inputs alone.
  std::vector<std::string> needs;
};

struct TensorFunction {
  std::string name;  ///< The variant part of its ids.
  std::map<std::string, SizeChoice> sizes;
  /// Real tensors, by argument. They are judged as they are, and are the models of generated data.
  TensorMap given;
  /// The arguments that get no views.
  std::set<std::string> contiguous;
  bool contiguous_seeds = false;
  /// Few cases: for the further configurations of a kernel whose first one gets all.
  bool brief = false;
  /// `known` holds what an earlier trace at these sizes needed. It throws InputError.
  std::function<Trace(const Sizes& sizes, const TensorMap& known)> trace;
};

/// Traces until nothing more is needed, with the values that `c` has. Before those are read,
/// `prepare` may put them there: it gets each trace that has needs.
Trace trace_for(const Case& c, const TensorFunction& function, const Sizes& sizes,
                const std::function<void(const Trace&)>& prepare = {});

/// They refer to `function`, and call its `trace` on the thread that draws or shrinks a case.
///
/// A case has the param `sizes`, such as ["rows=3", "width=17"]. Where it has `repeat`, the kernel
/// is to be called on other data first.
std::vector<Property> suites_of(const TensorFunction& function);

}  // namespace adjudge::properties
