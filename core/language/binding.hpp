// Matching the arguments of a call to parameters, as Python does.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/language/object.hpp"

namespace adjudge::language {

struct Argument {
  std::string keyword;  ///< Empty if it is positional.
  Object object;
};
using Arguments = std::vector<Argument>;

struct Formal {
  std::string name;
  bool optional = false;
  syntax::Parameter::Kind kind = syntax::Parameter::Kind::ordinary;
};

/// The argument of each parameter. It points into the Arguments.
class Binding {
 public:
  Binding(std::vector<Formal> formals, const Arguments& arguments);
  /// `names` are apart by spaces, and an optional one ends in "?".
  Binding(std::string_view names, const Arguments& arguments);
  Binding(const syntax::Statement& function, const Arguments& arguments);

  explicit operator bool() const { return failure_.empty(); }
  /// "'x' is missing"
  const std::string& failure() const { return failure_; }

  size_t size() const { return formals_.size(); }
  const std::string& name(size_t index) const { return formals_[index].name; }
  /// Null if it was left out.
  const Argument* argument(size_t index) const { return bound_[index]; }
  /// None if it was left out.
  const Object& operator[](size_t index) const;
  const Object& operator[](std::string_view name) const;
  bool has(std::string_view name) const { return !(*this)[name].is(Object::Kind::none); }

 private:
  std::string bind(const Arguments& arguments);

  std::vector<Formal> formals_;
  std::vector<const Argument*> bound_;
  std::string failure_;
};

std::vector<std::string> words_of(std::string_view text);

/// "(float32, scale=vec3f)"
std::string describe(const Arguments& arguments);

}  // namespace adjudge::language
