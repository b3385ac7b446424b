// A precision profile as a JSON object, whose keys are the names of its fields.
#pragma once

#include "core/io/json.hpp"
#include "core/model/profile.hpp"

namespace adjudge {

/// Only the fields that differ from the default are written. An unknown key is refused.
void json_fields(JsonFields& field, Profile& profile);

}  // namespace adjudge
