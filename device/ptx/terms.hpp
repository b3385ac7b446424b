// Parses operands and the elements of initialisers. Each function throws Error, naming the line.
#pragma once

#include "device/ptx/lexer.hpp"

namespace adjudge::ptx {

Term parse_number(const Token& token);
/// A number, perhaps with a minus.
Term parse_literal(Lexer& in);
Term parse_term(Lexer& in, int depth = 0);
/// Those up to `end`, which it takes too.
std::vector<Term> parse_terms(Lexer& in, std::string_view end, int depth = 0);

}  // namespace adjudge::ptx
