// Finds out why no bound constrains a result.
#pragma once

#include <string>

#include "core/model/case.hpp"
#include "core/model/profile.hpp"

namespace adjudge::properties {

/// The cause and the cure, for a result such as "d x" that is vacuous in this case. It asks the
/// reference again with one thing changed at a time, and blames what makes most of the result
/// constrained. Empty where it is what the implementation gave that left the result open.
std::string why_vacuous(const Case& c, const Profile& profile, const std::string& result);

}  // namespace adjudge::properties
