// A source file with its host code run, and the kernels that it defines.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "core/language/syntax/outline.hpp"
#include "core/model/case.hpp"
#include "reference/program/program.hpp"
#include "reference/program/trace.hpp"

namespace adjudge::reference::program {

class Interpreter;

/// Many threads may use one at once.
class SourceFile : public std::enable_shared_from_this<SourceFile> {
 public:
  using Binds = std::map<std::string, std::string>;

  /// By the params `source`, `name` and `bind`. The last few files are kept. Throws InputError.
  static std::shared_ptr<const SourceFile> of(const Params& params);

  SourceFile(std::string_view source, const std::string& file, Binds binds);
  ~SourceFile();
  SourceFile(const SourceFile&) = delete;
  SourceFile& operator=(const SourceFile&) = delete;

  /// The numbers that the file spells out, near which its branches are likely to part.
  struct Literals {
    std::vector<double> reals;
    std::map<std::string, uint64_t> integers;  ///< The largest in the value of each constant.
  };

  const syntax::Module& module() const { return module_; }
  const Literals& literals() const { return literals_; }
  /// Every function marked as a kernel, in the file's order. One within a factory is
  /// `factory.name`.
  const std::vector<std::string>& kernels() const { return names_; }
  /// Each `def` of a kernel by this name, which may leave out its factory. Throws InputError.
  std::vector<const syntax::Statement*> definitions_of(const std::string& kernel) const;
  /// Whether that `def` runs. If it is in a factory, this is known once its name has been selected.
  bool defines(const syntax::Statement& kernel) const;
  /// The last definition of that name which runs, as in Python. Throws InputError.
  std::shared_ptr<const Program> select(const std::string& kernel) const;
  /// The functions that have been defined at these sites.
  std::vector<const Overload*> functions_at(const std::set<Site>& sites) const;

 private:
  /// A kernel's `def`, after those of the functions around it.
  using Nest = std::vector<const syntax::Statement*>;

  void find_kernels(const std::vector<syntax::Statement>& block, Nest& around);
  const std::vector<Nest>& nests_of(const std::string& kernel) const;
  std::shared_ptr<const Overload> define(const Nest& nest) const;

  syntax::Module module_;
  Binds binds_;
  Literals literals_;
  std::vector<std::string> names_;
  std::map<std::string, std::vector<Nest>> nests_;

  mutable std::mutex mutex_;  ///< Selecting a kernel runs its factory.
  std::unique_ptr<Interpreter> host_;
  mutable std::map<std::string, Program> selected_;
};

}  // namespace adjudge::reference::program
