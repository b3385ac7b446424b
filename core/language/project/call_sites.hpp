// What a project's host code passes to a function or a kernel, as far as that can be written down
// outside the call: as Python expressions in which other modules go by their dotted names.
#pragma once

#include "core/language/host.hpp"
#include "core/language/project/project.hpp"

namespace adjudge::language {

/// Any one of them may be meant. The likeliest is first.
using Spellings = std::vector<std::string>;

class CallSites {
 public:
  explicit CallSites(const std::shared_ptr<Project>& project)
      : project_(project), host_(project, {}, {}) {}

  /// For each call, by parameter. One that is left out or cannot be told is missing.
  std::vector<std::map<std::string, Spellings>> arguments_of(const syntax::Statement& function,
                                                             int depth = 0);
  /// For each `wp.overload` and launch of a kernel, the types that it shows, by parameter. Of an
  /// array it may be the type of the elements.
  std::vector<Binds> types_of(const std::string& name, const syntax::Statement& kernel);

 private:
  struct Site {
    const syntax::Expression* call;
    Context context;
  };

  /// The calls of something called `callee`, in the files that hold `word`.
  std::vector<Site> sites_of(std::string_view callee, const std::string& word);
  Spellings spell(const syntax::Expression& expression, const Context& context, int depth);
  Spellings spell_name(const syntax::Expression& chain, const Context& context, int depth);
  Spellings spell_call(const syntax::Expression& call, const Context& context, int depth);
  /// The type of an argument of a launch, or of its elements.
  std::string spell_type(const syntax::Expression& argument, const Context& context, int depth);
  std::optional<Object> value_of(const syntax::Expression& expression, const Context& context);

  std::shared_ptr<Project> project_;
  Host host_;
  std::map<std::pair<const syntax::Statement*, int>, std::vector<std::map<std::string, Spellings>>>
      arguments_;
};

/// A number, string, None, Warp type or tuple of them; empty for anything else.
std::string spelling_of(const Object& object);
/// Of a class or function at the top of a module, as the main file would spell it; else empty.
std::string spelling_of(const Closure& closure, const Host& host);
/// Values that suit a name with this annotation, which may be null.
Spellings plain_values(Host& host, const std::string& name, const syntax::Expression* annotation,
                       const Context& context);

}  // namespace adjudge::language
