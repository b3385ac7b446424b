// Python's tokens, and a cursor over them. Only this folder uses this.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/language/syntax/tree.hpp"

namespace adjudge::syntax {

struct Token {
  enum class Kind : uint8_t { name, keyword, number, string, symbol, newline, indent, dedent, end };

  Kind kind;
  Span span;
  std::string_view text;
};

/// The tokens of `module.source`, which must outlive them. The last is `end`.
std::vector<Token> tokenize(const Module& module);

class Cursor {
 public:
  explicit Cursor(const Module& module) : module_(module), tokens_(tokenize(module)) {}

  const Token& peek(size_t ahead = 0) const;
  const Token& take();
  bool at(Token::Kind kind) const { return peek().kind == kind; }
  /// Whether this symbol or keyword comes next.
  bool at(std::string_view word, size_t ahead = 0) const;
  bool accept(std::string_view word);
  void expect(std::string_view word);
  std::string expect_name();
  /// From the start of `first` to the end of the last token taken.
  Span since(const Span& first) const;

  [[noreturn]] void fail(const Span& span, std::string_view message) const;
  /// "expected WHAT, but found ..."
  [[noreturn]] void fail_expecting(std::string_view what) const;

  /// The innermost function being parsed, for messages.
  std::string function;

 private:
  const Module& module_;
  std::vector<Token> tokens_;
  size_t next_ = 0;
};

/// Counts one level of the parser's recursion for as long as it lives.
class Nesting {
 public:
  Nesting(const Cursor& cursor, int& depth, int limit, std::string_view what);
  ~Nesting() { --depth_; }
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;

 private:
  int& depth_;
};

}  // namespace adjudge::syntax
