// Python's expression grammar. Only the parser uses this.
#pragma once

#include "core/language/syntax/tokens.hpp"

namespace adjudge::syntax {

/// The text of `*operands[0]`. Its kind is `unsupported`, but a kernel's calls take it.
inline constexpr const char* kStarred = "unpacking with a star";

/// With the blocks around it, an expression stays within kMaxDepth.
inline constexpr int kMaxBlockDepth = 150;

class ExpressionParser {
 public:
  explicit ExpressionParser(Cursor& cursor) : in_(cursor) {}

  /// One expression, without a bare comma.
  Expression single();
  /// One or more: `a, b` is a tuple.
  Expression several();
  /// What stands between `for` and `in`.
  Expression loop_target();
  /// Like `single`, but it parses what is in quotes too.
  Expression annotation();
  /// Up to `closing`, which is ")" for a function and ":" for a lambda.
  std::vector<Parameter> parameters(std::string_view closing);
  /// The arguments, from after the opening bracket.
  Expression call(const Span& first, Expression function);
  bool at_start() const;

 private:
  using Item = Expression (ExpressionParser::*)();

  Expression node(Expression::Kind kind, const Span& first, std::string_view text,
                  std::vector<Expression> operands) const;
  Expression unsupported(const Span& first, std::string_view what) const;
  Expression tuple_of(Item item);
  Expression starred();
  Expression target();
  Expression operation(int least_level);
  Expression prefixed(int least_level);
  Expression comparison(const Span& first, Expression left);
  Expression primary();
  Expression atom();
  Expression bracketed(std::string_view closing, Expression::Kind kind);
  Expression braced();
  Expression subscript(const Span& first, Expression base);
  Expression index();
  /// If a `for` follows, `item` becomes the whole comprehension, which is called `what`.
  bool comprehension(Expression& item, std::string_view what);

  Cursor& in_;
  int depth_ = 0;
};

}  // namespace adjudge::syntax
