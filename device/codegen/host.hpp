// The host code of a source file, as far as kernels depend on it. Nothing is run in order: a name
// is evaluated when a kernel asks for it, so the rest of the file may be any Python.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>

#include "device/codegen/binding.hpp"

namespace adjudge::codegen {

/// The module, or a function, class or block within it.
struct Scope {
  const Scope* parent = nullptr;
  const std::vector<syntax::Statement>* body = nullptr;
  const syntax::Statement* function = nullptr;  ///< If it is a function's body.
  std::map<std::string, Object> arguments;      ///< If that function was called.
};

/// Where an expression is evaluated.
struct Context {
  const Scope* scope;
  /// Of `scope`, only what is bound before this offset of the source counts.
  uint32_t position = UINT32_MAX;
  bool is_annotation = false;  ///< It may be postponed, and so name what comes later.
  std::string function;        ///< For messages.
  std::function<std::optional<Object>(const std::string&)> locals;
  const syntax::Module* source = nullptr;  ///< Of the expression, if that is not in the module.
};

class Host {
 public:
  /// `binds` are Python expressions that replace names. Throws InputError if one is malformed.
  Host(std::shared_ptr<const syntax::Module> module,
       const std::map<std::string, std::string>& binds);

  const std::shared_ptr<const syntax::Module>& module() const { return module_; }

  struct Kernel {
    std::string name;  ///< With the factories around it: "make.scale".
    Closure closure;
  };
  /// Those that constants rule out also go to `ruled_out`.
  std::vector<Kernel> find_kernels(std::set<const syntax::Statement*>& ruled_out);

  /// Python's meaning. Throws InputError with a diagnostic.
  Object evaluate(const syntax::Expression& expression, const Context& context);
  Object annotation(const syntax::Expression& expression, const Closure& owner);
  Type annotated_type(const syntax::Expression& expression, const Closure& owner);

  // These throw Refusal.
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

  /// Counts one level of the compiler's recursion while it lives. Refuses before the stack is full.
  class Level {
   public:
    explicit Level(Host& host);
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

  const Scope* enter(Scope scope) { return &scopes_.emplace_back(std::move(scope)); }
  void find_kernels(const Scope* scope, const std::string& prefix, std::vector<Kernel>& found,
                    std::set<const syntax::Statement*>& ruled_out);
  /// The statements of a block that may bind this name, or give its function a gradient.
  const std::vector<const syntax::Statement*>& statements_about(
      const std::vector<syntax::Statement>& body, const std::string& name);
  std::optional<bool> decide(const syntax::Statement& branch, const Scope* scope);
  void find_definitions(const std::vector<syntax::Statement>& body, const std::string& name,
                        const Context& context, bool is_certain, std::vector<Definition>& found);
  std::optional<Object> lookup_here(const std::string& name, const Context& context);
  Object value_of(const std::string& name, const std::vector<Definition>& definitions,
                  const Scope* scope);
  /// The vector or matrix type that a class derives from, if it does.
  std::optional<Object> base_type(const Closure& closure);
  Object define_class(const Closure& closure);
  Object evaluate_here(const syntax::Expression& expression, const Context& context);
  Object call(const Object& callee, const Arguments& arguments);
  Object call_factory(const Closure& closure, const Arguments& arguments);

  std::shared_ptr<const syntax::Module> module_;
  std::map<std::string, syntax::Module> binds_;
  std::set<std::string> binds_in_progress_;
  std::set<std::string> binds_used_;
  std::set<std::string> imported_;
  std::map<const std::vector<syntax::Statement>*,
           std::map<std::string, std::vector<const syntax::Statement*>>>
      indexes_;
  std::deque<Scope> scopes_;
  std::map<std::tuple<const Scope*, const syntax::Statement*, std::string>, Object> values_;
  std::map<std::pair<const Scope*, const syntax::Statement*>, std::optional<bool>> decisions_;
  int depth_ = 0;
  int64_t steps_ = 0;
};

/// The variable that an assignment to `target` changes or reaches through; empty if none.
std::string root_name(const syntax::Expression& target);

}  // namespace adjudge::codegen
