#include "device/codegen/ir.hpp"

#include <cctype>
#include <charconv>

namespace adjudge::codegen {

std::vector<Placeholder> placeholders_of(const std::string& pattern) {
  using Kind = Placeholder::Kind;
  std::vector<Placeholder> found;
  for (size_t at = pattern.find('$'); at != std::string::npos; at = pattern.find('$', at + 1)) {
    const char letter = pattern[at + 1];
    const Kind kind = letter == 'd'   ? Kind::operand_adjoint
                      : letter == 'r' ? Kind::result
                      : letter == 'g' ? Kind::result_adjoint
                                      : Kind::operand;
    size_t index = 0;
    const char* digits = pattern.data() + at + (kind == Kind::operand ? 1 : 2);
    const char* end = std::from_chars(digits, pattern.data() + pattern.size(), index).ptr;
    found.push_back({kind, index, at, static_cast<size_t>(end - pattern.data())});
  }
  return found;
}

bool Instruction::has_effect() const {
  return writes_memory() || op == Op::effect || (op == Op::call && callee->has_effect);
}

std::string identifier_of(const std::string& name) {
  std::string identifier;
  for (const unsigned char c : name) {
    if (c >= 128 || std::isalnum(c) != 0) {
      identifier += c >= 128 ? 'u' : static_cast<char>(c);
    } else if (!identifier.empty() && !identifier.ends_with('_')) {
      identifier += '_';
    }
  }
  if (identifier.ends_with('_')) identifier.pop_back();
  return name.empty() || std::isalpha(identifier[0]) != 0 ? identifier : "v" + identifier;
}

std::vector<const Instruction*> definitions_of(const Function& function) {
  std::vector<const Instruction*> definitions(function.values.size());
  for_each_instruction(function.block, [&](const Instruction& instruction) {
    for (const ValueId result : instruction.results) definitions[result] = &instruction;
  });
  return definitions;
}

}  // namespace adjudge::codegen
