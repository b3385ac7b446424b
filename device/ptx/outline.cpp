#include "device/ptx/outline.hpp"

#include <utility>

#include "device/ptx/terms.hpp"

namespace adjudge::ptx {
namespace {

std::string_view spanning(const Token& first, const Token& last) {
  return {first.text.begin(), last.text.end()};
}

std::string_view take_name(Lexer& in) { return in.expect(Token::Kind::name, "a name").text; }

/// The next token. Braces and all that is between them count as the closing one.
Token take_whole(Lexer& in) {
  if (in.peek().text == "{") in.skip_to_closing_brace();
  if (in.at_end()) in.expected("the rest of a declaration");
  return in.take();
}

void pass(Lexer& in, std::string_view end) {
  while (take_whole(in).text != end) continue;
}

/// Each of these gives the last token.
Token outline_function(Lexer& in, Declaration function, Outline& into) {
  function.kind =
      in.take().text == ".entry" ? Declaration::Kind::kernel : Declaration::Kind::function;
  if (in.accept("(")) pass(in, ")");
  function.name = take_name(in);
  Token last;
  while (last.text != ";" && last.text != "}") {
    last = take_whole(in);
    if (last.text == ".pragma") pass(in, ";");
  }
  function.defined = last.text == "}";
  into.declarations.push_back(function);
  return last;
}

Token outline_variables(Lexer& in, Declaration variable, Outline& into) {
  variable.space = space_named(in.peek().text).value_or(Space::generic);
  if (variable.space == Space::generic) in.expected("a function or a variable");
  variable.defined = variable.linkage != Declaration::Linkage::external;
  for (bool name_is_next = true;;) {
    const Token token = take_whole(in);
    if (token.text == ";") return token;
    variable.managed |= token.text == ".managed";
    name_is_next |= token.text == ",";
    if (token.kind != Token::Kind::name || !std::exchange(name_is_next, false)) continue;
    variable.name = token.text;
    into.declarations.push_back(variable);
  }
}

void outline_declaration(Lexer& in, Outline& into) {
  using enum Declaration::Linkage;
  const Token first = in.peek();
  Declaration common{.line = first.line};
  if (in.accept(".extern")) common.linkage = external;
  if (in.accept(".visible")) common.linkage = visible;
  if (in.accept(".weak") || in.accept(".common")) common.linkage = weak;
  const size_t before = into.declarations.size();
  const bool is_function = in.peek().text == ".entry" || in.peek().text == ".func";
  const Token last = (is_function ? outline_function : outline_variables)(in, common, into);
  for (size_t i = before; i < into.declarations.size(); ++i) {
    into.declarations[i].text = spanning(first, last);
  }
}

std::string_view take_header(Lexer& in) {
  const Token first = in.peek();
  if (first.text != ".version") in.expected("'.version', with which PTX begins");
  Token last;
  while (in.accept(".version") || in.accept(".target") || in.accept(".address_size")) {
    do last = in.take();
    while (in.accept(","));
  }
  return spanning(first, last);
}

}  // namespace

Outline outline_of(std::string_view text) {
  Lexer in(text);
  Outline outline{.header = take_header(in)};
  while (!in.at_end()) {
    if (in.accept(".section")) {
      pass(in, "}");
    } else if (in.accept(".pragma")) {
      pass(in, ";");
    } else if (in.accept(".alias")) {
      const std::string_view alias = take_name(in);
      in.expect(",");
      outline.aliases[alias] = take_name(in);
      in.expect(";");
    } else if (in.accept(".file")) {
      const uint64_t index = parse_literal(in).value;
      const std::string_view path = in.expect(Token::Kind::string, "a file name").text;
      outline.files[index] = path.substr(1, path.size() - 2);
      while (in.accept(",")) in.take();
    } else {
      outline_declaration(in, outline);
    }
  }
  return outline;
}

}  // namespace adjudge::ptx
