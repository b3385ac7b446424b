// Writes JSON text directly: for 30,000 records, a document tree costs more than the rest.
#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <vector>

#include "core/io/json.hpp"
#include "reports/text.hpp"

namespace adjudge::reports {

/// Members keep the order they are added in.
class JsonObject {
 public:
  /// `json` is already JSON.
  JsonObject& raw(std::string_view key, std::string_view json) {
    members_.push_back(json_quote(key).append(":").append(json));
    return *this;
  }
  JsonObject& text(std::string_view key, std::string_view value) {
    return raw(key, json_quote(value));
  }
  JsonObject& text_if_any(std::string_view key, std::string_view value) {
    return value.empty() ? *this : text(key, value);
  }
  JsonObject& texts(std::string_view key, const std::vector<std::string>& values) {
    return raw(key, json_quote_all(values));
  }
  JsonObject& flag(std::string_view key, bool value) { return raw(key, value ? "true" : "false"); }
  JsonObject& integer(std::string_view key, std::integral auto value) {
    return raw(key, std::to_string(value));
  }
  JsonObject& number(std::string_view key, double value) { return raw(key, json_number(value)); }

  std::string line() const { return "{" + joined(members_, ",") + "}"; }
  /// One member a line, with a final newline.
  std::string document() const { return "{\n " + joined(members_, ",\n ") + "\n}\n"; }

  static std::string list(const std::vector<std::string>& items) {
    return "[" + joined(items, ",") + "]";
  }
  /// One item a line, for a member of a document.
  static std::string lines(const std::vector<std::string>& items) {
    return items.empty() ? "[]" : "[\n  " + joined(items, ",\n  ") + "\n ]";
  }

 private:
  static std::string joined(const std::vector<std::string>& items, std::string_view separator) {
    std::string text;
    for (const std::string& item : items) text.append(text.empty() ? "" : separator).append(item);
    return text;
  }

  std::vector<std::string> members_;
};

}  // namespace adjudge::reports
