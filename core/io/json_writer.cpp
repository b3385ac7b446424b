#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/io/json.hpp"
#include "core/io/text.hpp"

namespace adjudge {
namespace {

void append_quoted(std::string& json, std::string_view text) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::ranges::all_of(text, is_plain)) {
    json.append(1, '"').append(text).push_back('"');
  } else {
    json += nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  }
}

/// Takes off a list's or an object's closing bracket, ready for one more item.
void reopen(std::string& json) {
  json.pop_back();
  if (json.size() > 1) json += ',';
}

std::string with_point(std::string digits) {
  if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
  return digits;
}

/// The string that `json` starts with, quotes and all, or else its first character.
std::string_view first_piece(std::string_view json) {
  size_t last = 0;
  if (json[0] == '"') {
    for (last = 1; json[last] != '"';) last += json[last] == '\\' ? 2 : 1;
  }
  return json.substr(0, last + 1);
}

/// Of the list or object that `json` starts with: whether it is short, and holds no object.
bool fits_a_line(std::string_view json) {
  constexpr size_t kShort = 100;
  int depth = 1;
  for (size_t at = 1; at < kShort && json[at] != '{'; at += first_piece(json.substr(at)).size()) {
    depth += json[at] == '[' ? 1 : json[at] == ']' || json[at] == '}' ? -1 : 0;
    if (depth == 0) return true;
  }
  return false;
}

std::string laid_out(std::string_view json, JsonLayout layout) {
  std::string text;
  text.reserve(json.size() + json.size() / 16);
  std::string open;   // The brackets around this place.
  size_t broken = 0;  // How many of them, from the outermost, give each item a line.
  const auto new_line = [&] { text.append(1, '\n').append(broken, ' '); };
  const auto breaks = [&] {
    if (open.empty()) return layout.levels > 0 && json.size() > 2;
    const bool may = json[0] == '{' ? std::ssize(open) < layout.levels : open.back() == '{';
    return may && broken == open.size() && !fits_a_line(json);
  };
  for (std::string_view piece; !json.empty(); json.remove_prefix(piece.size())) {
    piece = first_piece(json);
    const char mark = piece[0];
    if (mark == '}' || mark == ']') {
      open.pop_back();
      if (broken > open.size()) {
        --broken;
        new_line();
      }
    }
    text += piece;
    if (mark == '{' || mark == '[') {
      if (breaks()) {
        ++broken;
        new_line();
      }
      open += mark;
    } else if (mark == ',' && broken == open.size()) {
      new_line();
    } else if ((mark == ',' || mark == ':') && layout.spaced) {
      text += ' ';
    }
  }
  return text;
}

}  // namespace

Json Json::verbatim(std::string text) {
  Json json;
  json.text_ = std::move(text);
  return json;
}

Json Json::quoted(std::string_view text) {
  Json json = verbatim("");
  append_quoted(json.text_, text);
  return json;
}

Json Json::number(double value) {
  if (std::isfinite(value)) return verbatim(fmt::to_string(value));
  return quoted(std::isnan(value) ? "nan" : value > 0 ? "inf" : "-inf");
}

Json Json::real(double value) {
  return std::isfinite(value) ? verbatim(with_point(fmt::to_string(value))) : number(value);
}

Json Json::real(float value) {
  // A reader rounds twice, to f64 first, which moves the shortest form of a few floats.
  const std::string digits = fmt::to_string(value);
  const bool returns =
      std::isfinite(value) && static_cast<float>(number_from<double>(digits).value_or(0)) == value;
  return returns ? verbatim(with_point(digits)) : real(double{value});
}

Json Json::object(Members members) {
  Json json = verbatim("{}");
  for (const auto& [key, value] : members) json.add(key, value);
  return json;
}

Json& Json::add(std::string_view key, const Json& value) {
  reopen(text_);
  append_quoted(text_, key);
  text_.reserve(text_.size() + value.text_.size() + 2);
  text_.append(1, ':').append(value.text_).push_back('}');
  return *this;
}

Json& Json::add_if_any(std::string_view key, std::string_view text) {
  return text.empty() ? *this : add(key, text);
}

Json Json::list(std::initializer_list<Json> items) {
  Json json = verbatim("[]");
  for (const Json& item : items) json.push(item);
  return json;
}

Json& Json::push(const Json& item) {
  reopen(text_);
  text_.append(item.text_).push_back(']');
  return *this;
}

std::string Json::line() const { return laid_out(text_, {.levels = 0, .spaced = true}); }

std::string Json::document(JsonLayout layout) const { return laid_out(text_, layout) + "\n"; }

}  // namespace adjudge
