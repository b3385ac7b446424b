// Splits PTX text into tokens.
#pragma once

#include <cstdint>
#include <string_view>

#include "device/ptx/syntax.hpp"

namespace adjudge::ptx {

struct Token {
  enum class Kind : uint8_t { end, name, directive, number, string, punctuation };

  Kind kind = Kind::end;
  std::string_view text;  ///< A directive keeps its dot, and a string its quotes.
  uint32_t line = 1;
};

class Lexer {
 public:
  explicit Lexer(std::string_view text, uint32_t first_line = 1);

  const Token& peek() const { return token_; }
  bool at_end() const { return token_.kind == Token::Kind::end; }
  Token take();
  /// Takes the next token if it reads `text`.
  bool accept(std::string_view text);
  void expect(std::string_view text);
  Token expect(Token::Kind kind, std::string_view what);
  /// From an opening brace to the one that closes it, much faster than by tokens.
  void skip_to_closing_brace();
  /// Throws Error: `what` should have come next.
  [[noreturn]] void expected(std::string_view what) const;

 private:
  char at(size_t position) const { return position < text_.size() ? text_[position] : '\0'; }
  void skip_blanks();
  void skip_word();
  Token::Kind scan();

  std::string_view text_;
  size_t position_ = 0;
  uint32_t line_;
  Token token_;
};

}  // namespace adjudge::ptx
