// Programs that each turn on one point of the language, or of a launch.
#pragma once

#include "properties/suites/catalogue.hpp"

namespace adjudge::properties::program {

void add_named_programs(Catalogue& catalogue);

}  // namespace adjudge::properties::program
