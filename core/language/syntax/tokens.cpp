#include "core/language/syntax/tokens.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace adjudge::syntax {
namespace {

using namespace std::string_view_literals;

constexpr std::array kKeywords{
    "False"sv,  "None"sv,   "True"sv,    "and"sv,      "as"sv,       "assert"sv, "async"sv,
    "await"sv,  "break"sv,  "class"sv,   "continue"sv, "def"sv,      "del"sv,    "elif"sv,
    "else"sv,   "except"sv, "finally"sv, "for"sv,      "from"sv,     "global"sv, "if"sv,
    "import"sv, "in"sv,     "is"sv,      "lambda"sv,   "nonlocal"sv, "not"sv,    "or"sv,
    "pass"sv,   "raise"sv,  "return"sv,  "try"sv,      "while"sv,    "with"sv,   "yield"sv};
/// Longest first.
constexpr std::array kLongSymbols{"**="sv, "//="sv, ">>="sv, "<<="sv, "..."sv, "**"sv,
                                  "//"sv,  ">>"sv,  "<<"sv,  "<="sv,  ">="sv,  "=="sv,
                                  "!="sv,  "->"sv,  ":="sv,  "+="sv,  "-="sv,  "*="sv,
                                  "/="sv,  "%="sv,  "@="sv,  "&="sv,  "|="sv,  "^="sv};
constexpr std::string_view kShortSymbols = "+-*/%@&|^~<>()[]{},:;.=";
constexpr std::string_view kOpening = "([{";
constexpr std::string_view kClosing = ")]}";
constexpr int kMaxStringNesting = 32;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + 32) : c; }
bool starts_name(char c) {
  return (lower(c) >= 'a' && lower(c) <= 'z') || c == '_' || static_cast<unsigned char>(c) >= 128;
}
bool is_quote(char c) { return c == '"' || c == '\''; }

class Scanner {
 public:
  explicit Scanner(const Module& module)
      : module_(module), path_(module.file, module.name), text_(module.source) {}

  std::vector<Token> run() {
    scan_indentation();
    while (at_ < text_.size()) scan_token();
    if (!open_.empty()) {
      fail(open_.back(), fmt::format("this '{}' is never closed", module_.text_of(open_.back())));
    }
    end_line(here());
    for (; indents_.size() > 1; indents_.pop_back()) add(Token::Kind::dedent, here());
    add(Token::Kind::end, here());
    return std::move(tokens_);
  }

 private:
  /// A line's depth with a tab as up to 8 columns, and as 1. Python wants both to tell one story.
  struct Indent {
    size_t columns = 0;
    size_t characters = 0;
  };

