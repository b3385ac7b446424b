#include "core/language/syntax/expressions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/language/syntax/literals.hpp"
#include "core/model/error.hpp"

namespace adjudge::syntax {
namespace {

using namespace std::string_view_literals;
using Kind = Expression::Kind;

constexpr int kMaxHeight = kMaxDepth - kMaxBlockDepth;
/// A pair of brackets takes two of these.
constexpr int kMaxRecursion = 200;

/// How tightly operators bind.
enum Level : int {
  kOr = 1,
  kAnd,
  kNot,
  kCompare,
  kBitOr,
  kBitXor,
  kBitAnd,
  kShift,
  kSum,
  kProduct,
  kSign,
  kPower
};

struct Infix {
  std::string_view word;
  Level level;
};
/// `not` stands for `not in`.
constexpr std::array<Infix, 24> kInfixes{
    {{"or", kOr},      {"and", kAnd},    {"<", kCompare},  {"<=", kCompare}, {">", kCompare},
     {">=", kCompare}, {"==", kCompare}, {"!=", kCompare}, {"in", kCompare}, {"not", kCompare},
     {"is", kCompare}, {"|", kBitOr},    {"^", kBitXor},   {"&", kBitAnd},   {"<<", kShift},
     {">>", kShift},   {"+", kSum},      {"-", kSum},      {"*", kProduct},  {"/", kProduct},
     {"//", kProduct}, {"%", kProduct},  {"@", kProduct},  {"**", kPower}}};

/// Of the operator that comes next; 0 if none does.
int level_at(const Cursor& in) {
  const auto found = std::ranges::find_if(kInfixes, [&](const Infix& x) { return in.at(x.word); });
  return found == kInfixes.end() ? 0 : found->level;
}

template <class... Each>
std::vector<Expression> list_of(Each... each) {
  std::vector<Expression> list;
  list.reserve(sizeof...(each));
  (list.push_back(std::move(each)), ...);
  return list;
}

void move_to(Expression& expression, const Span& span) {
  expression.span = span;
  for (Expression& operand : expression.operands) move_to(operand, span);
}

}  // namespace

Expression ExpressionParser::node(Kind kind, const Span& first, std::string_view text,
                                  std::vector<Expression> operands) const {
  int below = 0;
  for (const Expression& operand : operands) below = std::max(below, operand.height);
  if (below >= kMaxHeight) {
    in_.fail(first, fmt::format("this expression chains more than {} operations", kMaxHeight));
  }
  return {.kind = kind,
          .height = below + 1,
          .span = in_.since(first),
          .text = std::string(text),
          .operands = std::move(operands)};
}

Expression ExpressionParser::unsupported(const Span& first, std::string_view what) const {
  return node(Kind::unsupported, first, what, {});
}

bool ExpressionParser::at_start() const {
  constexpr std::array kOpeners{"("sv,     "["sv,      "{"sv,     "-"sv,    "+"sv,
                                "~"sv,     "*"sv,      "..."sv,   "None"sv, "True"sv,
                                "False"sv, "lambda"sv, "await"sv, "not"sv};
  return in_.at(Token::Kind::name) || in_.at(Token::Kind::number) || in_.at(Token::Kind::string) ||
         std::ranges::any_of(kOpeners, [&](std::string_view word) { return in_.at(word); });
}

Expression ExpressionParser::single() {
  const Nesting nesting(in_, depth_, kMaxRecursion, "expressions");
  const Span first = in_.peek().span;
  if (in_.accept("lambda")) {
    parameters(":");
    single();
    return unsupported(first, "a lambda");
  }
  if (in_.accept("yield")) {
    if (in_.accept("from") || at_start()) several();
    return unsupported(first, "yield");
  }
  Expression value = operation(kOr);
  if (in_.accept(":=")) {
    single();
    return unsupported(first, "an assignment expression");
  }
  if (!in_.accept("if")) return value;
  Expression condition = operation(kOr);
  in_.expect("else");
  Expression other = single();
  return node(Kind::conditional, first, "",
              list_of(std::move(condition), std::move(value), std::move(other)));
}

Expression ExpressionParser::starred() {
  const Span first = in_.peek().span;
  if (!in_.at("*") && !in_.at("**")) return single();
  const std::string stars(in_.take().text);
  Expression result = node(Kind::unsupported, first,
                           stars == "*" ? kStarred : "unpacking with two stars", list_of(single()));
  result.words = {stars};
  return result;
}

Expression ExpressionParser::target() {
  const Span first = in_.peek().span;
  const bool star = in_.accept("*");
  Expression value = operation(kBitOr);
  if (!star) return value;
  return node(Kind::unsupported, first, kStarred, list_of(std::move(value)));
}

Expression ExpressionParser::tuple_of(Item item) {
  const Span first = in_.peek().span;
  std::vector<Expression> items = list_of((this->*item)());
  if (!in_.at(",")) return std::move(items.front());
  while (in_.accept(",") && at_start()) items.push_back((this->*item)());
  return node(Kind::tuple, first, "", std::move(items));
}

Expression ExpressionParser::several() { return tuple_of(&ExpressionParser::starred); }

Expression ExpressionParser::loop_target() { return tuple_of(&ExpressionParser::target); }

Expression ExpressionParser::annotation() {
  Expression written = starred();
  if (written.kind != Kind::string) return written;
  try {
    const Module quoted{.source = "(" + written.text + ")"};
    Cursor cursor(quoted);
    Expression meant = ExpressionParser(cursor).single();
    move_to(meant, written.span);
    return meant;
  } catch (const InputError&) {
    return written;  // Host code may annotate with any text.
  }
}

std::vector<Parameter> ExpressionParser::parameters(std::string_view closing) {
  std::vector<Parameter> list;
  Parameter::Kind usual = Parameter::Kind::ordinary;
  for (; !in_.at(closing); in_.at(closing) ? void() : in_.expect(",")) {
    if (in_.accept("/")) {
      for (Parameter& earlier : list) earlier.kind = Parameter::Kind::positional_only;
      continue;
    }
    Parameter parameter{.kind = usual, .span = in_.peek().span};
    if (in_.accept("*")) {
      usual = Parameter::Kind::keyword_only;
      if (in_.at(",")) continue;
      parameter.kind = Parameter::Kind::star;
    } else if (in_.accept("**")) {
      parameter.kind = Parameter::Kind::double_star;
    }
    parameter.name = in_.expect_name();
    if (closing != ":" && in_.accept(":")) parameter.annotation = annotation();
    if (in_.accept("=")) parameter.fallback = single();
    parameter.span = in_.since(parameter.span);
    list.push_back(std::move(parameter));
  }
  in_.take();
  return list;
}

Expression ExpressionParser::operation(int least_level) {
  const Nesting nesting(in_, depth_, kMaxRecursion, "expressions");
  const Span first = in_.peek().span;
  Expression left = prefixed(least_level);
  for (int level = level_at(in_); level >= least_level; level = level_at(in_)) {
    if (level == kCompare) {
      left = comparison(first, std::move(left));
      continue;
    }
    const std::string_view word = in_.take().text;
    Expression right = operation(level == kPower ? kSign : level + 1);
    left = node(level < kNot ? Kind::logical : Kind::binary, first, word,
                list_of(std::move(left), std::move(right)));
  }
  return left;
}

Expression ExpressionParser::prefixed(int least_level) {
  const Span first = in_.peek().span;
  if (least_level <= kNot && in_.accept("not")) {
    return node(Kind::unary, first, "not", list_of(operation(kNot)));
  }
  if (in_.at("-") || in_.at("+") || in_.at("~")) {
    const std::string_view sign = in_.take().text;
    return node(Kind::unary, first, sign, list_of(operation(kSign)));
  }
  if (!in_.accept("await")) return primary();
  primary();
  return unsupported(first, "await");
}

Expression ExpressionParser::comparison(const Span& first, Expression left) {
  std::vector<Expression> operands = list_of(std::move(left));
  std::vector<std::string> words;
  while (level_at(in_) == kCompare) {
    std::string word(in_.take().text);
    if (word == "not") {
      in_.expect("in");
      word = "not in";
    } else if (word == "is" && in_.accept("not")) {
      word = "is not";
    }
    words.push_back(std::move(word));
    operands.push_back(operation(kBitOr));
  }
  Expression result = node(Kind::compare, first, "", std::move(operands));
  result.words = std::move(words);
  return result;
}

Expression ExpressionParser::primary() {
  const Span first = in_.peek().span;
  for (Expression value = atom();;) {
    if (in_.accept(".")) {
      const std::string name = in_.expect_name();
      value = node(Kind::attribute, first, name, list_of(std::move(value)));
    } else if (in_.accept("(")) {
      value = call(first, std::move(value));
    } else if (in_.accept("[")) {
      value = subscript(first, std::move(value));
    } else {
      return value;
    }
  }
}

Expression ExpressionParser::atom() {
  const Span first = in_.peek().span;
  if (in_.at(Token::Kind::name)) return node(Kind::name, first, in_.take().text, {});
  if (in_.at(Token::Kind::number)) return take_number(in_);
  if (in_.at(Token::Kind::string)) return take_strings(in_);
  if (in_.accept("None")) return {.kind = Kind::none, .span = first};
  if (in_.accept("True")) return {.kind = Kind::boolean, .span = first, .integer = 1};
  if (in_.accept("False")) return {.kind = Kind::boolean, .span = first};
  if (in_.accept("...")) return unsupported(first, "an ellipsis");
  if (in_.at("(")) return bracketed(")", Kind::tuple);
  if (in_.at("[")) return bracketed("]", Kind::list);
  if (in_.at("{")) return braced();
  in_.fail_expecting("an expression");
}

Expression ExpressionParser::bracketed(std::string_view closing, Kind kind) {
  const Span first = in_.take().span;
  std::vector<Expression> items;
  bool comma = false;
  while (!in_.at(closing)) {
    items.push_back(starred());
    if (comprehension(items.back(), kind == Kind::list ? "a list comprehension" : "a generator")) {
      in_.expect(closing);
      items.back().span = in_.since(first);
      return std::move(items.back());
    }
    if (!in_.accept(",")) break;
    comma = true;
  }
  in_.expect(closing);
  if (kind == Kind::tuple && items.size() == 1 && !comma) return std::move(items.front());
  return node(kind, first, "", std::move(items));
}

Expression ExpressionParser::braced() {
  const Span first = in_.take().span;
  bool dictionary = in_.at("}") || in_.at("**");
  std::vector<Expression> items;
  bool is_plain = true;
  while (!in_.at("}")) {
    items.push_back(starred());
    const bool has_value = in_.accept(":");
    if (has_value) items.push_back(single());
    const bool is_unpacked = !has_value && items.back().words == std::vector<std::string>{"**"};
    if (is_unpacked) items.push_back({.span = items.back().span});
    dictionary = dictionary || has_value;
    is_plain = !comprehension(items.back(), "") && is_plain && (has_value || is_unpacked);
    if (!in_.accept(",")) break;
  }
  in_.expect("}");
  if (is_plain) return node(Kind::dictionary, first, "a dictionary", std::move(items));
  return unsupported(first, dictionary ? "a dictionary" : "a set");
}

bool ExpressionParser::comprehension(Expression& item, std::string_view what) {
  if (!in_.at("async") && !in_.at("for")) return false;
  const Span first = item.span;
  std::vector<Expression> parts = list_of(std::move(item));
  int loops = 0;
  for (; in_.accept("async") || in_.at("for"); ++loops) {
    in_.expect("for");
    parts.push_back(loop_target());
    in_.expect("in");
    do {
      parts.push_back(operation(kOr));
    } while (in_.accept("if"));
  }
  if (loops > 1) parts.clear();
  item = node(Kind::unsupported, first, what, std::move(parts));
  if (loops == 1) item.words = {"for"};
  return true;
}

Expression ExpressionParser::call(const Span& first, Expression function) {
  std::vector<Expression> operands = list_of(std::move(function));
  std::vector<std::string> keywords;
  while (!in_.at(")")) {
    const Span start = in_.peek().span;
    std::string keyword;
    if (in_.at(Token::Kind::name) && in_.at("=", 1)) {
      keyword = in_.take().text;
      in_.take();
    } else if (!keywords.empty() && !keywords.back().empty() && !in_.at("*") && !in_.at("**")) {
      in_.fail(start, "a positional argument cannot follow a keyword argument");
    }
    keywords.push_back(std::move(keyword));
    operands.push_back(starred());
    comprehension(operands.back(), "a generator");
    if (!in_.accept(",")) break;
  }
  in_.expect(")");
  Expression result = node(Kind::call, first, "", std::move(operands));
  result.words = std::move(keywords);
  return result;
}

Expression ExpressionParser::subscript(const Span& first, Expression base) {
  std::vector<Expression> operands = list_of(std::move(base));
  do {
    operands.push_back(index());
  } while (in_.accept(",") && !in_.at("]"));
  in_.expect("]");
  return node(Kind::subscript, first, "", std::move(operands));
}

Expression ExpressionParser::index() {
  const Span first = in_.peek().span;
  const auto part = [&] {
    if (in_.at(":") || in_.at(",") || in_.at("]")) return Expression{.span = in_.peek().span};
    return single();
  };
  Expression start = in_.at(":") ? part() : starred();
  if (!in_.accept(":")) return start;
  Expression stop = part();
  Expression step = in_.accept(":") ? part() : Expression{.span = in_.peek().span};
  return node(Kind::slice, first, "", list_of(std::move(start), std::move(stop), std::move(step)));
}

}  // namespace adjudge::syntax
