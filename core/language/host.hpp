// The host code of a source file and of those that it imports, as far as kernels depend on it.
// Nothing is run in order: a name is evaluated when a kernel asks for it, so the rest may be any
// Python.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <variant>

#include "core/language/binding.hpp"
#include "core/language/sources.hpp"

namespace adjudge::language {

/// The module, or a function, class or block within it.
struct Scope {
  const syntax::Module* file = nullptr;
  const Scope* parent = nullptr;
  const std::vector<syntax::Statement>* body = nullptr;
  const syntax::Statement* function = nullptr;  ///< If it is a function's body.
  /// The offset to which the module had run when this scope was entered.
  uint32_t entered = UINT32_MAX;
  bool takes_binds = true;                  ///< Not in a class, or a function that host code calls.
  std::map<std::string, Object> arguments;  ///< Of that call, or the fields of an instance.
  const syntax::Statement* opener = nullptr;  ///< The statement that holds `body`.

  /// Whether it is, or lies in, a function that is looked into with no call of it.
  bool is_in_factory() const {
    return takes_binds && parent != nullptr && (function != nullptr || parent->is_in_factory());
  }
};

/// Where an expression is evaluated.
struct Context {
  const Scope* scope;
  /// Of `scope`, only what is bound before this offset of the source counts. By default the whole
  /// file has run, as it has when a kernel is compiled.
  uint32_t position = UINT32_MAX;
  bool is_annotation = false;  ///< It may be postponed, and so name what comes later.
  std::string function;        ///< For messages.
  std::function<std::optional<Object>(const std::string&)> locals;
  const syntax::Module* bind = nullptr;  ///< Holds the expression, if that is the value of a bind.

  /// The offset to which the module has run.
  uint32_t time() const {
    return scope->parent == nullptr || position == UINT32_MAX ? position : scope->entered;
  }
};

class Host {
 public:
  /// `binds` replace names of any module or factory, and `arguments` only those of a factory.
  /// Throws InputError if one is malformed, or the main file is not Python.
  Host(std::shared_ptr<Sources> sources, const Binds& binds, const Binds& arguments);

  /// Of the main file.
  const Scope* globals() const { return &scopes_.front(); }
  /// The scope of a block, or of a function's body with no call of it, that stands in `outer`.
  const Scope* enter(const Scope* outer, const syntax::Statement& statement,
                     const std::vector<syntax::Statement>& body);
  /// Which way an `if` goes; nothing where only running the file would tell.
  std::optional<bool> decide(const syntax::Statement& branch, const Scope* scope);

  // These throw Refusal.

  /// Python's meaning.
  Object evaluate(const syntax::Expression& expression, const Context& context);
  /// The same, but a path in a dependency stays a path, so that nothing is imported for it.
  Object evaluate_path(const syntax::Expression& expression, const Context& context);
  Object annotation(const syntax::Expression& expression, const Closure& owner);
  Type annotated_type(const syntax::Expression& expression, const Closure& owner);
  Object name(const std::string& name, const Context& context);
  Object attribute(const Object& base, const std::string& name);
  /// `base.name` as it is written. If the base is an argument of a factory, the whole may be given.
  Object attribute(const syntax::Expression& written, const Scope* scope,
                   const std::function<Object()>& base);
  /// The value of a path in a dependency, if it has one. Anything else stays as it is.
  Object with_value(Object object);
  /// What a name is bound to in the host code, if anything.
  std::optional<Object> lookup(const std::string& name, const Context& context);
  /// What the user bound it to, if anything.
  std::optional<Object> bound(const std::string& name) { return given(binds_, name, globals()); }
  std::optional<Object> argument(const std::string& name) {
    return given(arguments_, name, globals());
  }
  /// The module's globals. Null if its source is not followed.
  const Scope* module_scope(const std::string& module);
  /// What an import of `importer` binds.
  Object imported(const syntax::Import& import, const syntax::Module& importer);
  /// One of the functions `wp.NAME` that Warp itself writes in Python.
  std::optional<Object> written_in_warp(const std::string& name);

  /// The decorator that is, or calls, this path; null if there is none.
  const syntax::Expression* decorator(const Closure& closure, std::string_view path);
  /// The functions that are declared to be the gradient of this one, or to replay it.
  const std::vector<Closure>& custom_adjoints(const Closure& closure);
  bool has_custom_gradient(const Closure& closure);
  /// The names of an enum's members, in their order. None if it is no enum.
  std::vector<std::string> members_of(const Object& type);

  /// What has been consulted so far.
  struct Uses {
    std::vector<Closure> statements;  ///< Of a compound one, only its head.
    std::map<std::string, const PythonFile*> modules;
    Binds constants;
    std::set<std::string> binds;  ///< And arguments.
  };
  const Uses& uses() const { return uses_; }
  void use(const Closure& statement);
  /// The file that a span lies in, of those that have been read.
  const syntax::Module& module(syntax::FileName name) const;

  /// Counts one level of the front end's recursion while it lives. Refuses before the stack is
  /// full.
  class Level {
   public:
    /// `more` levels must fit below it.
    explicit Level(Host& host, int more = 0);
    int depth() const { return host_.depth_; }
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level() { --host_.depth_; }

