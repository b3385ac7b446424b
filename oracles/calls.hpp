// What a worker in another language may ask adjudge, so that it need not know ops or NanoVDB
// itself. docs/workers.md lists the calls.
#pragma once

#include <optional>

#include "core/io/json.hpp"
#include "core/model/case.hpp"
#include "core/process/child_process.hpp"

namespace adjudge::oracles {

/// Empty for any call but "ops", "profile", "types", "grid" and "math_calls". `c` is the case that
/// is being run, or null. Throws InputError.
std::optional<Message> answer_common_call(const JsonNode& call, const Case* c);

}  // namespace adjudge::oracles
