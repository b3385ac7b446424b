// Reads JSON as people's tools save it, and says where in it a fault lies.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/model/error.hpp"

namespace adjudge {

/// A value in a parsed document, which it keeps alive. Every accessor throws InputError, naming
/// the place ("inputs.texels.shape[1]"), if the value is not what was asked for.
class JsonNode {
 public:
  /// Takes UTF-8 or UTF-16, with or without a BOM, and Python's bare NaN and Infinity, which become
  /// "nan" and "inf". Refuses repeated keys and deep nesting. Errors name the line and column.
  static JsonNode parse(std::string text);
  /// Errors name the file too, those of the accessors included.
  static JsonNode load(const std::filesystem::path& path);

  bool is_null() const;
  bool is_flag() const;
  bool is_number() const;
  /// A number that was written without a fraction or an exponent.
  bool is_integer() const;
  bool is_text() const;
  bool is_list() const;

  bool flag() const;
  const std::string& text() const;
  /// Any number, or "nan", "inf" or "-inf".
  double number() const;
  /// 3 or 3.0, exactly.
  int64_t integer(int64_t min = INT64_MIN, int64_t max = INT64_MAX) const;
  uint64_t unsigned_integer() const;
  std::vector<int64_t> integers() const;
  std::vector<std::string> texts() const;

  /// The length of a list.
  size_t size() const;
  JsonNode operator[](size_t index) const;
  std::vector<JsonNode> items() const;

  std::optional<JsonNode> find(std::string_view key) const;
  JsonNode at(std::string_view key) const;
  std::vector<std::pair<std::string, JsonNode>> members() const;
  /// Throws for any other key.
  void allow_keys(const std::vector<std::string_view>& keys) const;

  /// Throws InputError with this place before the cause.
  [[noreturn]] void fail(std::string_view cause) const;
  /// Calls `action`, and puts this place before the message of an InputError from it.
  template <class Action>
  auto blame(const Action& action) const {
    try {
      return action();
    } catch (const InputError& error) {
      fail(error.what());
    }
  }

 private:
  struct Document;

  JsonNode(std::shared_ptr<const Document> document, const nlohmann::json& value)
      : document_(std::move(document)), value_(&value) {}
  static JsonNode parse(std::string text, std::string origin);
  void require(bool holds, std::string_view expected) const;

  std::shared_ptr<const Document> document_;
  const nlohmann::json* value_;
};

/// `text` as a JSON string, with its quotes. Bytes that are not UTF-8 become U+FFFD.
std::string json_quote(std::string_view text);
/// A list of such strings, on one line.
std::string json_quote_all(const std::vector<std::string>& texts);

}  // namespace adjudge
