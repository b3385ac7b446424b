// Builds a user's sources into a program that `adjudge run` can take.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "cli/run/substitution.hpp"

namespace adjudge::cli {

/// Gives the program's path. Throws InputError with nvcc's messages, and CannotRun if there is no
/// nvcc.
std::filesystem::path build_with_nvcc(const std::vector<std::string>& sources,
                                      const std::vector<std::string>& flags, int architecture,
                                      const Substitution& substitution);

}  // namespace adjudge::cli
