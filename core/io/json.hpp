// All JSON is read through JsonNode and written through Json.
//
// Both take numbers, strings, optionals, containers and maps by their type. A struct states its
// members once, in a `json_fields(JsonFields&, T&)`. A type of another shape has a
// `Json write_json(const T&)` and a `read_json(const JsonNode&, T&)`. These are found by
// argument-dependent lookup, and any further arguments are handed down to them as context.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/model/error.hpp"

namespace adjudge {

/// The context of a signed integer. The default suits counts, whose sums must not overflow.
struct Within {
  int64_t min = 0;
  int64_t max = int64_t{1} << 53;
};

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
  bool is_object() const;

  bool flag() const;
  const std::string& text() const;
  /// Any number, or "nan", "inf" or "-inf".
  double number() const;
  /// 3 or 3.0, exactly.
  int64_t integer(int64_t min = INT64_MIN, int64_t max = INT64_MAX) const;
  uint64_t unsigned_integer() const;
  std::vector<int64_t> integers() const;
  std::vector<std::string> texts() const;

  /// The position of this string among `names`.
  size_t choice(const std::vector<std::string_view>& names) const;
  /// The context of an enum is the number of its values, and it is known by its `name_of`.
  template <class T, class... Context>
  void read(T& value, Context&&... context) const;
  template <class T, class... Context>
  T as(Context&&... context) const {
    T value{};
    read(value, context...);
    return value;
  }

  /// The length of a list.
  size_t size() const;
  JsonNode operator[](size_t index) const;
  std::vector<JsonNode> items() const;

  std::optional<JsonNode> find(std::string_view key) const;
  JsonNode at(std::string_view key) const;
  std::vector<std::pair<std::string, JsonNode>> members() const;
  /// Throws for any other key.
  void allow_keys(const std::vector<std::string_view>& keys) const;
  /// This object's "schema", or 1 if it has none. Throws if that is after `latest`.
  int schema(int latest) const;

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

/// Where a document breaks its lines, so that people can read it and diff can compare it.
struct JsonLayout {
  /// Objects this deep or less, and the lists in them, get a line for each item. What is short and
  /// holds no object stays on one line.
  int levels = 2;
  bool spaced = false;  ///< Whether a space follows each comma and colon.
};

/// A value to be written. It is held as text: a tree would cost a large report more time and memory
/// than all the rest of it.
class Json {
 public:
  Json() = default;  ///< null
  /// NaN and the infinities become "nan", "inf" and "-inf". Bytes that are not UTF-8 become U+FFFD.
  template <class T>
  Json(const T& value) : Json(of(value)) {}
  template <class T, class... Context>
  static Json of(const T& value, Context&&... context);
  /// The fewest digits that read back as this value, and not as an integer: 2.0, -0.0, 1e-30.
  static Json real(double value);
  static Json real(float value);

  /// They keep their order.
  using Members = std::initializer_list<std::pair<std::string_view, Json>>;
  static Json object(Members members = {});
  Json& add(std::string_view key, const Json& value);
  Json& add_if_any(std::string_view key, std::string_view text);

  static Json list(std::initializer_list<Json> items = {});
  template <class Items, class Write>
  static Json list_of(Items&& items, const Write& write) {
    Json all = list();
    for (const auto& item : items) all.push(std::invoke(write, item));
    return all;
  }
  Json& push(const Json& item);

  /// On one line, without spaces.
  const std::string& text() const { return text_; }
  /// On one line, for people.
  std::string line() const;
  /// With a final newline.
  std::string document(JsonLayout layout = {}) const;

 private:
  static Json verbatim(std::string text);
  static Json number(double value);
  static Json quoted(std::string_view text);

  std::string text_ = "null";
};

/// One pass over the members of a struct, which either reads them or writes them. An absent key
/// leaves its member as it was.
class JsonFields {
 public:
  /// The object that is being read; null while writing.
  const JsonNode* source() const { return source_; }

