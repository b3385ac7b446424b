// The call "check": judges a tensor function for `adjudge.check`.
#pragma once

#include "cli/serve/client.hpp"

namespace adjudge::cli {

void serve_checks(Client& client);

}  // namespace adjudge::cli
