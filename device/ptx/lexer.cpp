#include "device/ptx/lexer.hpp"

#include <algorithm>
#include <string>

namespace adjudge::ptx {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_word(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$';
}

}  // namespace

Lexer::Lexer(std::string_view text, uint32_t first_line) : text_(text), line_(first_line) {
  if (text_.starts_with("\xEF\xBB\xBF")) text_.remove_prefix(3);
  // PTX saved straight from NVRTC ends in its string's terminator.
  while (text_.ends_with('\0')) text_.remove_suffix(1);
  take();
}

Token Lexer::take() {
  const Token taken = token_;
  skip_blanks();
  const size_t begin = position_;
  token_.line = line_;
  token_.kind = scan();
  token_.text = text_.substr(begin, position_ - begin);
  return taken;
}

bool Lexer::accept(std::string_view text) {
  if (token_.text != text) return false;
  take();
  return true;
}

void Lexer::expect(std::string_view text) {
  if (!accept(text)) expected("'" + std::string(text) + "'");
}

Token Lexer::expect(Token::Kind kind, std::string_view what) {
  if (token_.kind != kind) expected(what);
  return take();
}

void Lexer::skip_to_closing_brace() {
  for (int depth = 1; depth > 0 && !at_end();) {
    size_t next = position_;
    uint32_t lines = 0;
    for (; next < text_.size(); ++next) {
      const char c = text_[next];
      if (c == '{' || c == '}' || c == '/' || c == '"') break;
      lines += c == '\n';
    }
    position_ = next;
    line_ += lines;
    take();
    depth += (token_.text == "{") - (token_.text == "}");
  }
}

void Lexer::expected(std::string_view what) const {
  const std::string found = token_.kind == Token::Kind::end
                                ? "the end of the text"
                                : "'" + std::string(token_.text.substr(0, 60)) + "'";
  reject(token_.line, "expected " + std::string(what) + ", found " + found);
}

void Lexer::skip_blanks() {
  for (;;) {
    const char c = at(position_);
    if (c == ' ' || c == '\t' || c == '\r' || c == '\n' || c == '\f') {
      line_ += c == '\n';
      ++position_;
    } else if (c == '/' && at(position_ + 1) == '/') {
      position_ = std::min(text_.find('\n', position_), text_.size());
    } else if (c == '/' && at(position_ + 1) == '*') {
      const size_t end = text_.find("*/", position_ + 2);
      if (end == std::string_view::npos) reject(line_, "this comment never ends");
      line_ += std::count(text_.begin() + position_, text_.begin() + end, '\n');
      position_ = end + 2;
    } else {
      return;
    }
  }
}

void Lexer::skip_word() {
  while (is_word(at(position_))) ++position_;
}

Token::Kind Lexer::scan() {
  if (position_ == text_.size()) return Token::Kind::end;
  const size_t begin = position_;
  const char first = text_[position_++];
  if (is_digit(first)) {
    skip_word();
    if (at(position_) == '.') {
      ++position_;
      skip_word();
    }
    const bool decimal = !is_word(at(begin + 1)) || is_digit(at(begin + 1)) || at(begin + 1) == 'e';
    const bool signed_exponent =
        (at(position_ - 1) | 0x20) == 'e' && (at(position_) == '-' || at(position_) == '+');
    if (decimal && signed_exponent) {
      ++position_;
      skip_word();
    }
    return Token::Kind::number;
  }
  if (is_word(first) || first == '%') {
    skip_word();
    if (first == '%' && at(position_) == '.') {  // %tid.x
      ++position_;
      skip_word();
    }
    return Token::Kind::name;
  }
  if (first == '.') {
    skip_word();
    while (at(position_) == ':' && at(position_ + 1) == ':') {  // .shared::cta
      position_ += 2;
      skip_word();
    }
    return Token::Kind::directive;
  }
  if (first == '"') {
    size_t end = text_.find_first_of("\"\n\\", position_);
    while (at(end) == '\\') end = text_.find_first_of("\"\n\\", end + 2);
    if (at(end) != '"') reject(line_, "this string never ends");
    position_ = end + 1;
    return Token::Kind::string;
  }
  if (first < '!' || first > '~') {
    reject(line_, "byte " + std::to_string(uint8_t(first)) + " cannot appear in PTX text");
  }
  return Token::Kind::punctuation;
}

}  // namespace adjudge::ptx
