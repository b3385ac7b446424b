// The call "check": judges a tensor function for `adjudge.check`.
#pragma once

#include "cli/serve/client.hpp"
#include "reports/check_summary.hpp"

namespace adjudge::cli {

void serve_checks(Client& client);

/// Applies the run's waivers, and the baseline that the call names.
void excuse_as_asked(const JsonNode& call, Run& run);
/// Writes the reports too, if the call asks for them.
Message reply_to_check(const JsonNode& call, const Run& run, const reports::CheckSummary& summary);

}  // namespace adjudge::cli
