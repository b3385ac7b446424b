// Stand-alone scripts for the failures of a run of Warp.
#pragma once

#include <filesystem>

#include "core/model/record.hpp"
#include "oracles/python.hpp"

namespace adjudge::cli {

/// Writes NAME.py beside each counterexample NAME.json, and names it in the record's diagnostic.
void save_warp_scripts(Run& run, const std::filesystem::path& out,
                       const oracles::PythonOptions& options);

}  // namespace adjudge::cli
