// A Python file on disk, with all that it can import. None of the project's code is ever run.
#pragma once

#include <filesystem>
#include <functional>
#include <set>
#include <vector>

#include "core/language/sources.hpp"

namespace adjudge::language {

/// What only real Python can tell. Either may be empty.
struct Dependencies {
  /// The file or folder of a top-level module; empty if it is missing or of the standard library.
  std::function<std::filesystem::path(const std::string& name)> locate;
  /// As Sources::constant. It may import no package of `project`.
  std::function<std::optional<std::string>(const std::string& path,
                                           const std::set<std::string>& project)>
      constant;
};

class Project final : public Sources {
 public:
  /// Throws InputError if the file cannot be read.
  explicit Project(const std::filesystem::path& file, Dependencies dependencies = {});

  const PythonFile& main() override { return *main_; }
  const PythonFile* find(const std::string& module) override;
  const PythonFile* find_near(const std::string& module) override;
  std::optional<std::string> constant(const std::string& path) override;

  /// The files of the main one's package, or else of its folder, that hold this text. The main one
  /// is first, and tests are last.
  std::vector<const PythonFile*> files_with(const std::string& text);
  /// All that has been parsed besides the main file, and the constants. It changes if they do.
  std::string imported_text() const;

 private:
  /// The folder in which a top-level module lies, if its source is to be followed.
  const std::optional<std::filesystem::path>& home_of(const std::string& top);
  std::optional<std::filesystem::path> look_for(const std::string& top) const;
  const PythonFile* read(const std::string& module, const std::filesystem::path& home);

  Dependencies dependencies_;
  bool shows_absolute_paths_;
  std::filesystem::path folder_;  ///< Of the main file.
  std::filesystem::path root_;    ///< The one that holds its top package.
  const PythonFile* main_ = nullptr;
  std::map<std::string, std::optional<std::filesystem::path>> homes_;
  std::map<std::string, std::optional<PythonFile>> files_;
  std::map<std::string, std::optional<std::string>> constants_;
  std::optional<std::vector<const PythonFile*>> own_files_;
};

}  // namespace adjudge::language
