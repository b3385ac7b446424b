#include "core/language/binding.hpp"

#include <algorithm>

#include "core/io/text.hpp"

namespace adjudge::language {
namespace {

using Passing = syntax::Parameter::Kind;

std::vector<Formal> formals_of(std::string_view names) {
  std::vector<Formal> formals;
  for (std::string& name : words_of(names)) {
    const bool optional = name.ends_with('?');
    if (optional) name.pop_back();
    formals.push_back({std::move(name), optional});
  }
  return formals;
}

std::vector<Formal> formals_of(const syntax::Statement& function) {
  std::vector<Formal> formals;
  for (const syntax::Parameter& parameter : function.parameters) {
    if (parameter.kind == Passing::star || parameter.kind == Passing::double_star)
      lack("'{}' takes *{}, and variadic parameters are not supported", function.text,
           parameter.name);
    formals.push_back({parameter.name, parameter.fallback.has_value(), parameter.kind});
  }
  return formals;
}

}  // namespace

Binding::Binding(std::vector<Formal> formals, const Arguments& arguments)
    : formals_(std::move(formals)), bound_(formals_.size()), failure_(bind(arguments)) {}

Binding::Binding(std::string_view names, const Arguments& arguments)
    : Binding(formals_of(names), arguments) {}

Binding::Binding(const syntax::Statement& function, const Arguments& arguments)
    : Binding(formals_of(function), arguments) {}

std::string Binding::bind(const Arguments& arguments) {
  size_t next = 0;
  for (const Argument& argument : arguments) {
    if (argument.keyword.empty()) {
      if (next == formals_.size() || formals_[next].kind == Passing::keyword_only)
        return fmt::format("it takes at most {} positional argument{}", next, next == 1 ? "" : "s");
      bound_[next++] = &argument;
      continue;
    }
    const auto formal = std::ranges::find(formals_, argument.keyword, &Formal::name);
    if (formal == formals_.end()) return fmt::format("it has no parameter '{}'", argument.keyword);
    if (formal->kind == Passing::positional_only)
      return fmt::format("'{}' is positional only", argument.keyword);
    const Argument*& slot = bound_[formal - formals_.begin()];
    if (slot != nullptr) return fmt::format("'{}' is given twice", argument.keyword);
    slot = &argument;
  }
  for (size_t i = 0; i < formals_.size(); ++i) {
    if (bound_[i] == nullptr && !formals_[i].optional)
      return fmt::format("'{}' is missing", formals_[i].name);
  }
  return "";
}

const Object& Binding::operator[](size_t index) const {
  static const Object kNone;
  return index < size() && bound_[index] != nullptr ? bound_[index]->object : kNone;
}

const Object& Binding::operator[](std::string_view name) const {
  return (*this)[std::ranges::find(formals_, name, &Formal::name) - formals_.begin()];
}

std::vector<std::string> words_of(std::string_view text) {
  std::vector<std::string> words = split(text, " ");
  std::erase(words, "");
  return words;
}

std::string describe(const Arguments& arguments) {
  std::string text;
  for (const Argument& argument : arguments) {
    text += fmt::format("{}{}{}{}", text.empty() ? "" : ", ", argument.keyword,
                        argument.keyword.empty() ? "" : "=", describe(argument.object));
  }
  return "(" + text + ")";
}

}  // namespace adjudge::language
