// Python's statement grammar, and `parse`.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "core/language/syntax/expressions.hpp"
#include "core/model/error.hpp"

namespace adjudge::syntax {
namespace {

using namespace std::string_view_literals;
using Block = std::vector<Statement>;

class StatementParser {
 public:
  explicit StatementParser(const Module& module) : in_(module), expressions_(in_) {}

  Block file() {
    Block body;
    while (!in_.at(Token::Kind::end)) line(body);
    return body;
  }

 private:
  void line(Block& into) {
    const Nesting nesting(in_, depth_, kMaxBlockDepth, "blocks and elif branches");
    if (in_.at(Token::Kind::indent)) {
      in_.fail(in_.peek().span, "this line is indented, but no block starts before it");
    }
    if (in_.at("if")) {
      into.push_back(branch());
    } else if (in_.at("for") || in_.at("while")) {
      into.push_back(loop());
    } else if (in_.at("@") || in_.at("def") || in_.at("class")) {
      into.push_back(definition());
    } else if (in_.at("with") || in_.at("try") || in_.at("async") || at_match()) {
      into.push_back(host_block());
    } else {
      simple_statements(into);
    }
  }

  /// From the colon on.
  void block(Block& into) {
    in_.expect(":");
    if (!in_.at(Token::Kind::newline)) return simple_statements(into);
    in_.take();
    if (!in_.at(Token::Kind::indent)) in_.fail_expecting("an indented block");
    in_.take();
    while (!in_.at(Token::Kind::dedent)) line(into);
    in_.take();
  }

  Statement branch() {
    Statement result{.kind = Statement::Kind::branch, .span = in_.take().span};
    result.value = expressions_.single();
    result.span = in_.since(result.span);
    block(result.body);
    if (in_.at("elif")) {
      const Nesting nesting(in_, depth_, kMaxBlockDepth, "blocks and elif branches");
      result.otherwise.push_back(branch());
    } else if (in_.accept("else")) {
      block(result.otherwise);
    }
    return result;
  }

  Statement loop() {
    Statement result{.kind =
                         in_.at("for") ? Statement::Kind::for_loop : Statement::Kind::while_loop};
    const Span first = in_.take().span;
    if (result.kind == Statement::Kind::for_loop) {
      result.targets.push_back(expressions_.loop_target());
      in_.expect("in");
    }
    result.value = expressions_.several();
    result.span = in_.since(first);
    block(result.body);
    if (in_.accept("else")) block(result.otherwise);
    return result;
  }

  Statement definition() {
    std::vector<Expression> decorators;
    while (in_.accept("@")) {
      decorators.push_back(expressions_.single());
      end_line();
    }
    if (in_.at("async")) {
      Statement result = host_block();
      result.decorators = std::move(decorators);
      return result;
    }
    if (!in_.at("def") && !in_.at("class")) in_.fail_expecting("'def' or 'class'");
    Statement result{.kind =
                         in_.at("def") ? Statement::Kind::function : Statement::Kind::class_type};
    const Span first = in_.take().span;
    result.text = in_.expect_name();
    result.span = in_.since(first);
    result.decorators = std::move(decorators);
    const std::string outer = std::exchange(in_.function, result.text);
    if (in_.at("[")) skip_brackets();
    if (result.kind == Statement::Kind::function) {
      in_.expect("(");
      result.parameters = expressions_.parameters(")");
      if (in_.accept("->")) result.annotation = expressions_.annotation();
    } else if (in_.at("(")) {
      const Span bracket = in_.take().span;
      result.value = expressions_.call(bracket, {.span = bracket});
    }
    block(result.body);
    in_.function = outer;
    return result;
  }

  /// `match` is an ordinary name too. Only as a statement does its line end in a colon.
  bool at_match() const {
    if (!in_.at(Token::Kind::name) || in_.peek().text != "match") return false;
    size_t ahead = 1;
    while (in_.peek(ahead).kind != Token::Kind::newline) ++ahead;
    return in_.at(":", ahead - 1);
  }

