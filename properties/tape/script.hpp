// All that there is to judge of a script, from the folder that its recorder has written.
#pragma once

#include <filesystem>

#include "properties/judge/runner.hpp"

namespace adjudge::properties::tape {

/// A backward pass, as a file for `load_case`.
struct TapeFile {
  std::string id;
  std::filesystem::path path;
};

struct Script {
  Script() = default;
  /// `name` ends every id. With `patterns`, it has only what they match. `gaps` are those that the
  /// caller knows of. Throws CannotRun for a pattern that matches nothing.
  Script(const std::filesystem::path& folder, const std::string& name,
         const std::vector<std::string>& patterns, std::vector<Gap> gaps = {});

  /// The records that `tapes` and `rest` come to. A failing tape is saved as `options` say.
  std::vector<Record> judge_tapes(const RunOptions& options) const;

  std::vector<Property> kernels;
  std::vector<TapeFile> tapes;
  /// It holds the gaps that belong to no kernel and no tape, if there are any.
  std::optional<Record> rest;
};

/// Whether a case file holds a recorded tape. False too for one that cannot be read.
bool is_tape_file(const std::filesystem::path& path);

/// What Warp refuses of a recorded kernel is a gap, since the script has shown that it is valid.
std::unique_ptr<Implementation> for_recorded_kernels(
    std::unique_ptr<Implementation> implementation);

}  // namespace adjudge::properties::tape
