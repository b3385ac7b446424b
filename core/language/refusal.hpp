// How the front end turns a source file down.
#pragma once

#include <fmt/format.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/language/syntax/tree.hpp"
#include "core/model/error.hpp"

namespace adjudge::language {

struct Location : syntax::Span {
  const syntax::Module* file = nullptr;
};

/// Thrown by code that does not know where it is. The innermost expression or statement that is
/// being worked on adds the place.
struct Refusal : InputError {
  using InputError::InputError;

  bool is_lack = false;  ///< The source may be right, but adjudge cannot follow it.
  bool is_placed = false;
  /// An exception must be copied without allocating.
  std::shared_ptr<const std::vector<std::string>> shared_names;

  /// Names of a factory, such as "n" or "model.size", any of which would mend it if it were given.
  std::vector<std::string> wanted() const {
    return shared_names ? *shared_names : std::vector<std::string>();
  }
  void want(std::vector<std::string> names) {
    shared_names = std::make_shared<const std::vector<std::string>>(std::move(names));
  }
  void reword(const std::string& message) { static_cast<InputError&>(*this) = InputError(message); }
  /// Makes the message a diagnostic, unless it is one. `function` may be empty.
  void place(const Location& where, std::string_view function) {
    if (!is_placed) reword(where.file->diagnostic("error", where, function, what()));
    is_placed = true;
  }
};

/// For a mistake in the source.
template <class... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw Refusal(fmt::format(format, std::forward<Arguments>(arguments)...));
}

/// For what Warp may well take.
template <class... Arguments>
[[noreturn]] void lack(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  Refusal refusal(fmt::format(format, std::forward<Arguments>(arguments)...));
  refusal.is_lack = true;
  throw std::move(refusal);
}

/// Runs `action`, and gives a refusal within it this place.
template <class Action>
auto at(const Location& where, std::string_view function, const Action& action) {
  try {
    return action();
  } catch (Refusal& refusal) {
    refusal.place(where, function);
    throw;
  }
}

}  // namespace adjudge::language
