// Finds inputs that a kernel runs on. It runs the reference, and mends what that complains of: an
// array grows until its indices are in range.
#pragma once

#include "core/model/case.hpp"
#include "properties/suites/program/arguments.hpp"
#include "reference/program/launch.hpp"
#include "reference/program/program.hpp"

namespace adjudge::properties::program {

using reference::program::Leaf;
using reference::program::Rehearsal;

/// What is known of a launch beforehand. The rest is made up.
struct Given {
  /// It names the source and the kernel. Its inputs and its other params are kept as they are.
  Case partial;
  /// By argument. A shape leaves out the axes of an element.
  std::map<std::string, Shape> shapes;
  std::map<std::string, Interval> ranges;
  int64_t tile_block = 32;  ///< If the kernel turns out to need one.
};

/// What the extent of a launch must be a multiple of, for its blocks to be whole.
int64_t threads_a_step(const Case& c);

struct Fitted {
  Case launch;  ///< A forward case, whose outputs are the arrays that it writes.
  Rehearsal found;
  /// If its race may be the fault of made-up index arrays, their names.
  std::string tangled;
};

/// `leaves` are the kernel's, and `most_steps` are for all its threads. Throws a Fault, or another
/// InputError.
Fitted fit(const Given& given, const std::vector<Leaf>& leaves, const Shape& dim,
           const Recipe& recipe, uint64_t seed, int64_t most_steps);

/// The same from a whole case, whose values stay as they are. A trace among the demands is that of
/// the last attempt, with the steps of all.
Fitted refit(const Given& given, const std::vector<Leaf>& leaves, const Case& start,
             const Recipe& recipe, const reference::program::Demands& demands);

/// Gives an array another extent along one axis. The elements that remain keep their values.
void resize(Case& c, const std::vector<Leaf>& leaves, const std::string& name, int axis,
            int64_t extent, const Given& given, const Recipe& recipe);
/// Gives a launch another extent, and with it the arrays and the counts that had its old one.
void widen(Case& c, const std::vector<Leaf>& leaves, int axis, int64_t extent, const Given& given,
           const Recipe& recipe);

/// A generic parameter is tried in float32, and with three components.
Type element_of(const Leaf& leaf);
std::optional<Interval> range_of(const Given& given, const Leaf& leaf);
/// The extents of an array that `given` fixes; empty if it does not.
std::optional<Shape> fixed_extents(const Given& given, const Leaf& leaf);
/// Whether a case has the inputs, shapes, ranges and launch extents that `given` fixes.
bool keeps_to(const Given& given, const std::vector<Leaf>& leaves, const Case& c);

/// Enough for an ordinary kernel on small inputs, yet soon reached by an endless one.
inline constexpr int64_t kFewSteps = 300'000;

/// The most threads along an axis of a launch that nobody asked for.
inline constexpr int64_t kMostThreads = 20'000;

/// Whether the reference runs the case to its end, with a result that no race decides.
bool is_fair(const Case& c);

void set_dim(Case& c, const Shape& dim);
Shape dim_of(const Case& c);

}  // namespace adjudge::properties::program