  /// A compound statement that only host code uses. Definitions within it are kept.
  Statement host_block() {
    const Token& keyword = in_.take();
    Statement result{.kind = Statement::Kind::unsupported, .span = keyword.span};
    result.text =
        fmt::format("{} {} statement", keyword.text == "async" ? "an" : "a", keyword.text);
    if (keyword.text == "match") {
      const Expression subject = expressions_.several();
      in_.expect(":");
      end_line();
      if (!in_.at(Token::Kind::indent)) in_.fail_expecting("an indented block");
      in_.take();
      cases(subject, result.body);
      in_.take();
      return result;
    }
    skip_to_colon();
    block(result.body);
    while (keyword.text != "with" && (in_.at("except") || in_.at("else") || in_.at("finally"))) {
      skip_to_colon();
      block(result.body);
    }
    return result;
  }

  /// The rest of a `match`, as a chain of branches.
  void cases(const Expression& subject, Block& into) {
    if (in_.at(Token::Kind::dedent)) return;
    const Nesting nesting(in_, depth_, kMaxBlockDepth, "blocks and cases");
    if (in_.peek().text != "case") in_.fail_expecting("'case'");
    Statement result{.kind = Statement::Kind::branch, .span = in_.take().span};
    result.value = pattern(subject);
    block(result.body);
    cases(subject, result.otherwise);
    into.push_back(std::move(result));
  }

  /// The condition of a case, up to its colon. Only one value or `_` is kept.
  Expression pattern(const Expression& subject) {
    const Span span = in_.peek().span;
    size_t end = 1;
    while (in_.at(".", end) && in_.peek(end + 1).kind == Token::Kind::name) end += 2;
    const bool is_name = end == 1 && in_.at(Token::Kind::name);
    if (!in_.at(":", end) || (is_name && in_.peek().text != "_")) {
      skip_to_colon();
      return {.kind = Expression::Kind::unsupported, .span = span, .text = "this pattern"};
    }
    const Expression value = expressions_.single();
    if (is_name) return {.kind = Expression::Kind::boolean, .span = span, .integer = 1};
    return {.kind = Expression::Kind::compare,
            .height = std::max(subject.height, value.height) + 1,
            .span = span,
            .operands = {subject, value},
            .words = {"=="}};
  }

  bool at_opening() const { return in_.at("(") || in_.at("[") || in_.at("{"); }
  bool at_statement_end() const { return in_.at(Token::Kind::newline) || in_.at(";"); }

  /// The scanner has checked that brackets pair up.
  void skip_brackets() {
    int open = 0;
    do {
      if (at_opening()) ++open;
      if (in_.at(")") || in_.at("]") || in_.at("}")) --open;
      in_.take();
    } while (open > 0);
  }

  void skip_to_colon() {
    while (!in_.at(":")) {
      if (in_.at(Token::Kind::newline)) in_.fail_expecting("':'");
      if (in_.at("lambda")) {
        expressions_.single();
      } else {
        skip_brackets();
      }
    }
  }

  void end_line() {
    if (!in_.at(Token::Kind::newline)) in_.fail_expecting("the end of the line");
    in_.take();
  }

  void simple_statements(Block& into) {
    do {
      const Span first = in_.peek().span;
      Statement statement = simple_statement();
      statement.span = in_.since(first);
      const bool docstring = statement.kind == Statement::Kind::expression &&
                             statement.value->kind == Expression::Kind::string;
      if (!docstring) into.push_back(std::move(statement));
    } while (in_.accept(";") && !in_.at(Token::Kind::newline));
    end_line();
  }

  Statement simple_statement() {
    if (in_.accept("pass")) return {.kind = Statement::Kind::pass};
    if (in_.accept("break")) return {.kind = Statement::Kind::break_loop};
    if (in_.accept("continue")) return {.kind = Statement::Kind::continue_loop};
    if (in_.accept("return")) {
      if (at_statement_end()) return {.kind = Statement::Kind::return_value};
      return {.kind = Statement::Kind::return_value, .value = expressions_.several()};
    }
    if (in_.accept("assert")) {
      Statement result{.kind = Statement::Kind::assertion, .value = expressions_.single()};
      if (in_.accept(",")) expressions_.single();
      return result;
    }
    if (in_.accept("import")) return import_modules();
    if (in_.accept("from")) return import_names();
    const bool alias = in_.peek().text == "type" && in_.peek(1).kind == Token::Kind::name;
    if (alias || in_.at("raise") || in_.at("del") || in_.at("global") || in_.at("nonlocal")) {
      Statement result{.kind = Statement::Kind::unsupported,
                       .text = fmt::format("a {} statement", in_.take().text)};
      while (!at_statement_end()) in_.take();
      return result;
    }
    return assignment_or_expression();
  }

