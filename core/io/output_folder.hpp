// The folder of --out. It may hold a user's files too, and those are never touched.
#pragma once

#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

#include "core/process/descriptor.hpp"

namespace adjudge {

/// A file that a command writes under a fixed name.
struct OutputFile {
  std::string_view name;
  /// A glob for how its content starts, which tells it from a user's file of that name.
  std::string_view start;
};

/// While this lives, no other run can have the folder.
class OutputFolder {
 public:
  /// Creates the folder, and removes what an earlier run left of `files`, so that none is taken for
  /// this run's. Throws InputError if one of them is a user's own or among the `sources`, and
  /// CannotRun if another run has the folder.
  OutputFolder(std::filesystem::path path, std::span<const OutputFile> files,
               const std::vector<std::filesystem::path>& sources = {}, bool keep_old = false);

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(std::string_view name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
  Descriptor lock_;
};

}  // namespace adjudge
