// The host code of a source file, as far as kernels depend on it. Nothing is run in order: a name
// is evaluated when a kernel asks for it, so the rest of the file may be any Python.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <variant>

#include "core/language/binding.hpp"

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
  std::map<std::string, Object> arguments;  ///< Of that call.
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

/// Python expressions that replace names.
using Binds = std::map<std::string, std::string>;

class Host {
 public:
  /// `module` must outlive it. Throws InputError if a bind is malformed.
  Host(const syntax::Module& module, const Binds& binds);

  const Scope* globals() const { return &scopes_.front(); }
  /// The scope of a block, or of a function's body with no call of it, that stands in `outer`.
  const Scope* enter(const Scope* outer, const syntax::Statement& statement,
                     const std::vector<syntax::Statement>& body);
  /// Which way an `if` goes; nothing where only running the file would tell.
  std::optional<bool> decide(const syntax::Statement& branch, const Scope* scope);

  // These throw Refusal.

  /// Python's meaning.
  Object evaluate(const syntax::Expression& expression, const Context& context);
  Object annotation(const syntax::Expression& expression, const Closure& owner);
  Type annotated_type(const syntax::Expression& expression, const Closure& owner);
  Object name(const std::string& name, const Context& context);
  Object attribute(const Object& base, const std::string& name);
  /// What a name is bound to in the host code, if anything.
  std::optional<Object> lookup(const std::string& name, const Context& context);
  /// What the user bound it to, if anything.
  std::optional<Object> bound(const std::string& name);

  bool was_asked_for(const std::string& bind) const { return binds_used_.contains(bind); }

  /// The decorator that is, or calls, this path; null if there is none.
  const syntax::Expression* decorator(const Closure& closure, std::string_view path);
  /// Whether another function is declared to be the gradient of this one.
  bool has_custom_gradient(const Closure& closure);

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

  /// The statements of a block that may bind this name, or give its function a gradient.
  const std::vector<const syntax::Statement*>& statements_about(
      const std::vector<syntax::Statement>& body, const std::string& name);
  void find_definitions(const std::vector<syntax::Statement>& body, const std::string& name,
                        const Context& context, bool is_certain, std::vector<Definition>& found);
  std::optional<Object> lookup_here(const std::string& name, const Context& context);
  Object value_of(const std::string& name, const std::vector<Definition>& definitions,
                  const Scope* scope);
  /// The vector or matrix type that a class derives from, if it does.
  std::optional<Object> base_type(const Closure& closure);
  Object define_class(const Closure& closure);
  Object evaluate_here(const syntax::Expression& expression, const Context& context);
  Object dictionary(const syntax::Expression& expression, const Context& context);
  Object call(const Object& callee, const Arguments& arguments, const Context& context);
  Object call_factory(const Closure& closure, const Arguments& arguments, const Context& context);

  std::map<std::string, syntax::Module> binds_;
  std::set<std::string> binds_in_progress_;
  std::set<std::string> binds_used_;
  std::set<std::string> imported_;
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

}  // namespace adjudge::language
