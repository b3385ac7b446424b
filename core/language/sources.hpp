// Where the front end finds the modules that a file imports: in a case, or on disk (see project/).
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "core/language/syntax/tree.hpp"

namespace adjudge {
class Params;
}

namespace adjudge::language {

/// Python expressions by name.
using Binds = std::map<std::string, std::string>;

class PythonFile {
 public:
  /// `name` is dotted, and `path` is only for messages.
  PythonFile(std::string name, std::string path, std::string text)
      : name_(std::move(name)), path_(std::move(path)), text_(std::move(text)) {}

  const std::string& name() const { return name_; }
  const std::string& path() const { return path_; }
  const std::string& text() const { return text_; }
  /// Parsed when it is first asked for. Throws InputError with a diagnostic.
  const syntax::Module& module() const;
  bool is_parsed() const { return module_.has_value(); }

 private:
  std::string name_;
  std::string path_;
  std::string text_;
  mutable std::optional<syntax::Module> module_;
};

/// For one thread at a time. What it gives lives as long as it does.
class Sources {
 public:
  Sources() = default;
  Sources(const Sources&) = delete;
  Sources& operator=(const Sources&) = delete;
  virtual ~Sources() = default;

  /// The file with the kernels.
  virtual const PythonFile& main() = 0;
  /// Null if its source is not followed. A folder without an __init__.py is an empty module.
  virtual const PythonFile* find(const std::string& module) = 0;
  /// The same, but it does not go looking for a package that it has not met yet.
  virtual const PythonFile* find_near(const std::string& module) { return find(module); }
  /// The value of a dotted path in a dependency, as a Python literal, if it has such a one.
  virtual std::optional<std::string> constant(const std::string& path) = 0;
};

/// A file that stands alone.
std::shared_ptr<Sources> sources_of(std::string_view source, const std::string& path);
/// Those of a case of program.run. See docs/programs.md. Throws InputError.
std::shared_ptr<Sources> sources_of(const Params& params);

/// The dotted name that a path of an import stands for in `importer`; empty if it leaves the top.
std::string absolute_name(const syntax::Module& importer, const std::string& path);
/// "a" for "a.b.c".
inline std::string top_of(const std::string& dotted) { return dotted.substr(0, dotted.find('.')); }

}  // namespace adjudge::language
