#include "core/ops/program/options.hpp"
#include "reference/program/launch.hpp"
#include "reference/reference.hpp"

namespace adjudge::reference::program {

void add_references(References& references) {
  references.emplace(adjudge::program::kRun, expect_launch);
}

}  // namespace adjudge::reference::program
