// The call that judges what `adjudge.recording` has recorded.
#pragma once

#include "cli/serve/client.hpp"

namespace adjudge::cli {

void serve_recordings(Client& client);

}  // namespace adjudge::cli
