// adjudge accuracy --exhaustive: every input of a unary f32 builtin.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "cli/setup.hpp"

namespace adjudge::cli {

/// Writes the reports of `adjudge check`, with a result for each binade, so that `adjudge report`
/// merges the shards. `shard` is "I/N".
ExitStatus try_every_input(const Setup& setup, const std::vector<std::string>& patterns,
                           const std::string& shard, int jobs, const std::filesystem::path& out);

}  // namespace adjudge::cli
