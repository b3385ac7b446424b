// Puts the substitute in the place of NVIDIA's libraries, for the programs that we start.
#pragma once

#include <filesystem>

#include "core/process/temporary_folder.hpp"

namespace adjudge::cli {

class Substitution {
 public:
  /// Throws CannotRun if this installation lacks the substitute.
  Substitution();

  const std::filesystem::path& scratch() const { return scratch_.path(); }
  /// The folder that has the substitute under each library's name.
  std::filesystem::path libraries() const;
  std::filesystem::path log() const { return scratch() / "log"; }
  /// Changes our environment, which children inherit.
  void apply() const;

 private:
  TemporaryFolder scratch_;
};

}  // namespace adjudge::cli
