// What `adjudge accuracy` prints and writes. `out` is the folder that saved cases are relative to.
#pragma once

#include <filesystem>
#include <string>

#include "core/model/sweep.hpp"

namespace adjudge::reports {

/// The table by op, after the one by variant if that is short.
std::string summary_of(const Sweep& sweep, const std::filesystem::path& out);
std::string to_markdown(const Sweep& sweep);
std::string to_json(const Sweep& sweep);
/// Why a sweep in which nothing failed is still no pass; empty if it is one.
std::string left_unmeasured(const Sweep& sweep);

}  // namespace adjudge::reports
