// Reads JSON as people's tools save it, and says where in it a fault lies.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/io/files.hpp"
#include "core/io/json.hpp"

namespace adjudge {
namespace {

using Tree = nlohmann::json;

constexpr size_t kMaxFileBytes = size_t{128} << 20;
constexpr size_t kMaxDepth = 64;

void append_utf8(std::string& text, uint32_t point) {
  const int extra = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  constexpr std::array<uint32_t, 4> kLead{0x00, 0xc0, 0xe0, 0xf0};
  text += static_cast<char>(kLead.at(extra) | point >> 6 * extra);
  for (int i = extra - 1; i >= 0; --i) text += static_cast<char>(0x80 | (point >> 6 * i & 0x3f));
}

std::string from_utf16(std::string_view bytes, bool big_endian) {
  if (bytes.size() % 2 != 0) throw InputError("truncated: UTF-16 text of an odd length");
  const auto unit = [&](size_t at) -> uint32_t {
    return static_cast<uint8_t>(bytes[at + (big_endian ? 1 : 0)]) |
           static_cast<uint8_t>(bytes[at + (big_endian ? 0 : 1)]) << 8;
  };
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += 2) {
    uint32_t point = unit(at);
    // A lone surrogate is passed on, and the parser refuses it with its line.
    if (point >> 10 == 0x36 && at + 2 < bytes.size() && unit(at + 2) >> 10 == 0x37) {
      at += 2;
      point = 0x10000 + ((point & 0x3ff) << 10 | (unit(at) & 0x3ff));
    }
    append_utf8(text, point);
  }
  return text;
}

std::string to_utf8(std::string text) {
  // A document starts with an ASCII character, so a zero byte beside it gives the order away.
  const bool little = text.starts_with("\xff\xfe") || (text.size() > 1 && text[0] && !text[1]);
  const bool big = text.starts_with("\xfe\xff") || (text.size() > 1 && !text[0] && text[1]);
  if (little || big) text = from_utf16(text, big);
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  return text;
}

/// Text in strict JSON, and the way back to positions in what the user wrote.
class StrictText {
 public:
  explicit StrictText(std::string_view loose) {
    // Only NaN grows, so only its places need remembering.
    constexpr std::array<std::pair<std::string_view, std::string_view>, 3> kBareWords{
        {{"NaN", R"("nan")"}, {"Infinity", R"("inf"   )"}, {"-Infinity", R"("-inf"   )"}}};
    text_.reserve(loose.size());
    bool in_string = false;
    while (!loose.empty()) {
      const auto word =
          in_string ? kBareWords.end() : std::ranges::find_if(kBareWords, [&](const auto& each) {
            return loose.starts_with(each.first);
          });
      if (word != kBareWords.end()) {
        if (word == kBareWords.begin()) grown_.push_back(text_.size());
        text_ += word->second;
        loose.remove_prefix(word->first.size());
        continue;
      }
      // The parser would take a zero byte for the end, and so accept anything after it.
      if (loose[0] == '\0') throw InputError(place(text_.size()) + ": not JSON text: a zero byte");
      if (loose[0] == '"') in_string = !in_string;
      const std::string_view next = loose.substr(0, in_string && loose[0] == '\\' ? 2 : 1);
      text_ += next;
      loose.remove_prefix(next.size());
    }
  }

  const std::string& text() const { return text_; }

  std::string place(size_t offset) const {
    const std::string_view before = std::string_view(text_).substr(0, offset);
    const size_t line_start = before.rfind('\n') + 1;
    const auto grown = std::ranges::count_if(
        grown_, [&](size_t at) { return at >= line_start && at + 4 < offset; });
    return fmt::format("line {}, column {}", std::ranges::count(before, '\n') + 1,
                       before.size() - line_start - 2 * grown + 1);
  }