  char peek(size_t ahead = 0) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : 0; }
  Span here() const {
    return {line_, static_cast<uint32_t>(at_), static_cast<uint32_t>(at_), path_};
  }
  void advance() {
    if (peek() == '\n') ++line_;
    if (at_ < text_.size()) ++at_;
  }
  [[noreturn]] void fail(const Span& span, std::string_view message) const {
    module_.fail(span, "", message);
  }
  void add(Token::Kind kind, Span span) {
    span.end = static_cast<uint32_t>(at_);
    tokens_.push_back({kind, span, module_.text_of(span)});
  }
  void end_line(const Span& span) {
    if (!tokens_.empty() && tokens_.back().kind != Token::Kind::newline)
      add(Token::Kind::newline, span);
  }
  void skip_comment() { at_ = std::min(text_.find('\n', at_), text_.size()); }

  void scan_indentation() {
    Indent indent;
    for (; peek() == ' ' || peek() == '\t' || peek() == '\f'; ++at_) {
      indent.columns = peek() == '\t' ? (indent.columns / 8 + 1) * 8 : indent.columns + 1;
      ++indent.characters;
      if (peek() == '\f') indent = {};
    }
    if (at_ == text_.size() || peek() == '\n' || peek() == '#') return;
    if (indent.columns > indents_.back().columns) {
      if (indent.characters <= indents_.back().characters) fail_on_tabs();
      indents_.push_back(indent);
      add(Token::Kind::indent, here());
    }
    for (; indent.columns < indents_.back().columns; indents_.pop_back())
      add(Token::Kind::dedent, here());
    if (indent.columns != indents_.back().columns) {
      fail(here(), "this line's indentation matches no block around it");
    }
    if (indent.characters != indents_.back().characters) fail_on_tabs();
  }

  [[noreturn]] void fail_on_tabs() const {
    fail(here(), "this line's indentation mixes tabs and spaces unlike the lines before it");
  }

  void scan_token() {
    const Span start = here();
    const char c = peek();
    if (c == ' ' || c == '\t' || c == '\f') {
      ++at_;
    } else if (c == '#') {
      skip_comment();
    } else if (c == '\\') {
      if (peek(1) != '\n') fail(start, "a backslash must end its line");
      advance();
      advance();
    } else if (c == '\n') {
      if (open_.empty()) end_line(start);
      advance();
      if (open_.empty()) scan_indentation();
    } else if (is_digit(c) || (c == '.' && is_digit(peek(1)))) {
      scan_number();
      add(Token::Kind::number, start);
    } else if (starts_name(c) || is_quote(c)) {
      const bool string = scan_name_or_string(0);
      add(string ? Token::Kind::string : Token::Kind::name, start);
      if (std::ranges::binary_search(kKeywords, tokens_.back().text)) {
        tokens_.back().kind = Token::Kind::keyword;
      }
    } else {
      scan_symbol();
    }
  }

  /// Finds the number's end. The parser checks its digits.
  void scan_number() {
    const auto digits = [&] {
      while (is_digit(peek()) || peek() == '_') ++at_;
    };
    if (peek() == '0' && "xob"sv.find(lower(peek(1))) != std::string_view::npos) {
      while (is_digit(peek()) || starts_name(peek())) ++at_;
      return;
    }
    digits();
    if (peek() == '.') ++at_;
    digits();
    const size_t sign = peek(1) == '+' || peek(1) == '-' ? 1 : 0;
    if (lower(peek()) == 'e' && is_digit(peek(1 + sign))) {
      at_ += 1 + sign;
      digits();
    }
    if (lower(peek()) == 'j') ++at_;
  }

  /// Whether it was a string.
  bool scan_name_or_string(int depth) {
    const Span start = here();
    std::string prefix;
    for (; starts_name(peek()) || is_digit(peek()); ++at_) prefix += lower(peek());
    constexpr std::array kPrefixes{""sv,   "r"sv, "u"sv,  "b"sv, "br"sv,
                                   "rb"sv, "f"sv, "fr"sv, "rf"sv};
    if (!is_quote(peek()) || std::ranges::count(kPrefixes, prefix) == 0) return false;
    if (depth > kMaxStringNesting) fail(start, "f-strings are nested too deeply");

    const bool formatted = prefix.find('f') != std::string::npos;
    const bool triple = peek(1) == peek() && peek(2) == peek();
    const std::string_view quote = text_.substr(at_, triple ? 3 : 1);
    at_ += quote.size();
    while (!text_.substr(at_).starts_with(quote)) {
      if (at_ == text_.size() || (peek() == '\n' && !triple)) {
        fail(start, "this string is never closed");
      }
      const bool escape = peek() == '\\' && !(formatted && peek(1) == '{');
      const bool field = formatted && peek() == '{';
      if (escape || (field && peek(1) == '{')) {
        advance();
        advance();
      } else if (field) {
        scan_field(start, depth + 1);
      } else {
        advance();
      }
    }
    at_ += quote.size();
    return true;
  }

  /// Passes over one {...} of an f-string, which may hold strings in the same quotes.
  void scan_field(const Span& string, int depth) {
    if (depth > kMaxStringNesting) fail(string, "f-strings are nested too deeply");
    ++at_;
    bool in_format = false;
    for (int brackets = 0; peek() != '}' || brackets > 0;) {
      if (at_ == text_.size()) fail(string, "a '{' in this f-string is never closed");
      const char c = peek();
      if (in_format && c == '{') {
        scan_field(string, depth + 1);
      } else if (in_format) {
        advance();
      } else if (starts_name(c) || is_quote(c)) {
        scan_name_or_string(depth);
      } else if (c == '#') {
        skip_comment();
      } else {
        if (kOpening.find(c) != std::string_view::npos) ++brackets;
        if (kClosing.find(c) != std::string_view::npos) --brackets;
        in_format = c == ':' && brackets == 0;
        advance();
      }
    }
    ++at_;
  }

  void scan_symbol() {
    const Span start = here();
    const char c = peek();
    if (c != '!' && kShortSymbols.find(c) == std::string_view::npos) {
      fail(start, c > ' ' && c < 127 ? fmt::format("'{}' has no meaning here", c)
                                     : fmt::format("the byte {:#04x} has no meaning here", +c));
    }
    const auto found = std::ranges::find_if(kLongSymbols, [&](std::string_view symbol) {
      return symbol[0] == c && text_.substr(at_).starts_with(symbol);
    });
    at_ += found == kLongSymbols.end() ? 1 : found->size();
    add(Token::Kind::symbol, start);
    if (kOpening.find(c) != std::string_view::npos) open_.push_back(tokens_.back().span);
    if (const size_t pair = kClosing.find(c); pair != std::string_view::npos) {
      if (open_.empty()) fail(start, fmt::format("this '{}' closes nothing", c));
      if (const char opened = text_[open_.back().begin]; opened != kOpening[pair]) {
        fail(start, fmt::format("this '{}' does not match the '{}' on line {}", c, opened,
                                open_.back().line));
      }
      open_.pop_back();
    }
  }

  const Module& module_;
  FileName path_;
  std::string_view text_;
  size_t at_ = 0;
  int line_ = 1;
  std::vector<Indent> indents_{Indent{}};
  std::vector<Span> open_;
  std::vector<Token> tokens_;
};

}  // namespace

