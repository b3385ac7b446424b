// Derives a program from the grammar, and a case that launches it.
#pragma once

#include "core/model/case.hpp"
#include "properties/suites/draw.hpp"

namespace adjudge::properties::program {

/// Its kernel is called `name`. `features` are those of grammar.hpp that the program may use.
Case random_program(const std::string& name, int features, Draw& draw);

}  // namespace adjudge::properties::program
