#include "device/ptx/terms.hpp"

#include <bit>
#include <charconv>

namespace adjudge::ptx {
namespace {

constexpr int kMaxNesting = 32;

Term primary(Lexer& in, int depth) {
  const bool negated = in.accept("!");
  bool minus = false;
  if (in.peek().text == "-") {
    Lexer ahead = in;
    ahead.take();
    minus = ahead.peek().kind == Token::Kind::name && in.accept("-");
  }
  if (negated || in.peek().kind == Token::Kind::name) {
    Term result{.kind = Term::Kind::name,
                .negated = negated,
                .minus = minus,
                .name = in.expect(Token::Kind::name, "a name").text};
    // A part of a register, as in v.x, belongs to its name.
    if (in.peek().kind == Token::Kind::directive && in.peek().text.begin() == result.name.end()) {
      result.name = {result.name.begin(), in.take().text.end()};
    }
    if (result.name == "generic" && in.accept("(")) {
      result.generic = true;
      result.name = in.expect(Token::Kind::name, "a name").text;
      in.expect(")");
    }
    return result;
  }
  Term result = parse_literal(in);
  if (in.accept("(")) {
    const int byte = std::countr_zero(result.value) / 8 % 8;
    result = parse_term(in, depth + 1);
    result.byte = int8_t(byte);
    in.expect(")");
  }
  return result;
}

}  // namespace

Term parse_number(const Token& token) {
  std::string_view text = token.text;
  Term term;
  const auto read = [&](auto& value, auto... base) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base...);
    if (error != std::errc{} || end != text.end()) {
      reject(token.line, "'" + std::string(token.text) + "' is not a number");
    }
  };
  const int prefix = text.size() > 2 && text[0] == '0' ? text[1] | 0x20 : 0;
  if ((prefix == 'f' && text.size() == 10) || (prefix == 'd' && text.size() == 18)) {
    term.kind = prefix == 'f' ? Term::Kind::real32 : Term::Kind::real64;
    text.remove_prefix(2);
    read(term.value, 16);
  } else if (prefix != 'x' && text.find_first_of(".eE") != std::string_view::npos) {
    double value = 0;
    read(value);
    term.kind = Term::Kind::real64;
    term.value = std::bit_cast<uint64_t>(value);
  } else {
    if (text.ends_with('U')) text.remove_suffix(1);
    if (prefix == 'x' || prefix == 'b') text.remove_prefix(2);
    read(term.value, prefix == 'x' ? 16 : prefix == 'b' ? 2 : text.starts_with('0') ? 8 : 10);
  }
  return term;
}

std::vector<Term> parse_terms(Lexer& in, std::string_view end, int depth) {
  std::vector<Term> list;
  if (in.accept(end)) return list;
  list.reserve(4);
  do {
    list.push_back(parse_term(in, depth));
    if (in.accept("|")) {
      Term pair{.kind = Term::Kind::pair, .parts = {list.back(), parse_term(in, depth)}};
      list.back() = std::move(pair);
    }
  } while (in.accept(","));
  in.expect(end);
  return list;
}

Term parse_term(Lexer& in, int depth) {
  if (depth > kMaxNesting) reject(in.peek().line, "an operand is nested too deeply");
  if (in.accept("{")) return {.kind = Term::Kind::vector, .parts = parse_terms(in, "}", depth + 1)};
  if (in.accept("["))
    return {.kind = Term::Kind::address, .parts = parse_terms(in, "]", depth + 1)};
  if (in.accept("(")) return {.kind = Term::Kind::list, .parts = parse_terms(in, ")", depth + 1)};
  Term result = primary(in, depth);
  while (in.peek().text == "+" || in.peek().text == "-") {
    in.accept("+");
    const uint32_t line = in.peek().line;
    const Term offset = parse_literal(in);
    if (offset.kind != Term::Kind::integer) reject(line, "an offset must be an integer");
    result.value += offset.value;
  }
  return result;
}

Term parse_literal(Lexer& in) {
  const bool negative = in.accept("-");
  Term term = parse_number(in.expect(Token::Kind::number, "an operand"));
  if (negative && term.kind == Term::Kind::integer) term.value = -term.value;
  if (negative && term.kind == Term::Kind::real32) term.value ^= uint64_t{1} << 31;
  if (negative && term.kind == Term::Kind::real64) term.value ^= uint64_t{1} << 63;
  return term;
}

}  // namespace adjudge::ptx