std::vector<Token> tokenize(const Module& module) { return Scanner(module).run(); }

const Token& Cursor::peek(size_t ahead) const {
  return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
}

const Token& Cursor::take() {
  const Token& token = peek();
  if (token.kind != Token::Kind::end) ++next_;
  return token;
}

bool Cursor::at(std::string_view word, size_t ahead) const {
  const Token& token = peek(ahead);
  return (token.kind == Token::Kind::symbol || token.kind == Token::Kind::keyword) &&
         token.text == word;
}

bool Cursor::accept(std::string_view word) {
  if (!at(word)) return false;
  ++next_;
  return true;
}

void Cursor::expect(std::string_view word) {
  if (!accept(word)) fail_expecting(fmt::format("'{}'", word));
}

std::string Cursor::expect_name() {
  if (!at(Token::Kind::name)) fail_expecting("a name");
  return std::string(take().text);
}

Span Cursor::since(const Span& first) const {
  return {first.line, first.begin, next_ == 0 ? first.end : tokens_[next_ - 1].span.end,
          first.path};
}

void Cursor::fail(const Span& span, std::string_view message) const {
  module_.fail(span, function, message);
}

void Cursor::fail_expecting(std::string_view what) const {
  const auto found = [&]() -> std::string {
    switch (peek().kind) {
      case Token::Kind::newline:
        return "the end of the line";
      case Token::Kind::indent:
        return "an indented line";
      case Token::Kind::dedent:
        return "the end of the block";
      case Token::Kind::end:
        return "the end of the file";
      case Token::Kind::string:
        return "a string";
      case Token::Kind::number:
        return "a number";
      case Token::Kind::name:
        return "a name";
      default:
        return fmt::format("'{}'", peek().text);
    }
  };
  fail(peek().span, fmt::format("expected {}, but found {}", what, found()));
}

Nesting::Nesting(const Cursor& cursor, int& depth, int limit, std::string_view what)
    : depth_(depth) {
  if (depth >= limit) {
    cursor.fail(cursor.peek().span, fmt::format("{} are nested more than {} deep", what, limit));
  }
  ++depth_;
}

}  // namespace adjudge::syntax
