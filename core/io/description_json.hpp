// An implementation's description, as workers send it and reports keep it.
#pragma once

#include "core/io/json.hpp"
#include "core/model/implementation.hpp"

namespace adjudge {

void json_fields(JsonFields& field, Capabilities& capabilities);
void json_fields(JsonFields& field, Description& description, std::string_view name_key = "name");

}  // namespace adjudge
