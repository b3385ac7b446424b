// The front end of Warp's Python, which the compiler and the reference share. See docs/compiler.md.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "core/language/object.hpp"
#include "core/language/sources.hpp"
#include "core/language/syntax/outline.hpp"

namespace adjudge::language {

class Host;
class Functions;

/// A function that is marked @wp.kernel, or given to wp.kernel or wp.Kernel.
struct Kernel {
  enum class State : uint8_t {
    standing,   ///< Its name means it: as in Python, it is the last definition that runs.
    replaced,   ///< A later one has its name.
    ruled_out,  ///< The file's constants keep its `def` from running.
  };
  std::string name;  ///< Within a factory it is "factory.name".
  Closure closure;
  State state = State::standing;
  const syntax::Expression* maker = nullptr;  ///< The decorator or the call, with its options.
  const Scope* scope = nullptr;               ///< Where that stands.

  const syntax::Statement& definition() const { return *closure.definition; }
};

/// Many threads may use one at once. What it gives lives as long as it does. Its functions throw
/// Refusal, with a diagnostic.
class SourceFile : public std::enable_shared_from_this<SourceFile> {
 public:
  /// `binds` replace constants, and give factories their arguments. `arguments` do only the latter,
  /// and give generic parameters their types. Throws InputError if the main file or a bind is not
  /// valid Python.
  SourceFile(std::shared_ptr<Sources> sources, const Binds& binds, const Binds& arguments = {});
  /// A file that stands alone. `file` is only for messages.
  SourceFile(std::string_view source, const std::string& file, const Binds& binds)
      : SourceFile(sources_of(source, file), binds) {}
  ~SourceFile();
  SourceFile(const SourceFile&) = delete;
  SourceFile& operator=(const SourceFile&) = delete;

  const syntax::Module& module() const { return module_; }
  /// The file that a span lies in.
  const syntax::Module& module(syntax::FileName name) const;
  /// For one thread, while nothing else uses this file.
  Host& host() const { return *host_; }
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

  /// The functions that are declared to be the gradient of one that has been checked, or to replay
  /// it.
  std::vector<const syntax::Statement*> custom_adjoints(const syntax::Statement& function) const;

  /// What the user bound a name to, if anything.
  std::optional<Object> bound(const std::string& name) const;
  bool was_asked_for(const std::string& bind) const;

  /// The value that the file gives an option of Warp's, such as "max_unroll", and where.
  struct Setting {
    Object value;
    Location where;
  };
  std::optional<Setting> option(const Kernel& kernel, const std::string& name) const;
  /// The `block_dim` of a launch in the main file that names the kernel or its factory.
  std::optional<int> launched_block(const Kernel& kernel) const;

 private:
  void find_kernels(const Scope* scope, const std::string& factory, bool is_script);
  /// Those that a statement makes by calling wp.kernel or wp.Kernel.
  void find_made_kernels(const syntax::Statement& statement, const Scope* scope,
                         const std::string& factory);

  const syntax::Module& module_;
  std::vector<Kernel> kernels_;
  mutable std::mutex mutex_;
  mutable std::map<const Kernel*, std::vector<Type>> parameters_;
  std::unique_ptr<Host> host_;
  std::unique_ptr<Functions> functions_;
};

}  // namespace adjudge::language
