// Taking apart what a user has typed.
#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/error.hpp"

namespace adjudge {

std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
/// At each of the `separators`. Empty parts are kept, so there is at least one.
std::vector<std::string> split(std::string_view text, std::string_view separators);

/// Empty unless all of `text` is such a number. An integer may be given its base.
template <class Number, class... Base>
std::optional<Number> number_from(std::string_view text, Base... base) {
  Number value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base...);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

/// Calls `action`, and puts "`place`: " before the message of an InputError from it.
template <class Action>
auto blaming(const std::string& place, const Action& action) {
  try {
    return action();
  } catch (const InputError& error) {
    throw InputError(place + ": " + error.what());
  }
}

}  // namespace adjudge
