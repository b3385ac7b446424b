#include "core/language/syntax/literals.hpp"

#include <charconv>
#include <cmath>

namespace adjudge::syntax {
namespace {

bool has_any(std::string_view text, std::string_view letters) {
  return text.find_first_of(letters) != std::string_view::npos;
}

/// Kernels use strings only as options and formats, so numeric and named escapes stay as written.
std::string decode_escapes(std::string_view text) {
  constexpr std::string_view kWritten = "\\'\"abfnrtv";
  constexpr std::string_view kMeant = "\\'\"\a\b\f\n\r\t\v";
  std::string decoded;
  for (size_t at = 0; at < text.size(); ++at) {
    const char next = text[at] == '\\' && at + 1 < text.size() ? text[at + 1] : 'x';
    if (next == '\n') {
      ++at;
    } else if (const size_t known = kWritten.find(next); known != std::string_view::npos) {
      decoded += kMeant[known];
      ++at;
    } else {
      decoded += text[at];
    }
  }
  return decoded;
}

/// Of a literal beyond the range of a double: Python reads it as 0 or infinity.
double saturated(const std::string& digits) {
  const size_t exponent = digits.find_first_of("eE");
  const bool tiny = exponent == std::string::npos
                        ? digits.find_first_not_of('0') == digits.find('.')
                        : digits[exponent + 1] == '-';
  return tiny ? 0 : INFINITY;
}

}  // namespace

Expression take_number(Cursor& cursor) {
  const Token& token = cursor.take();
  std::string digits(token.text);
  std::erase(digits, '_');
  const std::string_view marker = digits[0] == '0' ? std::string_view(digits).substr(1, 1) : "";
  const int base = has_any(marker, "xX")   ? 16
                   : has_any(marker, "oO") ? 8
                   : has_any(marker, "bB") ? 2
                                           : 10;
  if (base == 10 && has_any(digits, "jJ")) {
    return {
        .kind = Expression::Kind::unsupported, .span = token.span, .text = "an imaginary number"};
  }
  const bool real = base == 10 && has_any(digits, ".eE");
  Expression number{.kind = real ? Expression::Kind::real : Expression::Kind::integer,
                    .span = token.span};
  const char* first = digits.data() + (base == 10 ? 0 : 2);
  const char* last = digits.data() + digits.size();
  const auto [stop, error] = real ? std::from_chars(first, last, number.real)
                                  : std::from_chars(first, last, number.integer, base);
  if (stop != last || error == std::errc::invalid_argument) {
    cursor.fail(token.span, "this is not a valid number");
  }
  if (error == std::errc::result_out_of_range) {
    if (!real) {
      return {.kind = Expression::Kind::unsupported,
              .span = token.span,
              .text = "an integer beyond 64 bits"};
    }
    number.real = saturated(digits);
  }
  return number;
}

Expression take_strings(Cursor& cursor) {
  Expression result{.kind = Expression::Kind::string, .span = cursor.peek().span};
  std::string_view unsupported;
  while (cursor.at(Token::Kind::string)) {
    std::string_view text = cursor.take().text;
    const std::string_view prefix = text.substr(0, text.find_first_of("'\""));
    text.remove_prefix(prefix.size());
    const size_t quotes = text.size() >= 6 && text[1] == text[0] && text[2] == text[0] ? 3 : 1;
    text = text.substr(quotes, text.size() - 2 * quotes);
    result.text += has_any(prefix, "rR") ? std::string(text) : decode_escapes(text);
    if (has_any(prefix, "fF")) unsupported = "an f-string";
    if (has_any(prefix, "bB")) unsupported = "a bytes literal";
  }
  result.span = cursor.since(result.span);
  if (!unsupported.empty()) {
    result.kind = Expression::Kind::unsupported;
    result.text = unsupported;
  }
  return result;
}

}  // namespace adjudge::syntax