   private:
    Host& host_;
  };

 private:
  /// A statement that binds a name, or may.
  struct Definition {
    const syntax::Statement* statement;
    bool is_certain;
  };

  // host_names.cpp
  /// The statements of a block that may bind this name.
  const std::vector<const syntax::Statement*>& statements_about(
      const std::vector<syntax::Statement>& body, const std::string& name);
  void find_definitions(const std::vector<syntax::Statement>& body, const std::string& name,
                        const Context& context, bool is_certain, std::vector<Definition>& found);
  std::optional<Object> lookup_here(const std::string& name, const Context& context);
  Object value_of(const std::string& name, const std::vector<Definition>& definitions,
                  const Scope* scope);
  std::optional<Object> assigned(const std::string& name, const syntax::Statement& statement,
                                 const Scope* scope);
  /// What a name holds after the `for` loop that has its last definition.
  std::optional<Object> after_loop(const std::string& name, const syntax::Statement& last,
                                   const Scope* scope);
  /// What a list or a dictionary holds after a statement has changed a part of it.
  std::optional<Object> changed(const std::string& name, const syntax::Statement& statement,
                                const Scope* scope);
  struct Given {
    syntax::Module parsed;
    bool in_progress = false;
  };
  std::optional<Object> given(std::map<std::string, Given>& all, const std::string& name,
                              const Scope* scope);

  // host_imports.cpp
  const PythonFile* followed(const std::string& module);
  Object module_named(const std::string& name);
  /// An attribute of a module, or a module within it.
  std::optional<Object> exported(const std::string& module, const std::string& name);
  /// What `from module import *` has given the globals `scope`.
  std::optional<Object> starred(const std::string& name, const Scope* scope);
  bool is_public(const std::string& name, const Scope* module);
  bool is_imported(const std::string& name, const syntax::Module& file);
  /// Of a file and those that it imports directly, the ones that may have custom adjoints.
  const std::vector<const Scope*>& declaring_adjoints(const syntax::Module& file);

  // host_classes.cpp
  std::vector<Object> bases_of(const Closure& closure);
  /// Whether the class derives from one of these paths, which are apart by spaces.
  bool derives_from(const Closure& closure, std::string_view paths);
  bool has_flags(const Closure& closure);
  Object define_class(const Closure& closure);
  std::optional<Object> class_attribute(const Object& type, const std::string& name);
  /// The value of `enum.auto()` in this statement of an enum.
  Object next_member(const syntax::Statement& statement, const Scope* scope);
  Object instantiate(const Object& type, const Arguments& arguments);

  // host_values.cpp
  Object evaluate_here(const syntax::Expression& expression, const Context& context);
  /// From `first` on, with each `*x` spread out.
  std::vector<Object> items(const syntax::Expression& expression, size_t first,
                            const Context& context);
  std::vector<Object> iterate(const Object& iterable);
  Object comprehension(const syntax::Expression& expression, const Context& context);
  Object dictionary(const syntax::Expression& expression, const Context& context);
  Object call(const syntax::Expression& expression, const Context& context);
  Object call(const Object& callee, const Arguments& arguments, const Context& context);
  /// `len`, `getattr` and the like, where they need to know of classes and modules.
  std::optional<Object> inspect(const std::string& path, const Arguments& arguments);
  Object call_factory(const Closure& closure, const Arguments& arguments, const Context& context);
  /// Refuses a decorator that may change what the function returns.
  void require_transparent(const Closure& closure);

  std::shared_ptr<Sources> sources_;
  std::map<std::string, Given> binds_;
  std::map<std::string, Given> arguments_;
  Uses uses_;
  std::set<Closure> used_;
  std::map<std::string, const Scope*> modules_;
  std::set<std::pair<std::string, std::string>> exports_in_progress_;
  std::map<const Scope*, std::vector<std::pair<const syntax::Statement*, std::string>>> stars_;
  std::map<const syntax::Module*, std::set<std::string>> imported_;
  std::map<const syntax::Module*, std::vector<const Scope*>> declaring_adjoints_;
  std::map<Closure, std::vector<Closure>> custom_adjoints_;
  std::map<const std::vector<syntax::Statement>*,
           std::map<std::string, std::vector<const syntax::Statement*>>>
      indexes_;
  std::deque<Scope> scopes_;
  std::map<std::tuple<const Scope*, const syntax::Statement*, std::string>,
           std::variant<Object, Refusal>>
      values_;
  std::map<std::pair<const Scope*, const syntax::Statement*>, std::optional<bool>> decisions_;
  int depth_ = 0;
  int64_t steps_ = 0;
};

/// Whether it is `if __name__ == "__main__":`, whose body does not run when the file is imported.
bool is_main_guard(const syntax::Statement& statement);
/// The part of `value` that an assignment to `target` gives to `name`.
std::optional<Object> unpack(const syntax::Expression& target, const Object& value,
                             const std::string& name);

/// A member of an enum of flags is an integer whose `real` is the width of the enum, in bits.
inline bool is_flag(const Object& object) { return object.is(Kind::integer) && object.real != 0; }

}  // namespace adjudge::language
