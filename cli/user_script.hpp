// --script: runs a user's Warp script, and records it.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "core/process/temporary_folder.hpp"
#include "properties/tape/script.hpp"

namespace adjudge::cli {

class UserScript {
 public:
  Option option();
  /// The last part of its ids.
  std::string name() const;
  /// What it gives has files that last as long as this does. Throws InputError or CannotRun.
  properties::tape::Script record(const std::filesystem::path& python,
                                  const std::vector<std::string>& patterns);

  std::string file;
  std::vector<std::string> arguments;

 private:
  std::optional<TemporaryFolder> folder_;
};

/// Takes the recorded tapes out of the --case files.
std::vector<properties::tape::TapeFile> take_tape_files(std::vector<std::string>& files);

}  // namespace adjudge::cli