  void require_target(const Expression& target) const {
    using enum Expression::Kind;
    if (target.kind == tuple || target.kind == list) {
      for (const Expression& each : target.operands) require_target(each);
    } else if (target.kind != name && target.kind != attribute && target.kind != subscript &&
               target.kind != unsupported) {
      in_.fail(target.span, "this cannot be assigned to");
    }
  }

  Statement assignment_or_expression() {
    constexpr std::array kAugmented{"+="sv, "-="sv, "*="sv, "/="sv, "//="sv, "%="sv, "**="sv,
                                    "@="sv, "&="sv, "|="sv, "^="sv, "<<="sv, ">>="sv};
    Statement result{.kind = Statement::Kind::expression, .value = expressions_.several()};
    const auto value_becomes_target = [&](Statement::Kind kind) {
      require_target(*result.value);
      result.kind = kind;
      result.targets.push_back(std::move(*result.value));
      result.value.reset();
    };
    if (std::ranges::any_of(kAugmented, [&](std::string_view word) { return in_.at(word); })) {
      value_becomes_target(Statement::Kind::augmented);
      result.text = in_.take().text;
      result.text.pop_back();
      result.value = expressions_.several();
    } else if (in_.accept(":")) {
      value_becomes_target(Statement::Kind::declaration);
      result.annotation = expressions_.annotation();
      if (in_.accept("=")) {
        result.kind = Statement::Kind::assign;
        result.value = expressions_.several();
      }
    } else {
      while (in_.accept("=")) {
        value_becomes_target(Statement::Kind::assign);
        result.value = expressions_.several();
      }
    }
    return result;
  }

  std::string dotted_name() {
    std::string path = in_.expect_name();
    while (in_.accept(".")) path += "." + in_.expect_name();
    return path;
  }

  Statement import_modules() {
    Statement result{.kind = Statement::Kind::import};
    do {
      const std::string path = dotted_name();
      const std::string package = path.substr(0, path.find('.'));
      result.imports.push_back(in_.accept("as") ? Import{in_.expect_name(), path, path}
                                                : Import{package, package, path});
    } while (in_.accept(","));
    return result;
  }

  Statement import_names() {
    Statement result{.kind = Statement::Kind::import};
    std::string path;
    while (in_.at(".") || in_.at("...")) path += in_.take().text;
    const bool named = path.empty() || !in_.at("import");
    if (named) path += dotted_name();
    in_.expect("import");
    if (in_.accept("*")) {
      result.imports.push_back({"*", path, path});
      return result;
    }
    const std::string module = path;
    if (named) path += '.';
    const bool bracketed = in_.accept("(");
    do {
      const std::string name = in_.expect_name();
      result.imports.push_back({in_.accept("as") ? in_.expect_name() : name, path + name, module});
    } while (in_.accept(",") && !in_.at(")"));
    if (bracketed) in_.expect(")");
    return result;
  }

  Cursor in_;
  ExpressionParser expressions_;
  int depth_ = 0;
};

std::string with_plain_line_ends(std::string_view source) {
  if (source.starts_with("\xef\xbb\xbf")) source.remove_prefix(3);
  std::string text;
  text.reserve(source.size());
  for (size_t at = 0; at < source.size(); ++at) {
    if (source.substr(at, 2) == "\r\n") ++at;
    text += source[at] == '\r' ? '\n' : source[at];
  }
  return text;
}

}  // namespace

Module parse(std::string_view source, std::string file, std::string name) {
  if (source.size() > kMaxSourceBytes) {
    throw InputError(fmt::format("{}: error: the source has {} bytes; the limit is {} MiB", file,
                                 source.size(), kMaxSourceBytes >> 20));
  }
  if (source.starts_with("\xff\xfe") || source.starts_with("\xfe\xff")) {
    throw InputError(fmt::format(
        "{}: error: the source is in UTF-16, which Python does not read; save it as UTF-8", file));
  }
  if (source.find('\0') != std::string_view::npos) {
    throw InputError(
        fmt::format("{}: error: this is not Python source: it holds a zero byte", file));
  }
  Module module{
      .file = std::move(file), .source = with_plain_line_ends(source), .name = std::move(name)};
  module.body = StatementParser(module).file();
  return module;
}

}  // namespace adjudge::syntax
