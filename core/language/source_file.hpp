// The front end of Warp's Python, which the compiler and the reference share. See docs/compiler.md.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "core/language/object.hpp"
#include "core/language/syntax/outline.hpp"

namespace adjudge::language {

class Host;
class Functions;

/// A function marked @wp.kernel.
struct Kernel {
  enum class State : uint8_t {
    standing,   ///< Its name means it: as in Python, it is the last definition that runs.
    replaced,   ///< A later one has its name.
    ruled_out,  ///< The file's constants keep its `def` from running.
  };
  std::string name;  ///< Within a factory it is "factory.name".
  Closure closure;
  State state = State::standing;

  const syntax::Statement& definition() const { return *closure.definition; }
};

/// Many threads may use one at once. What it gives lives as long as it does. Its functions throw
/// Refusal, with a diagnostic.
class SourceFile : public std::enable_shared_from_this<SourceFile> {
 public:
  /// `file` is only for messages. `binds` are Python expressions that replace constants, and give
  /// factories their arguments. Throws InputError if the source or a bind is not valid Python.
  SourceFile(std::string_view source, const std::string& file,
             const std::map<std::string, std::string>& binds);
  ~SourceFile();
  SourceFile(const SourceFile&) = delete;
  SourceFile& operator=(const SourceFile&) = delete;

  const syntax::Module& module() const { return module_; }
  /// The file that a span lies in.
  const syntax::Module& module(syntax::FileName /*name*/) const { return module_; }
  /// In the order of the file.
  const std::vector<Kernel>& kernels() const { return kernels_; }
  /// Each name once.
  std::vector<std::string> kernel_names() const;
  /// The kernels that are made in a way which is not followed.
  std::vector<syntax::StrayKernel> strays() const;
  /// The definitions of a name, which may leave out its factory where that is clear.
  std::vector<const Kernel*> definitions_of(const std::string& name) const;
  /// The standing one of those, or the last if all are ruled out.
  const Kernel& find(const std::string& name) const;

  /// The annotations, which may be generic.
  std::vector<Type> parameters_of(const Kernel& kernel) const;
  /// The typed tree for parameters of these types, in blocks of so many threads.
  const Function& check(const Kernel& kernel, const std::vector<Type>& types, int block_size) const;

  /// What the user bound a name to, if anything.
  std::optional<Object> bound(const std::string& name) const;
  bool was_asked_for(const std::string& bind) const;

  /// The value that the file gives an option of Warp's, such as "max_unroll", and where.
  struct Setting {
    Object value;
    Location where;
  };
  std::optional<Setting> option(const Kernel& kernel, const std::string& name) const;

 private:
  void find_kernels(const Scope* scope, const std::string& factory, bool is_script);

  syntax::Module module_;
  std::vector<Kernel> kernels_;
  mutable std::mutex mutex_;
  mutable std::map<const Kernel*, std::vector<Type>> parameters_;
  std::unique_ptr<Host> host_;
  std::unique_ptr<Functions> functions_;
};

}  // namespace adjudge::language
