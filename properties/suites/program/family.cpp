// The suites of program.run. A variant is a kernel's name, so each theme names its random kernels.
#include "core/ops/program/options.hpp"
#include "properties/suites/program/explanation.hpp"
#include "properties/suites/program/fitting.hpp"
#include "properties/suites/program/grammar.hpp"
#include "properties/suites/program/named.hpp"
#include "properties/suites/program/random_program.hpp"
#include "properties/suites/program/reduce.hpp"

namespace adjudge::properties::program {
namespace {

struct Theme {
  const char* name;
  int features;
  int programs;  ///< In the quick tier. A soak has 40 times as many.
};

constexpr Theme kThemes[] = {
    {"arithmetic", kAnywhere, 4},
    {"branches", kBranches, 7},
    {"loops", kBranches | kLoops, 9},
    {"composites", kComposites, 6},
    {"memory", kMemory, 7},
    {"calls", kCalls, 7},
    {"mixed", kBranches | kLoops | kComposites | kMemory | kCalls, 10},
    {"updates", kBranches | kUpdates, 3},
    {"reuse", kReuse, 3},
    {"draws", kBranches | kDraws, 3},
    {"tiles", kTiles, 3},
    {"geometry", kGeometry, 2},
};

}  // namespace

void add_properties(Catalogue& catalogue) {
  const std::string op(adjudge::program::kRun);
  add_named_programs(catalogue);
  for (const Theme& theme : kThemes) {
    catalogue.add(
        {.op = op,
         .variant = theme.name,
         .suite = "random",
         .name = "programs",
         .cases = theme.programs,
         .generate =
             [theme](Draw& draw) { return random_program(theme.name, theme.features, draw); },
         .has_source = true,
         .reduce = reduce_source});
  }
  catalogue.shrinkers.emplace(op, shared_axes);
  catalogue.is_fair.emplace(op, is_fair);
  catalogue.explainers.emplace(op, explain_failure);
}

}  // namespace adjudge::properties::program