  /// Always written, but it may be absent.
  template <class T, class... Context>
  void always(std::string_view key, T& member, Context&&... context) {
    if (source_ == nullptr) return derived(key, Json::of(member, context...));
    ignored(key);
    if (const std::optional<JsonNode> node = source_->find(key)) node->read(member, context...);
  }
  template <class T, class... Context>
  void required(std::string_view key, T& member, Context&&... context) {
    if (source_ != nullptr && missing_.empty() && !source_->find(key)) missing_ = key;
    always(key, member, context...);
  }
  /// Not written if it is empty, zero or false.
  template <class T, class... Context>
  void optional(std::string_view key, T& member, Context&&... context) {
    if (source_ != nullptr || !is_blank(member)) always(key, member, context...);
  }
  /// Written, but never read.
  void derived(std::string_view key, const Json& value) { written_.add(key, value); }
  /// Allowed, but neither read nor written here.
  void ignored(std::string_view key) { keys_.push_back(key); }
  /// Writes "schema", or refuses a later one.
  void schema(int latest);
  /// Without this, unknown keys are passed over.
  void refuse_others() { strict_ = true; }

 private:
  friend class Json;
  friend class JsonNode;

  explicit JsonFields(const JsonNode* source) : source_(source) {}
  void check_keys() const;
  template <class T>
  static bool is_blank(const T& member) {
    if constexpr (requires { member.empty(); }) {
      return member.empty();
    } else {
      return member == T{};
    }
  }

  const JsonNode* source_;
  Json written_ = Json::object();
  std::vector<std::string_view> keys_;
  std::string_view missing_;
  bool strict_ = false;
};

template <class T, class... Context>
concept HasJsonFields = requires(JsonFields& fields, T& value, Context&... context) {
  json_fields(fields, value, context...);
};

template <class T, class... Context>
Json Json::of(const T& value, Context&&... context) {
  if constexpr (std::same_as<T, Json>) {
    return value;
  } else if constexpr (requires { write_json(value, context...); }) {
    return write_json(value, context...);
  } else if constexpr (HasJsonFields<T, Context...>) {
    JsonFields fields(nullptr);
    json_fields(fields, const_cast<T&>(value), context...);  // Writing changes no member.
    return std::move(fields.written_);
  } else if constexpr (std::same_as<T, bool>) {
    return verbatim(value ? "true" : "false");
  } else if constexpr (std::integral<T>) {
    return verbatim(std::to_string(value));
  } else if constexpr (std::floating_point<T>) {
    return number(value);
  } else if constexpr (std::is_enum_v<T>) {
    return quoted(name_of(value));
  } else if constexpr (std::convertible_to<T, std::string_view>) {
    return quoted(value);
  } else if constexpr (std::same_as<T, std::filesystem::path>) {
    return quoted(value.native());
  } else if constexpr (requires { value.has_value(); }) {
    return value ? of(*value, context...) : Json();
  } else if constexpr (requires { typename T::mapped_type; }) {
    Json all = object();
    for (const auto& [key, member] : value) all.add(key, of(member, context...));
    return all;
  } else {
    return list_of(value, [&](const auto& item) { return of(item, context...); });
  }
}

template <class T, class... Context>
void JsonNode::read(T& value, Context&&... context) const {
  if constexpr (requires { read_json(*this, value, context...); }) {
    read_json(*this, value, context...);
  } else if constexpr (HasJsonFields<T, Context...>) {
    JsonFields fields(this);
    json_fields(fields, value, context...);
    fields.check_keys();
  } else if constexpr (std::same_as<T, bool>) {
    value = flag();
  } else if constexpr (std::same_as<T, uint64_t> && sizeof...(Context) == 0) {
    value = unsigned_integer();
  } else if constexpr (std::integral<T>) {
    const Within range{context...};
    const auto most = std::min<uint64_t>(range.max, std::numeric_limits<T>::max());
    value = static_cast<T>(integer(range.min, static_cast<int64_t>(most)));
  } else if constexpr (std::floating_point<T>) {
    value = number();
  } else if constexpr (std::is_enum_v<T>) {
    std::vector<std::string_view> names((context, ...));
    for (size_t i = 0; i < names.size(); ++i) names[i] = name_of(static_cast<T>(i));
    value = static_cast<T>(choice(names));
  } else if constexpr (std::same_as<T, std::string> || std::same_as<T, std::filesystem::path>) {
    value = text();
  } else if constexpr (requires { value.has_value(); }) {
    read(value.emplace(), context...);
  } else if constexpr (requires { typename T::mapped_type; }) {
    for (const auto& [key, member] : members()) member.read(value[key], context...);
  } else {
    value.clear();
    for (const JsonNode& item : items())
      value.insert(value.end(), item.as<typename T::value_type>(context...));
  }
}

}  // namespace adjudge
