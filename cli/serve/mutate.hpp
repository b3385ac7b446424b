// The call "mutate": measures a test of a user's kernels for `adjudge.mutate`.
#pragma once

#include "cli/serve/client.hpp"
#include "cli/serve/launcher.hpp"

namespace adjudge::cli {

void serve_mutation(Client& client, KernelLauncher& launcher);

}  // namespace adjudge::cli
