// The properties of one kernel of a user's file, on generated inputs.
#pragma once

#include "properties/suites/catalogue.hpp"
#include "properties/suites/program/fitting.hpp"

namespace adjudge::properties::program {

/// They have their ids, and no cases yet.
std::vector<Property> suites_of(const std::string& kernel);

/// Gives some of those their cases and gaps. `given` names the kernel. Returns what the user should
/// know of the cases, if anything. Throws InputError for a mistake in the kernel or in `given`.
std::string fill_suites(std::vector<Property>& suites, const Given& given);

/// Leaves one of them, with no cases, to tell why.
void drop_suites(std::vector<Property>& suites, std::vector<Gap> gaps);

}  // namespace adjudge::properties::program
