// A precision profile as a JSON object, whose keys are the names of its fields.
#pragma once

#include <string>

#include "core/io/json.hpp"
#include "core/model/profile.hpp"

namespace adjudge {

/// A missing key keeps its default. Throws InputError for an unknown key or a bad value.
Profile profile_from_json(const JsonNode& node);
/// On one line, with only the fields that differ from the default.
std::string profile_to_json(const Profile& profile);

}  // namespace adjudge