 private:
  std::string text_;
  std::vector<size_t> grown_;
};

/// Appends to `path` the way from `from` down to `target`. Only errors need it, so nodes carry
/// none.
bool find_path(const Tree& from, const Tree* target, std::string& path) {
  if (&from == target) return true;
  if (!from.is_structured()) return false;
  size_t index = 0;
  for (auto child = from.begin(); child != from.end(); ++child, ++index) {
    if (!find_path(*child, target, path)) continue;
    path.insert(0, from.is_array() ? fmt::format("[{}]", index) : "." + child.key());
    return true;
  }
  return false;
}

/// "inputs.texels: ", or nothing for the root.
std::string place_of(const Tree& root, const Tree* value) {
  std::string path;
  find_path(root, value, path);
  return path.empty() ? "" : path.substr(path[0] == '.' ? 1 : 0) + ": ";
}

/// Builds the tree. The library's own builder keeps the last of repeated keys and loses the sign
/// of -0.
class Builder : public nlohmann::json_sax<Tree> {
 public:
  Builder(const StrictText& source, Tree& root) : source_(source), root_(root), slot_(&root) {}

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  // This is called only for numbers with a minus sign.
  bool number_integer(int64_t value) override { return value == 0 ? add(-0.0) : add(value); }
  bool number_unsigned(uint64_t value) override { return add(value); }
  bool number_float(double value, const std::string&) override { return add(value); }
  bool string(std::string& value) override { return add(std::move(value)); }
  bool binary(binary_t&) override { return false; }
  bool start_object(size_t) override { return open(Tree::object()); }
  bool start_array(size_t) override { return open(Tree::array()); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(std::string& name) override {
    const auto [member, added] = open_.back()->emplace(name, nullptr);
    if (!added) {
      throw InputError(
          fmt::format("{}the key '{}' is repeated", place_of(root_, open_.back()), name));
    }
    slot_ = &*member;
    return true;
  }

  bool parse_error(size_t read, const std::string& token, const Tree::exception& error) override {
    std::string cause = error.what();
    if (read > source_.text().size() && error.id == 101) {
      cause = "truncated: the text ends before the JSON does";
    } else if (token.ends_with('/') || token.ends_with('#')) {
      cause = "JSON has no comments";
    } else {
      const size_t dash = cause.find(" - ");
      cause.erase(0, dash != std::string::npos ? dash + 3 : cause.find("] ") + 2);
      cause =
          "not valid JSON: " + cause.substr(0, std::min<size_t>(cause.find("; last read"), 200));
    }
    throw InputError(fmt::format("{}: {}", source_.place(read == 0 ? 0 : read - 1), cause));
  }

 private:
  bool add(Tree value) {
    if (!open_.empty() && open_.back()->is_array()) slot_ = &open_.back()->emplace_back();
    *slot_ = std::move(value);
    return true;
  }

  bool open(Tree container) {
    if (open_.size() == kMaxDepth) {
      throw InputError(fmt::format("nested too deeply: the limit is {} levels", kMaxDepth));
    }
    add(std::move(container));
    open_.push_back(slot_);
    return true;
  }

  bool close() {
    open_.pop_back();
    return true;
  }

  const StrictText& source_;
  Tree& root_;
  Tree* slot_;
  std::vector<Tree*> open_;
};

std::optional<double> non_finite(std::string word) {
  for (char& letter : word) letter = static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
  const bool negative = word.starts_with('-');
  if (negative || word.starts_with('+')) word.erase(0, 1);
  if (word == "nan") return negative ? -NAN : NAN;
  if (word == "inf" || word == "infinity") return negative ? -INFINITY : INFINITY;
  return std::nullopt;
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): only the library's null constructor is in doubt.
struct JsonNode::Document {
  std::string origin;  ///< "case.json: ", or empty.
  Tree root;
};

JsonNode JsonNode::parse(std::string text, std::string origin) {
  const auto document = std::make_shared<Document>(std::move(origin));
  try {
    const StrictText source(to_utf8(std::move(text)));
    if (source.text().find_first_not_of(" \t\r\n") == std::string::npos) {
      throw InputError("the file is empty");
    }
    Builder builder(source, document->root);
    Tree::sax_parse(source.text(), &builder);
  } catch (const InputError& error) {
    throw InputError(document->origin + error.what());
  }
  return {document, document->root};
}

JsonNode JsonNode::parse(std::string text) { return parse(std::move(text), ""); }

JsonNode JsonNode::load(const std::filesystem::path& path) {
  return parse(read_file(path, kMaxFileBytes), path.string() + ": ");
}

void JsonNode::fail(std::string_view cause) const {
  throw InputError(
      fmt::format("{}{}{}", document_->origin, place_of(document_->root, value_), cause));
}

void JsonNode::require(bool holds, std::string_view expected) const {
  if (holds) return;
  std::string found = is_list() ? "a list" : "an object";
  if (!value_->is_structured())
    found = is_text() ? Json(text().substr(0, 40)).text() : value_->dump();
  fail(fmt::format("expected {}, found {}", expected, found));
}

bool JsonNode::is_null() const { return value_->is_null(); }
bool JsonNode::is_flag() const { return value_->is_boolean(); }
bool JsonNode::is_number() const { return value_->is_number(); }
bool JsonNode::is_integer() const { return value_->is_number_integer(); }
bool JsonNode::is_text() const { return value_->is_string(); }
bool JsonNode::is_list() const { return value_->is_array(); }
bool JsonNode::is_object() const { return value_->is_object(); }

bool JsonNode::flag() const {
  require(is_flag(), "true or false");
  return value_->get<bool>();
}

const std::string& JsonNode::text() const {
  require(is_text(), "a string");
  return value_->get_ref<const std::string&>();
}

double JsonNode::number() const {
  if (is_number()) return value_->get<double>();
  const std::optional<double> value = is_text() ? non_finite(text()) : std::nullopt;
  require(value.has_value(), R"(a number, "nan", "inf" or "-inf")");
  return *value;
}

int64_t JsonNode::integer(int64_t min, int64_t max) const {
  require(is_number() && number() == std::trunc(number()), "an integer");
  // Past 2^53 a number with a point or an exponent has been rounded already.
  const bool exact = value_->is_number_unsigned() ? value_->get<uint64_t>() <= INT64_MAX
                                                  : is_integer() || std::abs(number()) < 0x1p53;
  const int64_t value = exact ? value_->get<int64_t>() : 0;
  if (!exact || value < min || value > max) {
    require(false, fmt::format("an integer from {} to {}{}", min, max,
                               exact || is_integer() ? "" : ", in plain digits"));
  }
  return value;
}

uint64_t JsonNode::unsigned_integer() const {
  return value_->is_number_unsigned() ? value_->get<uint64_t>() : integer(0);
}

std::vector<int64_t> JsonNode::integers() const {
  return as<std::vector<int64_t>>(Within{INT64_MIN, INT64_MAX});
}

std::vector<std::string> JsonNode::texts() const { return as<std::vector<std::string>>(); }

size_t JsonNode::choice(const std::vector<std::string_view>& names) const {
  const auto found = std::ranges::find(names, text());
  if (found == names.end()) require(false, fmt::format("one of {}", fmt::join(names, ", ")));
  return found - names.begin();
}

size_t JsonNode::size() const {
  require(is_list(), "a list");
  return value_->size();
}

JsonNode JsonNode::operator[](size_t index) const {
  if (index >= size()) fail(fmt::format("expected at least {} items, found {}", index + 1, size()));
  return {document_, (*value_)[index]};
}

std::vector<JsonNode> JsonNode::items() const {
  std::vector<JsonNode> nodes;
  nodes.reserve(size());
  for (const Tree& item : *value_) nodes.push_back({document_, item});
  return nodes;
}

std::optional<JsonNode> JsonNode::find(std::string_view key) const {
  require(is_object(), "an object");
  const auto found = value_->find(key);
  if (found == value_->end()) return std::nullopt;
  return JsonNode(document_, *found);
}

JsonNode JsonNode::at(std::string_view key) const {
  std::optional<JsonNode> found = find(key);
  if (!found) fail(fmt::format("the key '{}' is missing", key));
  return *std::move(found);
}

std::vector<std::pair<std::string, JsonNode>> JsonNode::members() const {
  require(is_object(), "an object");
  std::vector<std::pair<std::string, JsonNode>> nodes;
  for (const auto& [key, value] : value_->get_ref<const Tree::object_t&>()) {
    nodes.emplace_back(key, JsonNode(document_, value));
  }
  return nodes;
}

void JsonNode::allow_keys(const std::vector<std::string_view>& keys) const {
  for (const auto& member : members()) {
    if (std::ranges::count(keys, member.first) > 0) continue;
    fail(fmt::format("unknown key '{}'; expected one of: {}", member.first, fmt::join(keys, ", ")));
  }
}

int JsonNode::schema(int latest) const {
  const int64_t stated = find("schema") ? at("schema").integer(1) : 1;
  if (stated <= latest) return static_cast<int>(stated);
  fail(fmt::format("it has schema {}, from a newer adjudge; this one reads schema {}", stated,
                   latest));
}

void JsonFields::schema(int latest) {
  if (source_ != nullptr) source_->schema(latest);
  always("schema", latest);
}

void JsonFields::check_keys() const {
  // A misspelt key explains a missing one, so it is named first.
  if (strict_) source_->allow_keys(keys_);
  if (!missing_.empty()) source_->at(missing_);
}

}  // namespace adjudge
