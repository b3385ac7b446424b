// Asks real Python about the packages that a project imports.
#pragma once

#include "core/language/project/project.hpp"

namespace adjudge::oracles {

/// `python` is as for find_python. The worker starts at the first question. If it cannot answer,
/// the value stays unknown, and `on_note` is told why, once for each package.
language::Dependencies dependencies_in(const std::filesystem::path& python,
                                       std::function<void(const std::string&)> on_note);

}  // namespace adjudge::oracles
