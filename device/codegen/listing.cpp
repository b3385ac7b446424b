#include "device/codegen/listing.hpp"

#include <array>

#include "device/codegen/spelling.hpp"

namespace adjudge::codegen {

Listing::Listing(const Function& function, Citing citing)
    : module_(*function.module),
      citing_(citing),
      source_line_(function.span.line),
      text_(citing == Citing::comments
                ? fmt::format("// {}, line {}\n", as_comment(function.name), source_line_)
                : fmt::format("#line 1 {}\n", as_literal(module_.file))) {}

void Listing::add(const std::string& line) {
  if (citing_ == Citing::directives) text_ += fmt::format("#line {}\n", source_line_);
  text_.append(2 * depth_, ' ').append(line).push_back('\n');
}

void Listing::close() {
  --depth_;
  add("}");
}

void Listing::two_sides(const std::string& condition, const std::function<void(size_t)>& body) {
  std::array<std::string, 2> sides;
  ++depth_;
  for (size_t side = 0; side < sides.size(); ++side) {
    std::swap(sides[side], text_);
    body(side);
    std::swap(sides[side], text_);
  }
  --depth_;
  if (sides[0].empty() && sides[1].empty()) return;
  line("if ({}{}) {{", sides[0].empty() ? "!" : "", condition);
  text_ += sides[0];
  if (!sides[0].empty() && !sides[1].empty()) add("} else {");
  text_ += sides[1];
  add("}");
}

void Listing::cite(const Instruction& instruction) {
  const syntax::Span& span = instruction.statement;
  // A constant may have been written in another file.
  source_line_ = (instruction.span.path == span.path ? instruction.span : span).line;
  if (citing_ == Citing::comments && std::exchange(cited_, span.begin) != span.begin)
    line("// {}: {}", span.line, as_comment(module_.text_of(span)));
}

}  // namespace adjudge::codegen
